"""A job's admission times, as the periods of a window."""

from collections.abc import Iterator
from datetime import date, timedelta
from typing import Any

from nightrun.formats.js7.tree import Node

_DAY = 86_400
_WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
_STARTS = {
    "DailyPeriod": "secondOfDay",
    "WeekdayPeriod": "secondOfWeek",
    "MonthlyDatePeriod": "secondOfMonth",
    "MonthlyLastDatePeriod": "lastSecondOfMonth",
    "MonthlyWeekdayPeriod": "secondOfWeeks",
    "MonthlyLastWeekdayPeriod": "secondOfWeeks",
    "SpecificDatePeriod": "secondsSinceLocalEpoch",
}


def periods_of(scheme: Node, reasons: list[str]) -> Iterator[dict[str, Any]]:
    for period in scheme.children("periods"):
        yield from _periods(period, reasons)
    for restricted in scheme.children("restrictedSchemes"):
        restriction = restricted.child("restriction")
        months = restriction.get(list, "months")
        restriction.pass_over("TYPE")
        if restriction.values and not months:
            reasons.append("a restriction of admission times to anything but months is not supported")
        for period in restricted.children("periods"):
            yield from (each | ({"months": months} if months else {}) for each in _periods(period, reasons))


def opening_days(scheme: Node) -> Iterator[dict[str, Any]]:
    for period in periods_of(scheme, []):
        yield {key: value for key, value in period.items() if key not in ("from", "to", "lasts")}


def _periods(period: Node, reasons: list[str]) -> Iterator[dict[str, Any]]:
    kind = period.need(str, "TYPE")
    if kind == "AlwaysPeriod":
        yield {}
        return
    if kind not in _STARTS:
        reasons.append(f"the admission period {kind[:50]} is not supported")
        return
    start, length = period.need(int, _STARTS[kind]), period.need(int, "duration")
    if not (0 < length <= 366 * _DAY and abs(start) < 2**35):
        raise period.fault(f"a period lasts from 1 second to 366 days, and its {_STARTS[kind]} must be in range")
    day, second = divmod(start, _DAY)
    end = {"lasts": length} if length > _DAY else {"to": timedelta(seconds=(second + length) % _DAY or _DAY)}
    yield _days(kind, day) | {"from": timedelta(seconds=second)} | end


def _days(kind: str, day: int) -> dict[str, Any]:
    week, weekday = day // 7, _WEEKDAYS[day % 7]
    match kind:
        case "WeekdayPeriod":
            return {"days": weekday}
        case "MonthlyDatePeriod" | "MonthlyLastDatePeriod":
            return {"month_days": day if day < 0 else day + 1}
        case "MonthlyWeekdayPeriod" | "MonthlyLastWeekdayPeriod":
            return {"nth_weekdays": f"{week if week < 0 else week + 1} {weekday}"}
        case "SpecificDatePeriod":
            return {"dates": date(1970, 1, 1) + timedelta(days=day)}
    return {}
