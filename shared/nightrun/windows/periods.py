"""Puts a window's periods and a calendar's days on the time line."""

from collections.abc import Iterator
from datetime import UTC, date, datetime, time
from zoneinfo import ZoneInfo

from nightrun.clock import instant, instants, wall_time
from nightrun.model.times.schedule import DAY
from nightrun.model.times.window import Period, Window
from nightrun.windows.spans import Span, union


def days_around(within: Span, zone: ZoneInfo) -> tuple[date, date]:
    """The first and last day on which something may open that reaches into the span."""
    return wall_time(within[0], zone).date() - 2 * DAY, wall_time(within[1], zone).date() + DAY


def of_day(day: date, zone: ZoneInfo) -> Span:
    midnight = datetime.combine(day, time())
    return instant(midnight, zone), instant(midnight + DAY, zone)


def of_periods(window: Window, zone: ZoneInfo, within: Span) -> Iterator[Span]:
    first, last = days_around(within, zone)
    days = range(-max(map(_days_before, window.open), default=0), (last - first).days + 1)
    midnights = [datetime.combine(first + n * DAY, time()) for n in days]
    for period in window.open:
        closes = period.opens + period.length
        for midnight in midnights[-days.start - _days_before(period) :]:
            if period.includes(midnight.date()):
                opening, closing = midnight + period.opens, midnight + closes
                if window.dialect == "autosys":
                    yield _as_autosys(opening, closing, zone)
                else:
                    yield instant(opening, zone), instant(closing, zone)


def closing_if_open(window: Window, zone: ZoneInfo, now: datetime) -> datetime | None:
    """Of the periods that are open now, with those that follow without a gap. None if there is none in sight."""
    horizon = now + 400 * DAY
    spans = union(of_periods(window, zone, (now, horizon)))
    return next((closing for opening, closing in spans if opening <= now < closing < horizon), None)


def _days_before(period: Period) -> int:
    """By how many more than `days_around` allows for it may have opened earlier."""
    return period.lasts.days if period.lasts else 0


def _as_autosys(opens: datetime, closes: datetime, zone: ZoneInfo) -> Span:
    opening = instant(opens, zone, "second")
    by_the_old_offset = closes.replace(tzinfo=zone).astimezone(UTC)
    return opening, next((each for each in instants(closes, zone) if each > opening), by_the_old_offset)
