"""Turns the times in a report into instants. A report states neither its zone nor whether day or month comes first."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from functools import lru_cache
from typing import Literal
from zoneinfo import ZoneInfo

from nightrun.clock import instants

DateOrder = Literal["month-first", "day-first"]
Readings = list[datetime]
"""One instant, or two for a time in the hour that clocks repeat."""

_TIME = re.compile(
    r"(?P<day>.+?)(?:,?\s+|T|:)(?P<hour>\d{1,2}):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,](?P<fraction>\d+))?)?"
    r"\s*(?P<half>[AP]M)?\s*(?P<offset>Z|UTC|GMT|[+-]\d\d(?::?\d\d)?)?",
    re.IGNORECASE | re.ASCII,
)
_YEAR_FIRST = re.compile(r"(\d{4})[/.-](\d\d?)[/.-](\d\d?)", re.ASCII)
_YEAR_LAST = re.compile(r"(\d\d?)([/.-])(\d\d?)\2(\d{4}|\d\d)", re.ASCII)
_NAMED = re.compile(r"(?:(\d\d?)[ -]([a-z]{3,9})\.?|([a-z]{3,9})\.? (\d\d?)),?[ -](\d{4}|\d\d)", re.IGNORECASE)
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_SERIAL = re.compile(r"[0-9]{5}(?:[.,][0-9]+)?")
"""As a spreadsheet keeps a time: in days since its epoch."""
_SERIAL_EPOCH = datetime(1899, 12, 30, tzinfo=UTC)
_YEARS = range(1970, 2200)


@dataclass(frozen=True)
class Clock:
    zone: ZoneInfo
    order: Callable[[], DateOrder | None]
    """Asked only about a date that ends with its year."""

    def read(self, text: str) -> Readings:
        if _SERIAL.fullmatch(text):
            seconds = round(float(text.replace(",", ".")) * 86400)
            text = f"{_SERIAL_EPOCH + timedelta(seconds=seconds):%Y-%m-%d %H:%M:%S}"
        if not (found := _TIME.fullmatch(" ".join(text.split()))):
            raise ValueError(f"{text!r} is not a date with a time, such as 2027-03-15 02:00:00")
        try:
            wall = datetime.combine(self._date(found["day"]), _time_of_day(found))
        except ValueError as error:
            raise ValueError(f"{text!r}: {error}") from None
        if offset := found["offset"]:
            shift = timedelta(0) if offset.isalpha() else datetime.fromisoformat(f"2000-01-01T00{offset}").utcoffset()
            return [wall.replace(tzinfo=UTC) - (shift or timedelta(0))]
        if not (readings := instants(wall, self.zone)):
            raise ValueError(f"clocks in {self.zone.key} skipped {text!r}: give the report's own zone with --zone")
        return readings

    def _date(self, text: str) -> date:
        return _date(text, self.order() if _YEAR_LAST.fullmatch(text) else None)


def order_shown_by(text: str) -> DateOrder | None:
    """The order of day and month, if this time can be read in only one."""
    if not (found := _YEAR_LAST.match(text)):
        return None
    first, second = int(found[1]), int(found[3])
    return "day-first" if first > 12 >= second else "month-first" if second > 12 >= first else None


def span(start: Readings | None, end: Readings | None) -> tuple[datetime | None, datetime | None, bool]:
    """The start and the end of a run, and whether a clock change leaves them in doubt."""
    if not (start and end):
        return start[0] if start else None, end[0] if end else None, len(start or end or ()) > 1
    possible = [(began, ended) for began in start for ended in end if began <= ended]
    return (*possible[0], len(possible) > 1) if possible else (start[0], end[0], False)


def _time_of_day(found: re.Match[str]) -> time:
    hour = int(found["hour"])
    if half := found["half"]:
        if not 1 <= hour <= 12:
            raise ValueError(f"there is no hour {hour} {half}")
        hour = hour % 12 + (12 if half.upper() == "PM" else 0)
    microsecond = int(found["fraction"][:6].ljust(6, "0")) if found["fraction"] else 0
    return time(hour, int(found["minute"]), int(found["second"] or 0), microsecond)


@lru_cache(maxsize=1024)
def _date(text: str, order: DateOrder | None) -> date:
    if found := _YEAR_FIRST.fullmatch(text):
        year, month, day = found.groups()
    elif found := _YEAR_LAST.fullmatch(text):
        first, separator, second, year = found.groups()
        # Nobody who writes dots puts the month first.
        order = order or ("day-first" if separator == "." else None)
        if order is None and int(first) != int(second) and max(int(first), int(second)) <= 12:
            raise ValueError("day and month are ambiguous: give --dates month-first or --dates day-first")
        if order and (shown := order_shown_by(text)) and shown != order:
            raise ValueError(f"this file is read as {order}: if all its dates are {shown}, give --dates {shown}")
        day, month = (first, second) if order == "day-first" else (second, first)
    elif (found := _NAMED.fullmatch(text)) and (name := (found[2] or found[3])[:3].lower()) in _MONTHS:
        day, month, year = found[1] or found[4], str(_MONTHS.index(name) + 1), found[5]
    else:
        raise ValueError("the date is not written like 2027-03-15, 03/15/2027 or 15 Mar 2027")
    if (number := int(year) + (2000 if len(year) == 2 else 0)) not in _YEARS:
        raise ValueError(f"the year must be from {_YEARS[0]} to {_YEARS[-1]}")
    return date(number, int(month), int(day))
