"""The spans of any window agree with a look at the clock on the wall, minute by minute."""

from datetime import UTC, date, datetime, time, timedelta
from functools import cache
from random import Random
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nightrun.model.times.calendar import Calendar
from nightrun.model.times.window import Window
from nightrun.windows.algebra import Unusable, Windows
from nightrun.windows.common import Use, next_opening

MINUTE, DAY = timedelta(minutes=1), timedelta(days=1)
CHANGES = [
    ("Australia/Lord_Howe", date(2028, 4, 2)),
    ("Australia/Lord_Howe", date(2028, 10, 1)),
    ("America/Santiago", date(2028, 4, 2)),
    ("America/Santiago", date(2028, 9, 3)),
    ("Asia/Kathmandu", date(1986, 1, 1)),
    ("Asia/Kathmandu", date(2028, 2, 29)),
    ("Europe/Berlin", date(2028, 3, 26)),
    ("America/Denver", date(2028, 11, 5)),
    ("Pacific/Apia", date(2011, 12, 30)),
]
MINUTES = 3 * 24 * 60


def utc(text: str) -> datetime:
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


@cache
def readings(zone: str, begin: datetime) -> list[datetime]:
    """The latest time that the clock has shown: when it is set back, nothing opens or closes a second time."""
    latest, seen = datetime.min, []  # noqa: DTZ901
    for minute in range(-120, MINUTES):
        seen.append(latest := max(latest, (begin + minute * MINUTE).astimezone(ZoneInfo(zone)).replace(tzinfo=None)))
    return seen[120:]


def minutes_open(name: str, windows: dict[str, Window], days: set[date], zone: str, begin: datetime) -> set[int]:
    if name == "days":
        return {minute for minute, wall in enumerate(readings(zone, begin)) if wall.date() in days}
    window = windows[name]
    zone = window.zone or zone
    found = set() if window.open or window.include or not window.names else set(range(MINUTES))
    for period in window.open:
        is_chosen, overnight = cache(period.includes), period.closes <= period.opens
        for minute, wall in enumerate(readings(zone, begin)):
            clock = timedelta(hours=wall.hour, minutes=wall.minute)
            opened_today = period.opens <= clock and (overnight or clock < period.closes) and is_chosen(wall.date())
            if opened_today or (overnight and clock < period.closes and is_chosen(wall.date() - DAY)):
                found.add(minute)
    for names, combine in (
        (window.include, set.union),
        (window.only, set.intersection),
        (window.excluded, set.difference),
    ):
        found = combine(found, *(minutes_open(other, windows, days, zone, begin) for other in names))
    return found


def a_window(random: Random, earlier: list[str], zones: list[str], day: date) -> Window:
    def a_time() -> str:
        return f"{random.choice([0, 0, 1, 2, 2, 3, 12, 23]):02}:{random.choice([0, 10, 15, 30, 45]):02}"

    def a_period() -> dict[str, object]:
        near = day + random.randint(-1, 1) * DAY
        choices = [
            {"days": f"{near:%a}"},
            {"month_days": [near.day, "last"]},
            {"nth_weekdays": f"{random.choice([1, -1])} {near:%a}"},
            {"months": near.month},
        ]
        return {"from": a_time(), "to": random.choice([a_time()] * 5 + ["24:00"])} | random.choice([{}, {}, *choices])

    named = {key: random.choice(earlier) for key in ("include", "only", "except") if random.random() < 0.3}
    periods = [a_period() for _ in range(random.choice([0, 1, 1, 2, 3]))]
    return Window.model_validate({"zone": random.choice([None, None, *zones]), "open": periods} | named)


@pytest.mark.parametrize(("zone", "day"), CHANGES)
@settings(max_examples=12)
@given(seed=st.integers(0, 2**32))
def test_spans_are_the_minutes_in_which_the_window_is_open(zone: str, day: date, seed: int) -> None:
    random, begin = Random(seed), datetime.combine(day, time(12), UTC) - 2 * DAY
    days = {day + random.randint(-2, 1) * DAY for _ in range(2)}
    windows: dict[str, Window] = {}
    for name in "abc":
        windows[name] = a_window(random, ["days", *windows], [zone, random.choice(CHANGES)[0]], day)
    algebra = Windows(windows.get, {"days": Calendar(dates=[str(each) for each in days])}, "UTC")
    for name in windows:
        spans = algebra.spans(name, zone, (begin, begin + MINUTES * MINUTE))
        edges = [(edge - begin) / MINUTE for span in spans for edge in span]
        assert edges == sorted({int(edge) for edge in edges}), "spans touch, or are empty or out of order"
        minutes = {m for a, b in zip(edges[::2], edges[1::2], strict=True) for m in range(int(a), int(b))}
        assert minutes == minutes_open(name, windows, days, zone, begin)


@pytest.mark.parametrize(
    ("day", "opens", "closes", "expected"),
    [
        ("2028-03-12", "02:45", "03:45", ("09:00", "09:45")),
        ("2028-03-12", "01:00", "02:30", ("08:00", "09:30")),
        ("2028-03-12", "02:15", "02:45", ("09:00", "09:45")),
        ("2028-11-05", "01:10", "01:50", ("08:10", "08:50")),
        ("2028-11-05", "00:30", "01:30", ("06:30", "07:30")),
    ],
)
def test_autosys_places_edges_by_its_own_rules(day: str, opens: str, closes: str, expected: tuple[str, str]) -> None:
    window = Window.model_validate({"dialect": "autosys", "open": {"from": opens, "to": closes}})
    spans = Windows({}.get, {}, "America/Denver").spans(window, None, (utc(day), utc(day) + DAY))
    assert spans == [tuple(utc(f"{day} {clock}") for clock in expected)]


def test_an_opening_years_away_is_found() -> None:
    leap = Window.model_validate({"open": {"months": "feb", "month_days": 29}})
    found = next_opening(Windows({}.get, {}, "UTC"), [[Use(leap)]], utc("2028-03-01"))
    assert found == (utc("2032-02-29"), utc("2032-03-01"))


def test_nesting_has_a_limit_and_shared_parts_are_worked_out_once() -> None:
    windows = {f"w{n}": Window(include=(f"w{n - 1}",), only=(f"w{n - 1}",)) for n in range(1, 60)}
    windows["w0"] = Window.model_validate({"open": {}})
    within = utc("2028-05-08"), utc("2028-05-09")
    assert Windows(windows.get, {}, "UTC").spans("w49", None, within) == [within]
    with pytest.raises(Unusable, match="nested more than 50 deep"):
        Windows(windows.get, {}, "UTC").spans("w59", None, within)
