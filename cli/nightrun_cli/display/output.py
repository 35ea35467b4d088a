"""Tables for people, and JSON for programs."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from itertools import repeat
from typing import Any

import click

from nightrun.wording import counted as counted
from nightrun_cli.display.text import printable

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON instead of a table.")

_COLOURS = {
    "green": "SUCCESS RECOVERED running added",
    "red": "FAILURE TERMINATED UNKNOWN OVERDUE ERROR stopped removed missed",
    "cyan": "STARTING RUNNING WAITING",
    "blue": "ON_HOLD ON_ICE ON_NOEXEC",
    "yellow": "RESTART QUE_WAIT RESWAIT PEND_MACH WINDOW_WAIT LOCK_WAIT CANCELED WARNING changed at_risk",
}
_COLOUR_OF = {word: colour for colour, words in _COLOURS.items() for word in words.split()}


def print_json(value: object) -> None:
    from pydantic_core import to_json

    sys.stdout.buffer.write(to_json(value, indent=2, by_alias=True) + b"\n")
    sys.stdout.buffer.flush()


def coloured(word: str) -> str:
    return click.style(word, fg=_COLOUR_OF[word]) if word in _COLOUR_OF else word


def cell(value: object) -> str:
    """A table may have a million, for which `match` is too slow."""
    if value is None:
        return ""
    if isinstance(value, datetime):
        return value.astimezone().isoformat(" ")[:19]
    if isinstance(value, timedelta):
        seconds = value.total_seconds()
        return f"{seconds:.1f}s" if seconds < 60 else str(timedelta(0, round(seconds)))
    return printable(str(value))


def print_table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Nothing is cut or wrapped, so that a row stays one line for grep."""
    columns = zip([header.upper() for header in headers], *rows, strict=True)
    lines = ["  ".join(row).rstrip() for row in zip(*map(_padded, columns), strict=True)]
    click.echo("\n".join([click.style(lines[0], bold=True), *lines[1:]]))


def _padded(column: Iterable[object]) -> Iterable[str]:
    texts = list(map(cell, column))
    width = max(map(len, texts))
    words = {word: coloured(word) + " " * (width - len(word)) for word in _COLOUR_OF}
    return map(words.get, texts, map(str.ljust, texts, repeat(width)))


def moment(stamp: str | None) -> datetime | None:
    return datetime.fromisoformat(stamp) if stamp else None


def took(row: Mapping[str, Any]) -> timedelta | None:
    """How long a row's run or try lasted, or has lasted so far."""
    start, end = moment(row["start"]), moment(row["end"])
    if start and row["status"] in ("RUNNING", "UNKNOWN", "RESTART"):
        return datetime.now(UTC) - start
    return end - start if start and end and end >= start else None
