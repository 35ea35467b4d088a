"""Reads an export's dates, whose order of month and day the file does not state."""

import re
from collections.abc import Sequence
from datetime import datetime

from nightrun.formats.autocal.entries import Line
from nightrun.model.times.days import in_range

_DATE = re.compile(
    r"([0-9]{1,4})[/.-]([0-9]{1,2})[/.-]([0-9]{1,4})(?:\s+([0-9]{1,2})\\?:([0-9]{2})(?:\\?:([0-9]{2}))?)?"
)


def wall_of(text: str, *, day_first: bool) -> datetime:
    wanted = f"{text!r} is not a date as {'DD/MM' if day_first else 'MM/DD'}/YYYY, with or without HH:MM"
    if not (found := _DATE.fullmatch(text)) or 4 not in (len(found[1]), len(found[3])):
        raise ValueError(wanted)
    first, second, third, hour, minute, seconds = (int(part or 0) for part in found.groups())
    month, day = (second, first) if day_first else (first, second)
    year, month, day = (first, second, third) if len(found[1]) == 4 else (third, month, day)
    try:
        wall = datetime(year, month, day, hour, minute, seconds)  # noqa: DTZ001 (the job's zone applies)
    except ValueError:
        raise ValueError(wanted) from None
    in_range(year)
    return wall


def proof_of_day_first(lines: Sequence[Line]) -> Line | None:
    """A date that can only be DD/MM, provided that none can only be MM/DD."""
    readings = [(line, _reads(line, day_first=False), _reads(line, day_first=True)) for line in lines]
    if any(usual and not other for _, usual, other in readings):
        return None
    return next((line for line, usual, other in readings if other and not usual), None)


def _reads(line: Line, *, day_first: bool) -> bool:
    try:
        wall_of(line.value, day_first=day_first)
    except ValueError:
        return False
    return True
