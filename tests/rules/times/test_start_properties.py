"""Compares the search for starts with a walk through every minute."""

from collections.abc import Callable
from datetime import date, datetime, timedelta
from functools import cache
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nightrun.calendars.calendar_set import CalendarSet
from nightrun.model.times.calendar import Calendar
from nightrun.model.times.schedule import Schedule
from nightrun.schedules.starts import next_start

MINUTE, DAY = timedelta(minutes=1), timedelta(days=1)
CHANGES = [
    ("Australia/Lord_Howe", "2028-04-01T15:00Z"),
    ("Australia/Lord_Howe", "2028-09-30T15:30Z"),
    ("America/Santiago", "2028-04-02T03:00Z"),
    ("America/Santiago", "2028-09-03T04:00Z"),
    ("Asia/Kathmandu", "1985-12-31T18:30Z"),
    ("Asia/Kathmandu", "2028-12-31T18:15Z"),
    ("America/New_York", "2028-11-05T06:00Z"),
]
NEAR = st.sets(st.integers(-3, 3))


@cache
def minutes_around(zone: str, change: datetime) -> list[tuple[datetime, datetime]]:
    moments = (change + step * MINUTE for step in range(-3000, 3000))
    return [(moment, moment.astimezone(ZoneInfo(zone)).replace(tzinfo=None)) for moment in moments]


def walked(minutes: list[tuple[datetime, datetime]], is_due: Callable[[datetime], bool], rule: str) -> list[datetime]:
    if rule == "every pass":
        return [moment for moment, wall in minutes if is_due(wall)]
    starts, reached = {}, minutes[0][1]
    for moment, wall in minutes:
        while reached < wall:
            reached += MINUTE
            starts[reached] = moment
        if rule == "second":
            starts[wall] = moment
    return sorted({moment for wall, moment in starts.items() if is_due(wall)})


@pytest.mark.parametrize(("zone", "change"), CHANGES)
@settings(max_examples=30, derandomize=True, deadline=None)
@given(
    hours=st.none() | st.sets(st.sampled_from([0, 1, 2, 3, 12, 23]), min_size=1, max_size=3),
    minute=st.sampled_from([0, 10, 15, 30, 45, 59]),
    weekdays=st.sets(st.integers(1, 7), min_size=3),
    only=st.none() | NEAR,
    off=NEAR,
    action=st.sampled_from(["suppress", "ignore", "previous", "next"]),
    repeated=st.sampled_from(["first", "second"]),
    as_cron=st.booleans(),
)
def test_starts_are_those_of_a_walk_through_the_minutes(
    zone, change, hours, minute, weekdays, only, off, action, repeated, as_cron
) -> None:
    middle = datetime.fromisoformat(change)

    def near(steps: set[int] | range) -> set[date]:
        return {middle.date() + step * DAY for step in steps}

    run_days = set()
    for day in near(range(-20, 20) if only is None else only):
        if day.isoweekday() in weekdays and not (action == "suppress" and day in near(off)):
            while action != "ignore" and day in near(off):
                day += DAY if action == "next" else -DAY
            run_days.add(day)
    expected = walked(
        minutes_around(zone, middle),
        lambda wall: wall.minute == minute and (hours is None or wall.hour in hours) and wall.date() in run_days,
        repeated if hours else "every pass",
    )

    days = ",".join(map(str, weekdays))
    keys = {"exclude": "off", "calendar": None if only is None else "only", "when_holiday": action}
    if as_cron or hours is None:
        keys["cron"] = f"{minute} {','.join(map(str, hours or '*'))} * * {days}"
    else:
        keys["times"] = {"days": days, "at": [f"{hour}:{minute:02}" for hour in hours]}
    schedule = Schedule.model_validate(keys | {"repeated": repeated})
    calendar_set = CalendarSet({"off": Calendar(dates=[*near(off)]), "only": Calendar(dates=[*near(only or set())])})
    begin, end = middle - 2 * DAY, middle + 2 * DAY
    for after in (begin, middle - 20 * MINUTE, middle - MINUTE, middle, middle + 20 * MINUTE):
        found, start = [], after
        while (start := next_start(schedule, zone, start, calendar_set)) and start < end:
            found.append(start)
        assert found == [start for start in expected if after < start < end]
