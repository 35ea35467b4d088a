"""When calendars run out."""

from collections.abc import Mapping
from datetime import date, timedelta

from nightrun.calendars.calendar_set import built_on
from nightrun.calendars.public import last_year_known
from nightrun.model.times.calendar import Calendar

NOTICE = timedelta(days=60)


def own_end(calendar: Calendar) -> date | None:
    """The last day that it lists. None if it needs no list, and `date.min` if its list is empty."""
    if year := last_year_known(calendar):
        return date(year, 12, 31)
    if calendar.frequencies or calendar.based_on:
        return calendar.valid_to
    ends = [*(row.date() for row in calendar.dates[-1:]), *(period.last for period in calendar.periods[-1:])]
    return max(ends, default=None if calendar.condition else date.min)


def end_of(name: str, calendars: Mapping[str, Calendar]) -> date | None:
    """Of the calendar or of one that it builds on, whichever comes first."""
    ends = (own_end(calendars[each]) for each in built_on(name, calendars) if each in calendars)
    return min(filter(None, ends), default=None)


def notice_of(calendar: Calendar, today: date) -> str | None:
    if (end := own_end(calendar)) is None or end > today + NOTICE:
        return None
    if end == date.min:
        return "has no dates: it starts nothing and excludes nothing"
    return f"{'ran' if end < today else 'runs'} out on {end}: add dates, or none after it will start or exclude a job"
