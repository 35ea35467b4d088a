"""JS7's calendars, and the restrictions that a schedule puts on them."""

from collections.abc import Iterator
from typing import Any

from nightrun.formats.js7.tree import Node, last_part

_UNITS = {"DAILY": "day", "WEEKLY": "week", "MONTHLY": "month", "YEARLY": "year"}
_Frequency = dict[str, Any]


def calendar_of(root: Node) -> dict[str, Any]:
    """Of a calendar's file, or of a calendar as a schedule assigns it."""
    includes, excludes, first = root.child("includes"), root.child("excludes"), root.get(str, "from") or None
    calendar = {
        "description": root.get(str, "title"),
        "frequencies": list(_frequencies(includes, first)),
        "except_days": list(_frequencies(excludes, first)),
        "except_calendars": [last_part(name) for name in excludes.listed(str, "nonWorkingDayCalendars")],
        "valid_from": first,
        "valid_to": root.get(str, "to"),
    }
    for listed in (includes, excludes):
        if unknown := listed.unread():
            raise listed.fault(f"{unknown[0][:50]} is no frequency that Nightrun knows, so the days cannot be told")
    return {key: value for key, value in calendar.items() if value}


def with_plain_dates(calendar: dict[str, Any]) -> dict[str, Any]:
    """A calendar that only lists dates runs out, and `check` warns of that."""
    if [*map(list, frequencies := calendar.get("frequencies", []))] != [["dates"]]:
        return calendar
    return calendar | {"frequencies": [], "dates": frequencies[0]["dates"]}


def _frequencies(listed: Node, first: str | None) -> Iterator[_Frequency]:
    for each in listed.children("holidays"):
        each.pass_over("nationalCalendar")  # Its dates are listed.
    holidays = [day for each in listed.children("holidays") for day in each.listed(str, "dates")]
    if dates := [*listed.listed(str, "dates"), *holidays]:
        yield {"dates": dates}
    yield from _in_months(listed)
    for months in listed.children("months"):
        for frequency in _in_months(months) if (numbers := months.listed(int, "months")) else ():
            yield frequency | {"months": numbers} | _span(months, frequency)
    for repetition in listed.children("repetitions"):
        if (unit := _UNITS.get(repetition.need(str, "repetition").upper())) is None:
            raise repetition.fault(f"a repetition is one of {', '.join(_UNITS)}")
        span, step = _span(repetition, {"from": first}), repetition.get(int, "step") or 1
        if (unit, step) != ("day", 1) and "from" not in span:
            raise repetition.fault("a repetition needs from, the day from which it counts")
        yield span | ({"every": step, "unit": unit} if "from" in span else {})


def _in_months(listed: Node) -> Iterator[_Frequency]:
    for weekdays in listed.children("weekdays"):
        if not (days := weekdays.listed(int, "days")):
            raise weekdays.fault("weekdays needs days")
        yield {"days": days} | _span(weekdays, {})
    for key, sign in (("monthdays", 1), ("ultimos", -1)):
        for each in listed.children(key):
            weeks = [(day.need(int, "weekOfMonth"), day.need(int, "day")) for day in each.children("weeklyDays")]
            chosen = {
                "month_days": [sign * day for day in each.listed(int, "days") if day],
                "nth_weekdays": [f"{sign * abs(week)} {day}" for week, day in weeks],
            }
            if any(chosen.values()):
                yield chosen | _span(each, {})


def _span(node: Node, outer: _Frequency) -> _Frequency:
    """The days from its `from` to its `to` that are also within the other's."""
    ends = {
        key: pick(filter(None, (node.get(str, key), outer.get(key))), default=None)
        for key, pick in (("from", max), ("to", min))
    }
    return {key: day for key, day in ends.items() if day}
