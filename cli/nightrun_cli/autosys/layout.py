"""Fixed columns, which scripts cut by position."""

from collections.abc import Mapping
from datetime import datetime
from functools import cache
from zoneinfo import ZoneInfo

from nightrun_cli.display.text import printable

Columns = Mapping[str, int]
"""Titles, each with its width."""

NO_TIME = "-----"


def row(columns: Columns, *values: object) -> str:
    """A long value overflows its column, and is never cut."""
    form, cells = _form(*columns.values()), tuple(["" if value is None else value for value in values])
    if not (line := form % cells).isprintable():
        line = form % tuple(printable(str(cell)) for cell in cells)
    return line.rstrip()


@cache
def _form(*widths: int) -> str:
    return " ".join(f"%-{width}s" for width in widths)


def heading(columns: Columns) -> str:
    return f"\n{row(columns, *columns)}\n{' '.join('_' * width for width in columns.values())}"


def clock(stamp: str | None, zone: str | None = None) -> str:
    if not stamp:
        return NO_TIME
    iso = datetime.fromisoformat(stamp).astimezone(ZoneInfo(zone) if zone else None).isoformat()
    return f"{iso[5:7]}/{iso[8:10]}/{iso[:4]} {iso[11:19]}"
