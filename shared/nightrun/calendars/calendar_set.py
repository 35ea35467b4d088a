"""The days of some calendars, worked out a year at a time and remembered."""

from collections.abc import Mapping
from datetime import date, timedelta

from nightrun.calendars.extended import Extended
from nightrun.calendars.public import public_holidays
from nightrun.model.times.calendar import Calendar

MAX_DEPTH = 10


def lineage(name: str, calendars: Mapping[str, Calendar]) -> list[str]:
    """The calendar, its holiday calendar, that one's, and so on. A loop makes it longer than `MAX_DEPTH`."""
    names = [name]
    while len(names) <= MAX_DEPTH and (calendar := calendars.get(names[-1])) and calendar.holidays:
        names.append(calendar.holidays)
    return names


def built_on(name: str, calendars: Mapping[str, Calendar]) -> list[str]:
    """Itself and every calendar that its days depend on, defined or not."""
    names = lineage(name, calendars)
    return [*names, *filter(None, (calendars[each].cycle for each in names if each in calendars))]


class CalendarSet:
    """Make a new one when the calendars change. What is not `known` raises KeyError."""

    def __init__(self, calendars: Mapping[str, Calendar]) -> None:
        self.calendars = calendars
        self._years: dict[tuple[str, int], frozenset[date]] = {}

    def knows(self, name: str) -> bool:
        is_loop = len(lineage(name, self.calendars)) > MAX_DEPTH
        return not is_loop and all(each in self.calendars for each in built_on(name, self.calendars))

    def has(self, name: str, day: date) -> bool:
        return day in self.year(name, day.year)

    def between(self, name: str, first: date, last: date) -> set[date]:
        years = range(first.year, last.year + 1)
        return {day for year in years for day in self.year(name, year) if first <= day <= last}

    def year(self, name: str, year: int) -> frozenset[date]:
        if (name, year) not in self._years:
            if not self.knows(name):
                raise KeyError(name)
            self._years[name, year] = frozenset(self._work_out(self.calendars[name], year))
        return self._years[name, year]

    def _work_out(self, calendar: Calendar, year: int) -> set[date]:
        first, last = date(year, 1, 1), date(year, 12, 31)
        days = {row.date() for row in calendar.dates if row.year == year}
        days |= public_holidays(calendar, year)
        for period in calendar.periods:
            begin = max(period.first, first)
            days.update(begin + timedelta(step) for step in range((min(period.last, last) - begin).days + 1))
        if calendar.condition:
            holidays = calendar.holidays
            periods = self.calendars[calendar.cycle].periods if calendar.cycle else ()
            extended = Extended(calendar, lambda day: holidays is not None and self.has(holidays, day), periods)
            days |= extended.between(first, last)
        return days
