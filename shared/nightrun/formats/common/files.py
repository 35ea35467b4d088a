"""Finds definition files and turns them into text."""

import json
import re
from collections.abc import Callable, Iterator
from pathlib import Path

from nightrun.formats.common.limits import MAX_FILE_BYTES
from nightrun.formats.common.source import Fault


def files_under(folder: Path, unreadable: Callable[[Path, Fault], None]) -> Iterator[Path]:
    """Depth first and by name, so that the order of statements is the same on every machine."""
    seen: set[Path] = set()
    pending = [folder]
    while pending:
        path = pending.pop()
        try:
            # A dangling link is passed on to be reported; a pipe would block for ever.
            if path.is_file() or not path.exists():
                yield path
            elif path.is_dir() and (real := path.resolve()) not in seen:
                seen.add(real)
                shown = (entry for entry in path.iterdir() if not entry.name.startswith("."))
                pending += sorted(shown, key=lambda entry: entry.name, reverse=True)
        except OSError as error:
            unreadable(path, _unreadable(error))


def bytes_of(path: Path, limit: int) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(limit + 1)
    except (OSError, ValueError) as error:
        raise _unreadable(error) from None
    if len(data) > limit:
        raise Fault(0, "too-large", f"such a file has at most {limit // 2**20} MiB: split it")
    return data


def text_of(path: Path) -> str:
    return decoded(bytes_of(path, MAX_FILE_BYTES), path)


def decoded(data: bytes, path: Path) -> str:
    """The file's text, with every line ending as a line feed."""
    try:
        text = data.decode(json.detect_encoding(data) if path.suffix.lower() == ".json" else "utf-8-sig")
    except UnicodeDecodeError as error:
        line = len(error.object[: error.start + 1].splitlines())
        raise Fault(line, "encoding", "this line is not UTF-8 text: save the file as UTF-8") from None
    # Files that were joined with `cat` have a byte-order mark at each seam.
    text = text.replace("\r\n", "\n").replace("\r", "\n").replace("\n\ufeff", "\n")
    if (nul := text.find("\0")) >= 0:
        line = text.count("\n", 0, nul) + 1
        raise Fault(line, "encoding", "this line holds a NUL byte, so it is not text: save the file as UTF-8")
    return text


def after(comments: re.Pattern[str], text: str) -> int:
    """Where the text begins, past the blanks and comments that open it."""
    at = 0
    while found := comments.match(text, at):
        at = found.end()
    return at


def _unreadable(error: OSError | ValueError) -> Fault:
    reason = error.strerror if isinstance(error, OSError) and error.strerror else str(error)
    return Fault(0, "unreadable", f"cannot be read: {reason.lower()}")
