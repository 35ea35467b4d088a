"""What a try's keeper and shell have noted about it: entries of a word and a value, between NUL characters."""

import os
from contextlib import suppress
from typing import NamedTuple

from nightrun_executor.tries import Part, Stream

_MAX_BYTES = 64 * 1024
_STREAMS: tuple[Stream, ...] = ("stdout", "stderr")


class Record(NamedTuple):
    shell: int | None
    """The process id of the command's shell, once that has passed the barrier."""
    step: str | None
    """The last preparation that the shell began."""
    reached_command: bool
    parts: dict[Stream, Part]
    exit_code: int | None
    complaint: str
    """What the programs before the shell wrote, if they failed."""
    written_at: float | None
    """None if there is no record."""
    has_notice: bool = False
    """Whether its keeper has left word that output is missing."""
    unwritten: str | None = None
    """Why a file that the job names lacks output."""


def remove_record(path: str) -> None:
    with suppress(FileNotFoundError):
        os.unlink(path)


def read_record(path: str) -> Record:
    try:
        with open(path, "rb", buffering=0) as file:
            pieces, written_at = os.fsdecode(file.read(_MAX_BYTES)).split("\0"), os.fstat(file.fileno()).st_mtime
    except FileNotFoundError:
        pieces, written_at = [""], None
    entries = {word: value for word, _, value in (piece.partition(" ") for piece in pieces[1:-1])}
    parts = {}
    for stream in _STREAMS:
        if stream in entries:
            size, _, name = entries[stream].partition(":")
            parts[stream] = Part(name, _number(size) or 0)
    return Record(
        shell=_number(entries.get("shell", "")),
        step=entries.get("step"),
        reached_command="command" in entries,
        parts=parts,
        exit_code=_number(entries.get("exit", ""), below=256),
        complaint=pieces[0].strip(),
        written_at=written_at,
        has_notice="notice" in entries,
        unwritten=entries.get("unwritten"),
    )


def _number(text: str, below: int = 2**62) -> int | None:
    try:
        return number if 0 <= (number := int(text)) < below else None
    except ValueError:
        return None
