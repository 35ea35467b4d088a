from datetime import UTC, date, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nightrun.calendars import days_of
from nightrun.checks.estate import check_estate
from nightrun.model.estate import Definitions, Origin
from nightrun.model.times.calendar import Calendar
from nightrun.model.times.calendar_condition import parse_days

# May 2028 begins on a Monday, and the year on a Saturday.
OTHERS = {
    "off": {"dates": ["2028-05-01", "2028-05-12", "2028-05-31"]},
    "terms": {"periods": [{"from": "2028-05-03", "to": "2028-05-16"}, {"from": "2028-05-24", "to": "2028-05-26"}]},
}


def in_may(**keys: object) -> list[int]:
    written = OTHERS | {"it": {"holidays": "off", "cycle": "terms"} | keys}
    calendars = {name: Calendar.model_validate(each) for name, each in written.items()}
    return sorted(day.day for day in days_of("it", calendars, date(2028, 5, 1), date(2028, 5, 31)))


def problems(today: str = "2028-05-01", **kinds: dict[str, object]) -> list[str]:
    origins = {kind: dict.fromkeys(names, Origin(file="f", line=1)) for kind, names in kinds.items()}
    now = datetime.fromisoformat(today).replace(tzinfo=UTC)
    found = check_estate(Definitions.model_validate(kinds), origins, whole=True, now=now)
    return [f"{problem.severity} {problem.code} {problem.message}" for problem in found]


@pytest.mark.parametrize(
    ("condition", "days"),
    [
        ("fom, eom", [1, 31]),
        ("FOMWORK | EOMWORK", [2, 30]),
        ("FOMWEEK or EOMWEEK", [2, 30]),
        ("WORKD#03 | WORKDM2", [4, 29]),
        ("MNTHD#15 | MNTHDM03", [15, 29]),
        ("TUE#2 | FRI#L | MONM2", [9, 22, 26]),
        ("SUN & XSUN#1 & XSUNM1", [14, 21]),
        ("MAY#07 | JUN#08 | MAYM2", [7, 30]),
        ("WEEKD#1", [6, 13, 20, 27]),
        ("WEEK#19", [6, 7, 8, 9, 10, 11, 12]),
        ("WEEK#E & WED", [3, 17, 31]),
        ("WEKRMON#19 & MNTHDX02", [1, 3, 4, 5, 6, 7]),
        ("FRI && WORKDAYS", [5, 19, 26]),
        ("FRI AND NOT {WEEKDAYS}", [12]),
        ("CYCL#001 | CYCL#L", [3, 16, 24, 26]),
        ("CYCP#02", [24, 25, 26]),
        ("CYCLE & SAT", [6, 13]),
        ("CWEEK#02 & THU", [11]),
        ("CWRK#008 | CWRKM3", [11, 15, 24]),
        ("CTHU#01", [4, 25]),
        ("MON | TUE & MNTHD#02", [2]),
        ("MON#1, TUE & MNTHD#02", [1, 2]),
    ],
)
def test_keywords(condition: str, days: list[int]) -> None:
    assert in_may(condition=condition, on_non_workday="keep") == days


@pytest.mark.parametrize(
    ("keys", "days"),
    [
        ({}, [10]),
        ({"on_non_workday": "only"}, [12, 20]),
        ({"on_non_workday": "next_workday"}, [10, 15, 22]),
        ({"on_non_workday": "previous_workday"}, [10, 11, 19]),
        ({"on_holiday": "only"}, [12]),
        ({"on_holiday": "keep"}, [10, 12]),
        ({"on_holiday": "next_day", "on_non_workday": "previous_workday"}, [10, 13, 19]),
        ({"workdays": "sat"}, [20]),
        ({"adjust": 3}, [13]),
    ],
)
def test_actions_on_a_workday_a_holiday_and_a_saturday(keys: dict[str, object], days: list[int]) -> None:
    assert in_may(condition="MAY#10, MAY#12, MAY#20", **keys) == days


def test_a_day_moves_into_the_next_year() -> None:
    calendars = {"it": Calendar(condition="DEC#31", on_non_workday="next_workday")}
    assert days_of("it", calendars, date(2029, 1, 1), date(2029, 6, 1)) == {date(2029, 1, 1)}


@pytest.mark.parametrize(
    ("keys", "days"),
    [({"country": "gb"}, [28]), ({"country": "GB-SCT"}, [7]), ({"country": "FR"}, [15]), ({"market": "NYSE"}, [])],
)
def test_public_holidays_in_august(keys: dict[str, str], days: list[int]) -> None:
    found = days_of("it", {"it": Calendar.model_validate(keys)}, date(2028, 8, 1), date(2028, 8, 31))
    assert [day.day for day in found] == days


@pytest.mark.parametrize("holidays", ["absent", "it"])
def test_a_calendar_without_its_holidays_has_no_known_days(holidays: str) -> None:
    with pytest.raises(KeyError):
        in_may(condition="DAILY", holidays=holidays)


@settings(max_examples=200, derandomize=True)
@given(st.lists(st.sampled_from([*"(){}&|,#XML 09", "MON", "WORKD", "CWEEK", "NOT ", "é"]), max_size=8).map("".join))
def test_a_condition_is_understood_or_refused(text: str) -> None:
    try:
        parse_days(text)
    except ValueError:
        return
    in_may(condition=text)


def test_check_names_what_is_wrong_with_a_calendar() -> None:
    (market,) = problems(calendars={"a": {"market": "NYS"}})
    assert market.startswith("error") and "did you mean" in market
    assert "SCT" in problems(calendars={"a": {"country": "GB", "subdivision": "Kent"}})[0]
    assert "error calendar-cycle" in problems(calendars={"a": {"condition": "EOM", "holidays": "a"}})[0]
    assert "warning mixed-operators" in problems(calendars={"a": {"condition": "MON | TUE & MAY"}})[0]
    job = {"command": "work", "schedule": {"cron": "@daily", "exclude": "shut"}}
    assert "undefined-calendar job j: without the calendar shut it is never due" in problems(jobs={"j": job})[0]


def test_a_list_warns_sixty_days_before_its_end() -> None:
    assert problems("2028-03-31", calendars={"off": OTHERS["off"]}) == []
    (warning,) = problems("2028-04-01", calendars={"off": OTHERS["off"]})
    assert warning.startswith("warning calendar-runs-out calendar off: it runs out on 2028-05-31")
