"""The date and time attributes, which make sense only together."""

from functools import lru_cache, partial

from nightrun.formats.jil.attributes import alarms, values
from nightrun.formats.jil.attributes.converters import label
from nightrun.formats.jil.attributes.draft import Draft
from nightrun.formats.jil.attributes.zones import POSIX, zone_of
from nightrun.formats.jil.pairs import Pair
from nightrun.model.times.schedule import Schedule

_CALENDARS = ("run_calendar", "exclude_calendar")
DEADLINES = ("must_start_times", "must_complete_times")
_SWITCHED = ("days_of_week", "start_times", "start_mins", "run_window", *_CALENDARS, *DEADLINES)
KEYS = ("date_conditions", "timezone", *_SWITCHED)

_BESIDE_THE_SWITCH = frozenset(KEYS) - {"date_conditions"}
_EXCLUSIVE = (("days_of_week", "run_calendar"), ("start_times", "start_mins"))
_DAYS = ("sunday", "monday", "tuesday", "wednesday", "thursday", "friday", "saturday")


def apply_times(draft: Draft) -> None:
    switched_on = draft.parsed("date_conditions", values.flag)
    if not switched_on and _BESIDE_THE_SWITCH.isdisjoint(draft.pairs):
        return
    days = draft.parsed("days_of_week", _weekdays)
    times, minutes = draft.parsed("start_times", _times_of_day), draft.parsed("start_mins", _minutes)
    window = draft.parsed("run_window", _window)
    for one, other in _EXCLUSIVE:
        if one in draft.pairs and (pair := draft.pair(other)):
            draft.error(pair, "conflict", f"cannot be used together with {one}")
    _apply_zone(draft, in_force=bool(switched_on))
    given = [draft.pairs[key][-1] for key in _SWITCHED if key in draft.pairs]
    if switched_on:
        if all(pair.key in DEADLINES for pair in given):
            draft.kept.add("date_conditions")
        _apply_schedule(draft, times or minutes, days, window)
    elif given and not draft.faulty:
        # Kept, so that `update_job` can switch them on again.
        for pair in given:
            label(draft, pair)
        keys = ", ".join(pair.key for pair in given)
        draft.warn(given[0], "times-ignored", f"date_conditions is not on, so it ignores its {keys}")


def _apply_schedule(draft: Draft, times: list[str] | None, days: str | None, window: tuple[str, str] | None) -> None:
    start_times = draft.parsed("start_times", str)
    for key in filter(draft.pairs.__contains__, DEADLINES) if not draft.faulty else ():
        limit = draft.parsed(key, partial(alarms.deadlines, start_times=start_times))
        if limit is not None and (pair := draft.pair(key)):
            if times or draft.pair("run_calendar"):
                alarms.set_warning(draft, key.removesuffix("_times"), limit, pair)
            else:
                draft.kept.add(key)
                draft.warn(pair, "no-times", f"it is never due, so its {key} raises no alarm")
    if pair := draft.pair("exclude_calendar"):
        draft.set("skip_on", values.text(pair.value), pair)
    if window and (pair := draft.pair("run_window")):
        draft.set("run_window", "-".join(window), pair)
    calendar = draft.parsed("run_calendar", values.text)
    if pair := draft.pair("run_calendar") or draft.pair("start_times") or draft.pair("start_mins"):
        if times or calendar:
            between = window if times and draft.pair("start_mins") else None
            _set_schedule(draft, pair, tuple(f"{clock} * * {days or '*'}" for clock in times or ()), calendar, between)
    elif pair := draft.pair("days_of_week"):
        draft.error(pair, "missing", "needs start_times or start_mins")
    elif not any(map(draft.pair, _SWITCHED)):
        draft.warn(draft.pairs["date_conditions"][-1], "no-times", "date_conditions is on, but it has no times")


def _set_schedule(
    draft: Draft, pair: Pair, cron: tuple[str, ...], calendar: str | None, between: tuple[str, str] | None
) -> None:
    try:
        schedule = _schedule(cron, calendar, between)
    except ValueError:
        draft.error(pair, "bad-value", f"{calendar!r} cannot be the name of a calendar")
        return
    draft.set("schedule", schedule, pair)


@lru_cache(maxsize=4096)
def _schedule(cron: tuple[str, ...], calendar: str | None, between: tuple[str, str] | None) -> Schedule:
    return Schedule.model_validate({"cron": cron, "calendar": calendar, "between": between, "repeated": "second"})


def _apply_zone(draft: Draft, *, in_force: bool) -> None:
    if not (pair := draft.pair("timezone")):
        return
    name = values.text(pair.value)
    try:
        zone = zone_of(name)
    except ValueError as error:
        draft.kept.add(pair.key)
        if not POSIX.fullmatch(name):
            draft.bad_value(pair, error)
        elif in_force:
            draft.cannot_run(f"the POSIX time zone {pair.value} is not supported: name one such as Asia/Kolkata")
        return
    # A box hands its zone down, and one that AutoSys ignores must not move its members' times.
    if in_force or not draft.is_box:
        draft.set("zone", zone, pair)
        if zone != name:
            draft.kept.add(pair.key)
    else:
        label(draft, pair)


@lru_cache(maxsize=256)
def _weekdays(value: str) -> str:
    """As cron's fifth field."""
    numbers: set[int] = set()
    for word in values.items(value.lower()):
        named = [n for n, day in enumerate(_DAYS) if word == "all" or (len(word) > 1 and day.startswith(word))]
        if not named:
            raise ValueError(f"{word!r} is not a day: list some of mo, tu, we, th, fr, sa, su, or write all")
        numbers.update(named)
    return "*" if len(numbers) == len(_DAYS) else ",".join(map(str, sorted(numbers)))


def _times_of_day(value: str) -> list[str]:
    """As cron's first two fields, like `_minutes`."""
    return [f"{minute} {hour}" for hour, minute in sorted({values.clock(word) for word in values.items(value)})]


def _minutes(value: str) -> list[str]:
    return [",".join(map(str, sorted({values.number(word, 59) for word in values.items(value)}))) + " *"]


def _window(value: str) -> tuple[str, str]:
    edges = values.text(value).split("-")
    if len(edges) != 2:
        raise ValueError(f'{value!r} is not a window such as "22:00-02:00"')
    opens, closes = ("{:02}:{:02}".format(*values.clock(edge.strip())) for edge in edges)
    return opens, closes
