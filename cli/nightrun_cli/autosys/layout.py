"""Fixed columns, which scripts cut by position."""

from collections.abc import Mapping
from datetime import datetime
from zoneinfo import ZoneInfo

from nightrun_cli.display.text import printable

Columns = Mapping[str, int]
"""Titles, each with its width."""

NO_TIME = "-----"


def row(columns: Columns, *values: object) -> str:
    """A long value overflows its column, and is never cut."""
    cells = ("" if value is None else printable(str(value)) for value in values)
    return " ".join(cell.ljust(width) for cell, width in zip(cells, columns.values(), strict=True)).rstrip()


def heading(columns: Columns) -> str:
    return f"\n{row(columns, *columns)}\n{' '.join('_' * width for width in columns.values())}"


def clock(stamp: str | None, zone: str | None = None) -> str:
    if not stamp:
        return NO_TIME
    return f"{datetime.fromisoformat(stamp).astimezone(ZoneInfo(zone) if zone else None):%m/%d/%Y %H:%M:%S}"
