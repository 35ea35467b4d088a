"""The days of JS7's calendars, and of the restrictions on them."""

import json
from datetime import date, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from formats.js7 import WEEKDAYS, assigned, schedule
from formats.support import files
from nightrun.calendars.calendar_set import CalendarSet

HOLIDAYS = {"type": "NONWORKINGDAYSCALENDAR", "includes": {"holidays": [{"dates": ["2028-05-01"]}]}}
WORKDAYS = WEEKDAYS | {"excludes": {"nonWorkingDayCalendars": ["off"]}}


def days_of(calendar, restriction=None, first=date(2028, 5, 1), last=date(2028, 5, 31)):
    export = {"c.calendar.json": calendar, "off.calendar.json": HOLIDAYS}
    export["s.schedule.json"] = schedule("w", assigned("c", "06:00", **(restriction or {})))
    result = files({name: json.dumps(each) for name, each in export.items()})
    assert not result.errors, result.said
    defined = result.load.definitions
    return sorted(CalendarSet(defined.calendars).between(defined.orders["w,s"].schedule.times[0].calendar, first, last))


def repeated(unit, step, first):
    return {"repetitions": [{"repetition": unit, "step": step, "from": first}]}


@pytest.mark.parametrize(
    ("includes", "days"),
    [
        ({"weekdays": [{"days": [0], "to": "2028-05-21"}]}, [7, 14, 21]),
        ({"monthdays": [{"days": [2], "weeklyDays": [{"day": 5, "weekOfMonth": 2}]}]}, [2, 12]),
        ({"ultimos": [{"days": [1, 3], "weeklyDays": [{"day": 0, "weekOfMonth": 1}]}]}, [28, 29, 31]),
        ({"months": [{"months": [n], "monthdays": [{"days": [n]}]} for n in (4, 5)]}, [5]),
        (repeated("DAILY", 10, "2027-12-31"), [9, 19, 29]),
        (repeated("WEEKLY", 2, "2028-04-26"), [10, 24]),
        (repeated("MONTHLY", 2, "2028-01-31"), [31]),
        (repeated("YEARLY", 2, "2024-05-06"), [6]),
        (repeated("YEARLY", 2, "2025-05-06"), []),
    ],
)
def test_frequencies(includes, days):
    assert [day.day for day in days_of({"includes": includes})] == days


def test_a_calendar_has_ends_and_exclusions():
    calendar = WORKDAYS | {"to": "2028-05-09"}
    calendar["excludes"] = calendar["excludes"] | {"dates": ["2028-05-03"], "weekdays": [{"days": [5]}]}
    assert [day.day for day in days_of(calendar)] == [2, 4, 8, 9]


@pytest.mark.parametrize(
    ("includes", "days"),
    [
        ({"monthdays": [{"days": [1, 5]}], "ultimos": [{"days": [4]}]}, [2, 8, 26]),
        ({"weekdays": [{"days": [1, 6], "to": "2028-05-29"}]}, [8, 15, 22, 29, 30, 31]),
        ({"dates": ["2028-05-05", "2028-05-06"]}, [5]),
        (repeated("DAILY", 7, "2028-05-01"), [2, 11, 22, 31]),
        (repeated("MONTHLY", 1, "2028-01-06"), [8]),
    ],
)
def test_a_restriction_chooses_among_the_days_of_its_calendar(includes, days):
    assert [day.day for day in days_of(WORKDAYS, {"includes": includes})] == days


@settings(max_examples=25)
@given(st.dates(date(2025, 1, 1), date(2028, 12, 31)), st.integers(1, 60), st.sampled_from([1, 7]))
def test_a_repetition_keeps_its_rhythm_over_the_years(first, step, length):
    calendar = {"includes": repeated("DAILY" if length == 1 else "WEEKLY", step, str(first))}
    days = [first + timedelta(n) for n in range(0, (date(2030, 1, 1) - first).days, step * length)]
    assert days_of(calendar, None, date(2024, 1, 1), date(2029, 12, 31)) == days


def test_a_frequency_that_is_not_known_is_an_error():
    assert files({"c.calendar.json": '{\n"includes": {"moons": [1]}}'}).errors == [(2, "bad-value")]
