from datetime import date, timedelta
from itertools import takewhile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nightrun.model.times.days import Days


@pytest.mark.parametrize(
    ("keys", "chosen"),
    [
        ({"days": "Sunday"}, [6, 13, 20, 27]),
        ({"days": "sun-mon"}, [6, 7, 13, 14, 20, 21, 27, 28]),
        ({"month_days": ["1-2", "last", -3, 30]}, [1, 2, 27, 29]),
        ({"nth_weekdays": "2nd tue, last fri, -2 fri, 5 tue"}, [8, 18, 25, 29]),
        ({"days": "0", "dates": "2028-02-01"}, [1, 6, 13, 20, 27]),
        ({"days": "mon", "months": "mar-jan"}, []),
    ],
)
def test_the_days_of_a_leap_february(keys, chosen):
    days = Days(**keys)
    assert [day for day in range(1, 30) if days.includes(date(2028, 2, day))] == chosen
    assert Days.model_validate_json(days.model_dump_json()) == days


def test_the_search_finds_the_rarest_day_and_gives_up_on_none():
    assert next(Days(nth_weekdays="5 mon", months="feb").since(date(2073, 1, 1))) == date(2112, 2, 29)
    assert not list(Days(month_days=30, months="feb").since(date(2028, 1, 1)))


@settings(max_examples=50, deadline=None, derandomize=True)
@given(
    st.lists(st.integers(0, 7), max_size=2),
    st.lists(st.integers(1, 12), max_size=3),
    st.lists(st.dates(date(2027, 12, 1), date(2029, 1, 1)), max_size=3),
)
def test_the_search_agrees_with_asking_each_day(weekdays, months, dates):
    days, year = Days(days=weekdays, months=months, dates=dates), [date(2028, 1, 1) + timedelta(n) for n in range(366)]
    assert list(takewhile(lambda day: day <= year[-1], days.since(year[0]))) == list(filter(days.includes, year))
