"""Which schedule is in force when, and its first start in those terms."""

from collections.abc import Callable, Sequence
from datetime import UTC, datetime, time, timedelta
from typing import NamedTuple
from zoneinfo import ZoneInfo

from nightrun.calendars.calendar_set import CalendarSet
from nightrun.clock import instant, wall_time
from nightrun.model.times.schedule import DAY, Schedule
from nightrun.schedules.starts import next_after_pause, next_start

TICK = timedelta(microseconds=1)
_SKIPS_SEARCHED = 400
_ALWAYS, _NEVER = datetime.min.replace(tzinfo=UTC), datetime.max.replace(tzinfo=UTC)


class Term(NamedTuple):
    schedule: Schedule
    zone: str
    calendar_set: CalendarSet
    begin: datetime = _ALWAYS
    end: datetime = _NEVER


def terms_in(own: Schedule, shared: Sequence[Schedule], default_zone: str, calendar_set: CalendarSet) -> list[Term]:
    """In order, and with no overlap: of two substitutes, the one that began first stays to its end.

    `shared` is the schedule that `own` uses, if that is defined, and then its substitutes.
    """
    zone = own.zone or default_zone
    if own.use is None:
        return [Term(own, zone, calendar_set)]
    if not shared:
        return []
    usual, *others = (_used_by(own, each) for each in shared)
    zone = usual.zone or zone
    substitutes = [_term(other, zone, calendar_set) for other in others]
    terms, since = [], _ALWAYS
    for term in sorted(substitutes, key=lambda term: term.begin):
        terms += [Term(usual, zone, calendar_set, since, term.begin), term._replace(begin=max(since, term.begin))]
        since = max(since, term.end)
    return [term for term in (*terms, Term(usual, zone, calendar_set, since)) if term.begin < term.end]


def _used_by(own: Schedule, shared: Schedule) -> Schedule:
    """A user adds its exclusions, and may replace the calendar and what a holiday does."""
    limits = {
        "calendar": own.calendar or shared.calendar,
        "exclude": (*shared.exclude, *own.exclude),
        "when_holiday": shared.when_holiday if own.when_holiday == "suppress" else own.when_holiday,
    }
    return shared.model_copy(update=limits)


def _term(substitute: Schedule, default_zone: str, calendar_set: CalendarSet) -> Term:
    zone = substitute.zone or default_zone
    begin, end = (wall and instant(wall, ZoneInfo(zone)) for wall in (substitute.valid_from, substitute.valid_to))
    return Term(substitute, zone, calendar_set, begin or _ALWAYS, end or _NEVER)


def first_in(
    terms: list[Term], after: datetime, search: Callable[[Schedule, str, datetime, CalendarSet], datetime | None]
) -> datetime | None:
    for term in terms:
        if term.end > after:
            start = search(
                term.schedule, term.zone, term.begin - TICK if term.begin > after else after, term.calendar_set
            )
            if start and start < term.end:
                return start
    return None


def first_opening(schedule: Schedule, zone: str, after: datetime, calendar_set: CalendarSet) -> datetime | None:
    return next_after_pause(schedule, zone, after, calendar_set, fresh=True)


def first_from(terms: list[Term], moment: datetime) -> datetime | None:
    """The first start of any kind at or after a moment."""
    starts = (first_in(terms, moment - TICK, search) for search in (next_start, first_opening))
    return min(filter(None, starts), default=None)


def first_kept(
    terms: list[Term], start: datetime | None, skipped_until: Callable[[datetime], datetime | None]
) -> datetime | None:
    """This start or, if it is skipped, the first after it that is not."""
    for _ in range(_SKIPS_SEARCHED):
        if start is None or (later := skipped_until(start)) is None:
            return start
        start = first_from(terms, later)
    return None


def excluded_until(calendar_set: CalendarSet, calendar: str, zone: ZoneInfo, start: datetime) -> datetime | None:
    """The end of the start's day, if the calendar has that."""
    day = wall_time(start, zone).date()
    return instant(datetime.combine(day + DAY, time()), zone) if calendar_set.has(calendar, day) else None
