"""Reads <run_time> and <schedule>."""

from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

from nightrun.formats.common.source import Fault
from nightrun.formats.common.validation import KeyPath
from nightrun.formats.jobscheduler.draft import Draft, bad, flag, required, seconds
from nightrun.formats.jobscheduler.holidays import read_holidays, when_holiday
from nightrun.formats.jobscheduler.permits import WHOLE_DAY, Permits
from nightrun.formats.jobscheduler.tree import Element
from nightrun.model.times.days import Days
from nightrun.model.times.schedule import parse_wall_time

_REPEATS = ("repeat", "absolute_repeat")
_DAY_RULES = ("weekdays", "monthdays", "ultimos")
_DAY_SECONDS = 86_400
_MAX_PERIODS = 10_000


class _Rule(NamedTuple):
    days: dict[str, Any]
    """Keys of `Days`."""
    period: Element
    scope: Element
    """The <run_time>, <schedule> or <month> whose attributes are the period's defaults."""


def read_run_time(draft: Draft, run_time: Element) -> None:
    zone = run_time.get("time_zone")
    if shared := run_time.get("schedule"):
        draft.put("schedule", {"use": draft.reference(shared), "zone": zone}, run_time)
        return
    (times, permits), once = _times(draft, run_time, ("schedule", "times")), _once(run_time)
    draft.lines["window",] = run_time.line
    limit(draft, permits)
    if draft.serves_orders and (times or once):
        draft.warn(run_time, "times-ignored", "an order job runs only for orders, so its start times do nothing")
    elif times or once:
        schedule = {"times": times or None, "once": once, "zone": zone, "exclude": permits.holidays}
        draft.put("schedule", schedule, run_time)
    elif not draft.serves_orders and any(_start(each, "", "") for each in (run_time, *run_time.children("period"))):
        draft.warn(run_time, "never-runs", "it is never due: its start times apply on no day")


def read_schedule(draft: Draft, schedule: Element) -> None:
    times, draft.permits = _times(draft, schedule, ("times",))
    draft.put("times", times, schedule)
    draft.put("exclude", draft.permits.holidays, schedule)
    draft.put("once", _once(schedule), schedule)
    draft.put("zone", schedule.get("time_zone"), schedule)
    draft.put("description", schedule.get("title"), schedule)
    draft.put("replaces", draft.reference(schedule.get("substitute")), schedule)
    for key in ("valid_from", "valid_to"):
        if schedule.get("substitute"):
            draft.put(key, schedule.get(key), schedule)
        elif schedule.get(key):
            draft.warn(schedule, "times-ignored", f"{key} does nothing without substitute")


def single_start(element: Element) -> dict[str, Any]:
    """Of its attribute `at`."""
    try:
        wall = parse_wall_time(required(element, "at"))
    except ValueError:
        raise bad(element, "at", "a date and time such as 2030-12-31 18:00") from None
    return {"dates": wall.date().isoformat(), "at": f"{wall:%H:%M:%S}"}


def limit(draft: Draft, permits: Permits) -> None:
    if window := permits.window(serves_orders=draft.serves_orders):
        draft.data["window"] = window
        if permits.moves_on_holidays:
            draft.unsupported("a when_holiday that moves a limit on when it may run, or differs between such periods,")


def _times(draft: Draft, top: Element, path: KeyPath) -> tuple[list[dict[str, Any]], Permits]:
    times: list[dict[str, Any]] = []
    permits = Permits(top.get("time_zone"), read_holidays(draft, top))
    rules = list(islice(_rules(top), _MAX_PERIODS + 1))
    if len(rules) > _MAX_PERIODS:
        raise Fault(rules[-1].period.line, "too-large", f"a schedule has at most {_MAX_PERIODS:,} periods")
    if top.get("start_time_function"):
        draft.unsupported("start_time_function")
    for days, written, scope in rules:
        period = _with_inherited(written, scope)
        hours = {"from": _time(period, "begin") or "00:00:00", "to": _time(period, "end") or "24:00:00"}
        start, on_holiday = _start(period, hours["from"], hours["to"]), when_holiday(period)
        permits.on_holidays.add(on_holiday)
        if "at" in start:
            permits.single_starts.append(days | start)
        elif hours["from"] != hours["to"]:
            permits.periods.append(days | hours)
        if start:
            draft.lines[*path, len(times)] = period.line
            times.append(days | start | ({"when_holiday": on_holiday} if on_holiday != "suppress" else {}))
        elif days or hours != WHOLE_DAY or permits.holidays:
            permits.has_bare_limit = True
        if period.get("start_time_function"):
            draft.unsupported("start_time_function")
        if flag(period, "start_once"):
            draft.unsupported("start_once")
    _warn_of_unused(draft, top, rules)
    for at in top.children("at"):
        if at.get("at") == "now":
            continue
        draft.lines[*path, len(times)] = at.line
        times.append(single_start(at))
        permits.single_starts.append(times[-1])
    return times, permits


def _once(top: Element) -> bool:
    return flag(top, "once") or any(at.get("at") == "now" for at in top.children("at"))


def _start(period: Element, begin: str, end: str) -> dict[str, Any]:
    if at := _time(period, "single_start"):
        return {"at": at}
    every, pause = seconds(period, "absolute_repeat"), seconds(period, "repeat")
    interval = {"every": every} if every else {"pause": pause}
    return interval | {"begin": begin, "end": end} if every or pause else {}


def _time(period: Element, key: str) -> str | None:
    if (time := seconds(period, key)) is None:
        return None
    if time > _DAY_SECONDS or (time and ":" not in str(period.get(key))):
        raise bad(period, key, "a time of day from 00:00 to 24:00")
    return f"{time // 3600:02}:{time // 60 % 60:02}:{time % 60:02}"


def _rules(scope: Element) -> Iterator[_Rule]:
    """Of the whole or of a <month>, which inherits nothing. A day with no periods has those written before it."""
    periods: list[Element] = []
    others = list(_months(scope, "1-12"))
    for month in scope.children("month"):
        months = _months(month, required(month, "month"))
        others = [name for name in others if name not in months]
        yield from (rule._replace(days=rule.days | {"months": months}) for rule in _rules(month))
    rest = {"months": others} if scope.below("month") else {}
    for part in scope.children():
        if part.tag == "period":
            periods.append(part)
        elif part.tag == "date":
            days: dict[str, Any] = {"dates": required(part, "date")}
            yield from (_Rule(days, period, scope) for period in part.below("period") or periods or [scope])
        for day in part.children() if part.tag in _DAY_RULES and others else ():
            days = _days(part.tag, day) | rest
            yield from (_Rule(days, period, scope) for period in day.below("period") or periods or [scope])
    if not any(scope.children(*_DAY_RULES, "date", "at", "month")):
        yield from (_Rule({}, period, scope) for period in periods or [scope])


def _with_inherited(period: Element, scope: Element) -> Element:
    """How to start is inherited, and `begin` and `end` are not."""
    own = {key: value for key in period.attributes if (value := period.get(key))}
    inherited = {"when_holiday": scope.get("when_holiday") or ""}
    if period is not scope and scope.get("single_start"):
        # JobScheduler keeps the kind of start, and takes the time from the period.
        inherited["single_start"] = own.get("begin", "00:00")
    elif own.keys().isdisjoint(_REPEATS):
        inherited |= {key: scope.get(key) or "" for key in _REPEATS}
    return Element(period.tag, inherited | own, period.line)


def _warn_of_unused(draft: Draft, top: Element, rules: list[_Rule]) -> None:
    used = {id(rule.period) for rule in rules}
    for period in (*top.children("period"), *top.below("month", "period")):
        if id(period) not in used:
            message = "this period applies on no day: once any day is named, it is only the default of those after it"
            draft.warn(
                period, "times-ignored", message + ", and a <month> does not inherit it" * bool(top.below("month"))
            )
    if id(top) in used:
        return
    idle = [key for key, edge in (("begin", "from"), ("end", "to")) if _time(top, key) not in (None, WHOLE_DAY[edge])]
    idle += filter(top.get, ["single_start", *(() if any(rule.scope is top for rule in rules) else _REPEATS)])
    if idle:
        draft.warn(top, "times-ignored", f"no period inherits the {' and '.join(idle)} of <{top.tag}>")


def _months(element: Element, written: str) -> tuple[str, ...]:
    try:
        return Days.model_validate({"months": written}).months
    except ValueError:
        raise bad(element, "month", "names of months") from None


def _days(rule: str, day: Element) -> dict[str, Any]:
    words = required(day, "day").replace(",", " ").split()
    if not 0 < len(words) < 100:
        raise bad(day, "day", "a list of days")
    if day.tag == "weekday":
        return {"nth_weekdays": [f"{required(day, 'which')} {word}" for word in words]}
    if rule != "ultimos":
        return {"days" if rule == "weekdays" else "month_days": words}
    if not all(word.isdecimal() and len(word) < 3 and int(word) <= 30 for word in words):
        raise bad(day, "day", "from 0, the last day, to 30")
    return {"month_days": [-1 - int(word) for word in words]}
