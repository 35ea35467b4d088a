"""Reads a try's output. A job's files may be on a mount that hangs, so call these functions in a thread."""

import os
import stat
import subprocess
import zlib
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from nightrun.job_process.job_secrets import DISTINCTIVE_BYTES
from nightrun.messages.agent import LogReply, LogRequest
from nightrun_executor.accounts import SHELL, SYSTEM_PATH, other_account
from nightrun_executor.secrets.masks import Masks
from nightrun_executor.storage.spool_reader import SpoolReader
from nightrun_executor.tries import CannotStartError, Output, Part

_SAMPLE_BYTES = 1024
_OWNER_SECONDS = 10
_READ = (
    'test -f "$1" || { echo "no regular file is there" >&2; exit 1; }; wc -c <"$1" && tail -c "+$2" "$1" | head -c "$3"'
)


class Slice(NamedTuple):
    file_size: int
    data: bytes


def seal(output: Output) -> Output:
    """Notes where the try's parts end, before another try adds to the files."""
    parts = dict(output.parts)
    for stream, part in output.parts.items():
        try:
            size = read_file(output.owner, part.path, 0, 0).file_size
            # A file that has shrunk was emptied while the try ran.
            bounded = Part(part.path, part.start if part.start <= size else 0, size)
            parts[stream] = replace(bounded, fingerprint=_fingerprint(output.owner, bounded))
        except OSError:
            continue
    return Output(output.owner, parts)


def stderr_size(output: Output, spooled: Path) -> int | None:
    """None if it cannot be told: where both streams go to one file, say."""
    if (part := output.parts.get("stderr")) is None:
        with closing(SpoolReader(spooled)) as kept:
            return kept.size
    is_shared = "stdout" in output.parts and output.parts["stdout"].path == part.path
    return None if is_shared or part.end is None else part.end - part.start


def serve(request: LogRequest, output: Output, spooled: Path, ended: bool, masks: Masks) -> LogReply:
    part = output.parts.get(request.stream)
    first = max(request.offset - masks.reach, 0)
    length = request.offset + request.length + masks.reach - first
    try:
        if part is None:
            with closing(SpoolReader(spooled)) as kept:
                if (resumes := kept.first_kept(request.offset, masks.reach)) > request.offset:
                    notice = f"\n[nightrun: {resumes - request.offset:,} bytes of output were not kept]\n"
                    return LogReply(id=request.id, data=notice.encode(), size=kept.size, ended=ended, resumes=resumes)
                size, data = kept.size, kept.read(first, length)
                if (gap := kept.next_gap(request.offset, masks.reach)) is not None:
                    data = masks.hide(data)[request.offset - first : gap - first][: request.length]
                    return LogReply(id=request.id, data=data, size=size, ended=ended)
        else:
            size, data = _read_part(output.owner, part, first, length)
    except OSError as error:
        problem = masks.hide_text(f"cannot read {part.path if part else spooled}: {error.strerror or error}")
        return LogReply(id=request.id, ended=ended, error=os.fsencode(problem).decode(errors="replace"))
    # A file that was cut short during the read ends sooner than its size says.
    begun = masks.unfinished(data) if len(data) < length or first + length == size else 0
    data = masks.hide(data)
    if begun and not ended:
        data, size = data[:-begun], first + len(data) - begun
    elif begun >= DISTINCTIVE_BYTES:
        data = data[:-begun] + b"*" * begun
    return LogReply(id=request.id, data=data[request.offset - first :][: request.length], size=size, ended=ended)


def _read_part(owner: str | None, part: Part, offset: int, length: int) -> Slice:
    file_size, data = read_file(owner, part.path, part.start + offset, length)
    if part.end is not None and (file_size < part.end or _fingerprint(owner, part) != part.fingerprint):
        raise OSError("it has been overwritten since this try")
    size = max((file_size if part.end is None else part.end) - part.start, 0)
    return Slice(size, data[: max(size - offset, 0)])


def _fingerprint(owner: str | None, part: Part) -> int:
    end = part.end or 0
    length = min(end - part.start, _SAMPLE_BYTES)
    offsets = sorted({part.start, end - length}) if length else []
    return zlib.crc32(b"".join(read_file(owner, part.path, offset, length).data for offset in offsets))


def read_file(owner: str | None, path: str, offset: int, length: int) -> Slice:
    if owner is not None:
        return _read_as(owner, path, offset, length)
    # Merely opening a pipe or a device can disturb whoever uses it.
    if not stat.S_ISREG(Path(path).stat().st_mode):
        raise OSError("no regular file is there")
    descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY)
    try:
        size = os.fstat(descriptor).st_size
        return Slice(size, os.pread(descriptor, min(length, size - offset), offset) if offset < size else b"")
    finally:
        os.close(descriptor)


def _read_as(owner: str, path: str, offset: int, length: int) -> Slice:
    """A process of the owner's does the reading, so no link or swap of files can borrow the agent's rights."""
    try:
        command = [*other_account(owner).switch, SHELL, "-c", _READ, "sh", path, str(offset + 1), str(length)]
        done = subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            env={"PATH": SYSTEM_PATH},
            cwd="/",
            start_new_session=True,
            timeout=_OWNER_SECONDS,
        )
    except (CannotStartError, subprocess.TimeoutExpired) as error:
        raise OSError(str(error)) from None
    size, _, data = done.stdout.partition(b"\n")
    if done.returncode or not size.strip().isdigit():
        raise OSError(f"as {owner}: {done.stderr.decode(errors='replace').strip()[:300]}")
    return Slice(int(size), data[: min(length, max(int(size) - offset, 0))])
