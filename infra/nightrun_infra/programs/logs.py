"""The programs' logs. Each writes straight to its file, so that none depends on the supervisor being alive."""

import json
import os
import re
from contextlib import AbstractContextManager
from pathlib import Path

from nightrun_infra.home.files import opened

MAX_BYTES = 10 * 1024 * 1024
_TAIL_BYTES = 64 * 1024
_FAULT = re.compile(r"(Error|Exception|Unreachable)\b[^()]*?:|\b(FATAL|PANIC|error):")


def appending(log: Path) -> AbstractContextManager[int]:
    return opened(log, os.O_WRONLY | os.O_CREAT | os.O_APPEND)


def size(log: Path) -> int:
    return log.stat().st_size if log.exists() else 0


def rotate(log: Path, limit: int = MAX_BYTES) -> None:
    """Copies and truncates, because the writer keeps the file open."""
    if size(log) > limit:
        older = log.with_name(f"{log.name}.1")
        older.touch(mode=0o600)
        older.write_bytes(_tail(log, 2 * limit))
        os.truncate(log, 0)


def cause(log: Path, since: int = 0) -> str | None:
    """The line, written after the offset `since`, that best says why a program ended."""
    length = size(log)
    written = length - since if length >= since else length
    text = _tail(log, min(written, _TAIL_BYTES)).decode(errors="replace") if written else ""
    lines = [line.strip(" \t|") for record in text.splitlines() for line in _plain(record).splitlines()]
    lines = [line for line in lines if line]
    likeliest = [line for line in lines if _FAULT.search(line)] or lines
    return likeliest[-1][:400] if likeliest else None


def _tail(log: Path, length: int) -> bytes:
    with log.open("rb") as file:
        file.seek(max(0, size(log) - length))
        return file.read()


def _plain(line: str) -> str:
    try:
        record = json.loads(line)
        return str(record.get("exception") or f"{record['event']} {record.get('error', '')}")
    except (ValueError, KeyError, AttributeError):
        return line
