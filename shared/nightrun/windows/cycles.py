"""Puts the passes of a cycle, and the periods that an order waits for, on the time line."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date, datetime, time
from itertools import count
from typing import NamedTuple
from zoneinfo import ZoneInfo

from nightrun.clock import instant, wall_time
from nightrun.model.times.cycle import Cycle, Repeat
from nightrun.model.times.schedule import DAY
from nightrun.model.times.window import Period, Window
from nightrun.windows.periods import of_periods
from nightrun.windows.spans import Span

YEARS_AHEAD = 5
_STRIDE = 31 * DAY
_EPOCH = datetime.combine(date(1970, 1, 1), time())


@dataclass(slots=True)
class Passes:
    """Those that an order has begun."""

    latest: datetime | None = None
    """When it was due."""
    by_period: dict[str, int] = field(default_factory=dict)


class Pass(NamedTuple):
    at: datetime
    """It is in the past for one that is late."""
    period: str


def next_opening(periods: tuple[Period, ...], zone: ZoneInfo, now: datetime) -> datetime | None:
    """It is `now` if one of them is open."""
    window = Window(open=periods)
    for start in (now + n * _STRIDE for n in range(12 * YEARS_AHEAD)):
        spans = of_periods(window, zone, (start, start + _STRIDE))
        if openings := [max(opening, now) for opening, closing in spans if closing > max(opening, now)]:
            return min(openings)
    return None


def next_pass(cycle: Cycle, zone: ZoneInfo, day: date, made: Passes, ended_at: datetime, now: datetime) -> Pass | None:
    """`ended_at` is the end of the latest pass. Of the passes that were missed in a period, only the last is made."""
    midnight = datetime.combine(day, time())
    first, last = instant(midnight + cycle.day_starts, zone), instant(midnight + cycle.day_starts + DAY, zone)
    found = []
    for number, repeat in enumerate(cycle.repeat):
        for opening, closing in of_periods(Window(open=repeat.during), zone, (first, last)):
            period, span = f"{number} {opening:%Y-%m-%dT%H:%M:%S}", (max(opening, first), min(closing, last))
            so_far = made.by_period.get(period, 0)
            is_spent = repeat.limit is not None and so_far >= repeat.limit
            if now >= span[1] or is_spent or (cycle.one_period and made.by_period and not so_far):
                continue
            if repeat.pause is not None:
                at = max(now, span[0], ended_at + repeat.pause if so_far else now)
            else:
                at = _latest_or_next(_times(repeat, zone, span, now), span[0], made.latest, now)
            found += [Pass(at, period)] * (at < span[1])
    return min(found, default=None)


def latest_period(cycle: Cycle, made: Passes) -> tuple[str, Repeat | None]:
    """Of those in which passes were made, with its rule, unless that has been removed since."""
    period = max(made.by_period, key=lambda each: each.partition(" ")[2])
    number = int(period.partition(" ")[0])
    return period, cycle.repeat[number] if number < len(cycle.repeat) else None


def has_passes(cycle: Cycle, zone: ZoneInfo, day: date) -> bool:
    """For an order that comes in time."""
    midnight = instant(datetime.combine(day, time()), zone)
    return next_pass(cycle, zone, day, Passes(), midnight, midnight) is not None


def _times(repeat: Repeat, zone: ZoneInfo, span: Span, now: datetime) -> Iterator[datetime]:
    """In order and without end, from some time before `now`."""
    assert repeat.every
    every, since = repeat.every, max(now, span[0])
    if not repeat.offsets:
        return (span[0] + n * every for n in count((since - span[0]) // every))
    rounds, offsets = count((wall_time(since, zone) - _EPOCH) // every - 1), sorted(repeat.offsets)
    return (instant(_EPOCH + n * every + offset, zone) for n in rounds for offset in offsets)


def _latest_or_next(times: Iterator[datetime], opening: datetime, after: datetime | None, now: datetime) -> datetime:
    possible = (at for at in times if at >= opening and (after is None or at > after))
    chosen = next(possible)
    while chosen <= now and (following := next(possible)) <= now:
        chosen = following
    return chosen
