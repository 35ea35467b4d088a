"""Reads <holidays> into a calendar that belongs to the definition."""

import re
from collections.abc import Iterator
from typing import Any

from nightrun.formats.common.findings import singular
from nightrun.formats.jobscheduler.draft import Draft, bad, required
from nightrun.formats.jobscheduler.includes import blamed_on, checked_root, included
from nightrun.formats.jobscheduler.tree import Element
from nightrun.model.times.days import Days

_WHEN_HOLIDAY = {
    "suppress": "suppress",
    "ignore_holiday": "ignore",
    "previous_non_holiday": "previous",
    "next_non_holiday": "next",
}


def read_holidays(draft: Draft, top: Element) -> list[str]:
    """The name of the calendar, if there are any holidays."""
    written = list(top.children("holidays", "holiday"))
    last = max((at for at, each in enumerate(written) if each.tag == "holidays"), default=0)
    if any(each.tag == "holiday" or any(each.children()) for each in written[:last]):
        draft.warn(written[last], "times-ignored", "<holidays> replaces the holidays that are written before it")
    days = [day for each in written[last:] for day in _days(draft, each)]
    if not days:
        return []
    calendar: dict[str, Any] = {"dates": [day for each in days for day in each.dates]}
    if weekdays := sorted({day.upper() for each in days for day in each.days}):
        calendar |= {"condition": " | ".join(weekdays), "on_non_workday": "keep"}
    name = re.sub(r'[*?\[\]()^"\\]', lambda found: f"%{ord(found[0]):X}", draft.name)
    draft.holidays = f"{name}.{singular(draft.kind)}.holidays", calendar
    return [draft.holidays[0]]


def when_holiday(period: Element) -> str:
    if (action := _WHEN_HOLIDAY.get(period.get("when_holiday") or "suppress")) is None:
        raise bad(period, "when_holiday", f"one of {', '.join(_WHEN_HOLIDAY)}")
    return action


def _days(draft: Draft, holidays: Element) -> Iterator[Days]:
    for holiday in [holidays] if holidays.tag == "holiday" else holidays.children("holiday"):
        yield _parsed(holiday, "date", "dates", "a date such as 2030-12-31")
    for day in holidays.below("weekdays", "day"):
        yield _parsed(day, "day", "days", "a list of weekdays")
    for include in holidays.children("include"):
        if path := included(draft, include):
            with blamed_on(include.line, path):
                yield from _days(draft, checked_root(path, "holidays"))


def _parsed(element: Element, attribute: str, key: str, wanted: str) -> Days:
    try:
        return Days.model_validate({key: required(element, attribute)})
    except ValueError:
        raise bad(element, attribute, wanted) from None
