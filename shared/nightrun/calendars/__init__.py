"""Works out which days a calendar has."""

from collections.abc import Mapping
from datetime import date

from nightrun.calendars.calendar_set import CalendarSet
from nightrun.model.times.calendar import Calendar


def days_of(name: str, calendars: Mapping[str, Calendar], first: date, last: date) -> set[date]:
    """Includes both ends. Raises KeyError unless the calendar, and all that it builds on, is defined."""
    return CalendarSet(calendars).between(name, first, last)
