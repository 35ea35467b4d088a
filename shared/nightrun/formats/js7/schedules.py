"""A JS7 schedule, as standing orders and the calendars that its restrictions need."""

from collections.abc import Iterator
from datetime import timedelta
from typing import Any, NamedTuple

from nightrun.formats.js7.calendars import calendar_of
from nightrun.formats.js7.jobs import text_of
from nightrun.formats.js7.tree import Node, last_part
from nightrun.model.capacity import DEFAULT_PRIORITY

_WHEN_HOLIDAY = {
    "SUPPRESS": "suppress",
    "IGNORE": "ignore",
    "PREVIOUSNONWORKINGDAY": "previous",
    "NEXTNONWORKINGDAY": "next",
}
_Data = dict[str, Any]


class Times(NamedTuple):
    schedules: list[_Data]
    """One for each time zone."""
    calendars: dict[str, _Data]


def workflows_of(root: Node) -> list[str]:
    root.pass_over("workflowName", "workflowPath")
    names = root.listed(str, "workflowNames") or [root.need(str, "workflowName", "workflowPath")]
    return list(dict.fromkeys(map(last_part, names)))


def starts_by_itself(root: Node) -> bool:
    is_planned = root.get(bool, "planOrderAutomatically")
    return bool(root.get(bool, "submitOrderToControllerWhenPlanned") and is_planned)


def times_of(name: str, root: Node) -> Times:
    by_zone, calendars = dict[str, list[_Data]](), {}
    for number, assigned in enumerate(root.children("calendars"), 1):
        calendar = _calendar_name(assigned)
        restriction = calendar_of(assigned)
        if "frequencies" not in restriction and any((includes := assigned.child("includes")).values.values()):
            raise includes.fault("this restriction selects no day. The days of monthdays and ultimos count from 1")
        if restriction:
            calendars[f"{name}.days-{number}"] = restriction | {"based_on": calendar}
            calendar = f"{name}.days-{number}"
        times = by_zone.setdefault(assigned.get(str, "timeZone") or "UTC", [])
        times += [each | {"calendar": calendar} for period in assigned.children("periods") for each in _times(period)]
    holidays = list(map(_calendar_name, root.children("nonWorkingDayCalendars") + root.children("nonWorkingCalendars")))
    schedules = [
        # JS7 makes up for every start that it missed, which for a period that repeats would be a flood.
        {
            "times": times,
            "zone": zone,
            "exclude": holidays,
            "missed": "all" if all("at" in each for each in times) else "latest",
        }
        for zone, times in by_zone.items()
        if times
    ]
    return Times(schedules, calendars)


def _calendar_name(assigned: Node) -> str:
    assigned.pass_over("calendarPath", "type")
    return last_part(assigned.need(str, "calendarName", "calendarPath"))


def _times(period: Node) -> Iterator[_Data]:
    if (when_holiday := _WHEN_HOLIDAY.get((period.get(str, "whenHoliday") or "SUPPRESS").upper())) is None:
        raise period.fault(f"whenHoliday is one of {', '.join(_WHEN_HOLIDAY)}")
    period.pass_over("begin", "end")  # Without a repeat, they mean nothing.
    if start := period.get(str, "singleStart"):
        yield {"at": _clock(start), "when_holiday": when_holiday}
    parts = (period.get(str, "repeat", "absoluteRepeat") or "0").split(":")
    if len(parts) > 3 or not all(part.isascii() and part.isdigit() and len(part) < 6 for part in parts):
        raise period.fault("repeat must be hh:mm:ss")
    if seconds := sum(int(part) * 60**at for at, part in enumerate(reversed(parts))):
        begin, end = _clock(period.get(str, "begin") or "0"), _clock(period.get(str, "end") or "24")
        yield {"every": timedelta(seconds=seconds), "begin": begin, "end": end, "when_holiday": when_holiday}


def _clock(text: str) -> str:
    return text if ":" in text else f"{text}:00"


def orders_of(name: str, root: Node) -> Iterator[tuple[str, Node, _Data]]:
    """The id of each order that it sends to a workflow, where it is written, and its keys."""
    listed = root.children("orderParameterisations") or root.children("variableSets") or [root]
    for each in listed:
        given = each.raw("variables")
        if isinstance(given, list):
            variables = {pair.need(str, "name"): pair.raw("value") or "" for pair in each.children("variables")}
        else:
            variables = each.child("variables").values
        order: _Data = {"description": root.get(str, "title"), "overlap": True}
        order["params"] = {key: text_of(value) for key, value in variables.items()}
        if priority := each.get(int, "priority"):
            order["priority"] = min(max(DEFAULT_PRIORITY + priority, 1), 100)
        yield each.get(str, "orderName") or name, each, order
