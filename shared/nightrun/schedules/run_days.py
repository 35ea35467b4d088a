"""Which of a schedule's days its calendars leave, and where a holiday moves them."""

from collections.abc import Callable, Hashable, Iterator
from copy import copy
from datetime import date, timedelta
from itertools import tee

from nightrun.calendars.calendar_set import CalendarSet
from nightrun.model.times.schedule import Schedule, Times, WhenHoliday

YEARS_SEARCHED = 10
_FURTHEST_MOVE = 62
Since = Callable[[date], Iterator[date]]


class RunDays:
    """For one search. Lines that name the same days share the work."""

    def __init__(self, schedule: Schedule, calendar_set: CalendarSet) -> None:
        self._schedule, self._calendar_set = schedule, calendar_set
        self._calendars = schedule.calendars
        self._found: dict[Hashable, Iterator[date]] = {}

    def of(self, key: Hashable, since: Since, first: date, times: Times | None = None) -> Iterator[date]:
        """In order, from `first`. `key` stands for the days that `since` gives."""
        if not self._calendars:
            return since(first)
        when_holiday = (times and times.when_holiday) or self._schedule.when_holiday
        calendar = (times and times.calendar) or self._schedule.calendar
        key = key, first, when_holiday, calendar
        if key not in self._found:
            self._found[key] = tee(self._settled(since, first, when_holiday, calendar), 1)[0]
        return copy(self._found[key])

    def _settled(self, since: Since, first: date, when_holiday: WhenHoliday, calendar: str | None) -> Iterator[date]:
        # What an undefined calendar would exclude is not known, so no day is safe.
        if not all(map(self._calendar_set.knows, self._calendars)):
            return
        wanted = first
        earliest = first - timedelta(_FURTHEST_MOVE if when_holiday == "next" else 0)
        for day in self._on_calendar(calendar, since, earliest):
            if (moved := self._moved(day, when_holiday)) and moved >= wanted:
                yield moved
                wanted = moved + timedelta(1)

    def _on_calendar(self, calendar: str | None, since: Since, first: date) -> Iterator[date]:
        days = since(first)
        day = next(days, None)
        last_year = (day or first).year + YEARS_SEARCHED
        while day and day.year <= last_year:
            if calendar is None or self._calendar_set.has(calendar, day):
                yield day
            elif not self._calendar_set.year(calendar, day.year):
                days = since(date(day.year + 1, 1, 1))
            day = next(days, None)

    def _moved(self, day: date, when_holiday: WhenHoliday) -> date | None:
        if when_holiday == "ignore":
            return day
        step = timedelta(1 if when_holiday == "next" else -1)
        for _ in range(1 if when_holiday == "suppress" else _FURTHEST_MOVE + 1):
            if not any(self._calendar_set.has(name, day) for name in self._schedule.exclude):
                return day
            day += step
        return None
