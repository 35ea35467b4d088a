"""Prints calendars as `autocal_asc` exports them. One that would read back as other days is named and left out."""

from collections.abc import Iterator, Mapping
from contextlib import suppress

from nightrun.formats.autocal.reader import AutocalReader
from nightrun.formats.common.findings import Enough, Findings
from nightrun.formats.common.source import Fault, Source
from nightrun.model.times.calendar import Calendar

_ACTIONS = {"only": "O", "keep": "S", "next_day": "N", "next_workday": "W", "previous_workday": "P"}
_DAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")


def write_autocal(calendars: Mapping[str, Calendar]) -> str:
    return "\n".join(_entry(name, calendar) for name, calendar in calendars.items())


def _entry(name: str, calendar: Calendar) -> str:
    text = "".join(f"{line.rstrip()}\n" for line in _lines(name, calendar))
    reader = AutocalReader(findings := Findings())
    with suppress(Fault, Enough):
        reader.read(Source("autocal", "autocal"), text)
        reader.finish()
    back = findings.load(()).definitions.calendars.get(name, Calendar())
    if lost := [key for key, value in calendar if key != "description" and value != getattr(back, key)]:
        return f"# {name} is left out, as this format cannot say its {', '.join(lost)}: `nightrun export` prints it.\n"
    return text


def _lines(name: str, calendar: Calendar) -> Iterator[str]:
    yield f"{'extended_calendar' if calendar.condition else 'cycle' if calendar.periods else 'calendar'}: {name}"
    if calendar.description:
        yield f"description: {' '.join(calendar.description.split())}"
    if calendar.condition:
        yield f"workday: {''.join('X' if day in calendar.workdays else '.' for day in _DAYS)}"
        yield f"non_workday: {_ACTIONS.get(calendar.on_non_workday, '')}"
        yield f"holiday: {_ACTIONS.get(calendar.on_holiday or '', '')}"
        yield f"holcal: {calendar.holidays or ''}"
        yield f"cyccal: {calendar.cycle or ''}"
        yield f"adjust: {calendar.adjust}"
        yield f"condition: {calendar.condition}"
    elif calendar.periods:
        for period in calendar.periods:
            yield from (f"start_date: {period.first:%m/%d/%Y}", f"end_date: {period.last:%m/%d/%Y}")
    else:
        yield from (f"{row:%m/%d/%Y %H:%M:%S}" for row in calendar.dates)
