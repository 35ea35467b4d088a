"""How long a job's next try will take, judged by its past successes.

The work is done on logarithms, where "three times as long" is one offset, whatever the job's size has grown to.
"""

from calendar import FRIDAY, monthrange
from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import date, timedelta
from enum import Enum, auto
from functools import lru_cache
from itertools import pairwise
from math import expm1, log, log1p, sqrt
from statistics import median, median_high, median_low
from typing import NamedTuple

from nightrun.model.job import Job

UNKNOWN = timedelta(minutes=1)
"""What a job is taken to last when nothing is known of it."""
_MARGIN = 0.25
"""What pessimism adds while little is known of a job's spread."""
_FEW = 5
_RECENT = 9
"""The usual duration is the median of this many of the latest tries."""
_LEAST_DIFFERENCE = log(1.2)
_STANDARD_ERRORS = 4.5
_DEVIATION_PER_MAD = 1.4826


class Estimate(NamedTuple):
    usual: timedelta
    pessimistic: timedelta
    """About one try in ten takes longer."""


class MonthEnd(Enum):
    """When a month ends on a weekend, some jobs do its work on the Friday, and others on its last day."""

    PLAIN = auto()
    FRIDAY = auto()
    WEEKEND = auto()


class History(NamedTuple):
    ordinary: Estimate
    weekdays: tuple[Estimate, ...] = ()
    """From Monday, if any differs."""
    month_end: Estimate | None = None
    month_ends: tuple[MonthEnd, ...] = ()
    """The days that take `month_end`."""


def estimate(job: Job, history: History | None, day: date | None) -> Estimate:
    if history is None:
        return _guess(job.expected_duration or UNKNOWN)
    if day is None:
        return history.ordinary
    if history.month_end and month_end_of(day) in history.month_ends:
        return history.month_end
    return history.weekdays[day.weekday()] if history.weekdays else history.ordinary


@lru_cache(maxsize=4096)
def _guess(usual: timedelta) -> Estimate:
    return Estimate(usual, usual * (1 + _MARGIN))


@lru_cache(maxsize=4096)
def month_end_of(day: date) -> MonthEnd | None:
    days_left = monthrange(day.year, day.month)[1] - day.day
    if days_left == 0:
        return MonthEnd.PLAIN if day.weekday() <= FRIDAY else MonthEnd.WEEKEND
    return MonthEnd.FRIDAY if days_left <= 2 and day.weekday() == FRIDAY else None


def history_of(samples: Iterable[tuple[date | None, float]]) -> History:
    """From the business date and the seconds of each successful try, the oldest first. There is at least one."""
    tries = [(day, log1p(seconds)) for day, seconds in samples]
    ends = [(day, size) for day, size in tries if day and month_end_of(day)]
    ordinary = [(day, size) for day, size in tries if not (day and month_end_of(day))]
    if len(ordinary) < max(len(ends), 1):  # It runs at few other times, so month ends are what is ordinary for it.
        ordinary, ends = tries, []
    offsets = _weekday_offsets(ordinary)
    sizes = [size - offsets[day.weekday()] if day else size for day, size in ordinary]
    residuals = _without_trend(sizes)
    level = median(sizes[-_RECENT:])
    margin = max(sorted(residuals)[len(sizes) * 9 // 10], log1p(_MARGIN * min(1, _FEW / len(sizes))))

    def at(offset: float) -> Estimate:
        return Estimate(_duration(level + offset), _duration(level + offset + margin))

    history = History(at(0), tuple(map(at, offsets)) if any(offsets) else ())
    excess = _excess(ends, [day for day, _ in ordinary], sizes)
    noise = _DEVIATION_PER_MAD * median(map(abs, residuals))
    offset, kinds = _month_end_offset(excess, offsets, noise)
    return history._replace(month_end=at(offset), month_ends=kinds) if kinds else history


def _duration(size: float) -> timedelta:
    return timedelta(seconds=round(max(expm1(size), 0), 3))


def _without_trend(sizes: Sequence[float]) -> list[float]:
    """How far each lies from the median of those around it."""
    parts = max(len(sizes) // 14, 1)
    residuals: list[float] = []
    for number in range(parts):
        part = sizes[len(sizes) * number // parts : len(sizes) * (number + 1) // parts]
        middle = median(part)
        residuals += [size - middle for size in part]
    return residuals


def _by_day(tries: Iterable[tuple[date | None, float]]) -> dict[date, float]:
    """Many tries on one slow day are one piece of evidence."""
    days: defaultdict[date, list[float]] = defaultdict(list)
    for day, size in tries:
        if day:
            days[day].append(size)
    return {day: sizes[0] if len(sizes) == 1 else median(sizes) for day, sizes in days.items()}


def _stands_out(differences: Sequence[float], noise: float) -> bool:
    """Most of them lie on one side, further than chance would put them, and far enough to matter."""
    enough = max(_LEAST_DIFFERENCE, _STANDARD_ERRORS * noise / sqrt(len(differences)))
    return median_low(differences) > enough or median_high(differences) < -enough


def _weekday_offsets(tries: Sequence[tuple[date | None, float]]) -> list[float]:
    days = _by_day(tries)
    groups: defaultdict[int, list[float]] = defaultdict(list)
    for day, size in days.items():
        groups[day.weekday()].append(size)
    middles = {weekday: median(sizes) for weekday, sizes in groups.items() if len(sizes) >= 3}
    offsets = [0.0] * 7
    if len(middles) < 2 or max(middles.values()) - min(middles.values()) < _LEAST_DIFFERENCE:
        return offsets
    # Growth would pass for noise, so each day is measured against its own weeks.
    typical = median_low(middles.values())
    apart = {weekday: middle - typical for weekday, middle in middles.items()}
    groups.clear()
    levelled = _without_trend([size - apart.get(day.weekday(), 0) for day, size in days.items()])
    for day, residual in zip(days, levelled, strict=True):
        groups[day.weekday()].append(residual + apart.get(day.weekday(), 0))
    steps = [abs(a - b) for sizes in groups.values() for a, b in pairwise(sizes)]
    # A median wanders a quarter more than a mean, and a step between two days has the noise of both.
    noise = 1.25 * _DEVIATION_PER_MAD * median(steps) / sqrt(2)
    for weekday in middles:
        if _stands_out(groups[weekday], noise):
            offsets[weekday] = median(groups[weekday])
    return offsets


def _excess(
    ends: Sequence[tuple[date | None, float]], days: Sequence[date | None], sizes: Sequence[float]
) -> dict[date, float]:
    """How far each month end lies from the ordinary tries around it."""
    excess = {}
    for end, size in _by_day(ends).items():
        place = next((number for number, day in enumerate(days) if day and day > end), len(days))
        excess[end] = size - median(sizes[max(place - _RECENT, 0) : place + _RECENT])
    return excess


def _month_end_offset(
    excess: dict[date, float], weekdays: Sequence[float], noise: float
) -> tuple[float, tuple[MonthEnd, ...]]:
    """A kind of month end that the job has not yet met counts as one, which errs towards an early warning."""
    for spared in (None, MonthEnd.FRIDAY, MonthEnd.WEEKEND):
        days = [day for day in excess if month_end_of(day) is not spared]
        if len(days) >= 2 and _stands_out([excess[day] - weekdays[day.weekday()] for day in days], noise):
            offset = median(excess[day] for day in days)
            break
    else:
        return 0, ()

    def is_like_the_rest(kind: MonthEnd) -> bool:
        seen = [day for day in excess if month_end_of(day) is kind]
        return sum(abs(excess[day] - offset) - abs(excess[day] - weekdays[day.weekday()]) for day in seen) <= 0

    return offset, tuple(kind for kind in MonthEnd if kind is MonthEnd.PLAIN or is_like_the_rest(kind))
