"""The days of some calendars, worked out a year at a time and remembered."""

from collections.abc import Mapping
from datetime import date, timedelta
from functools import partial

from nightrun.calendars.extended import Extended
from nightrun.calendars.frequencies import DaysOfYear, all_days, chosen
from nightrun.calendars.public import public_holidays
from nightrun.model.times.calendar import Calendar

MAX_DEPTH = 10


def _levels(name: str, calendars: Mapping[str, Calendar]) -> list[list[str]]:
    """The calendar, those that it names, those that they name, and so on. A loop makes more than `MAX_DEPTH`."""
    levels = [[name]]
    while len(levels) <= MAX_DEPTH and (
        named := [other for each in levels[-1] if each in calendars for other in calendars[each].names]
    ):
        levels.append(list(dict.fromkeys(named)))
    return levels


def is_too_deep(name: str, calendars: Mapping[str, Calendar]) -> bool:
    return len(_levels(name, calendars)) > MAX_DEPTH


def built_on(name: str, calendars: Mapping[str, Calendar]) -> list[str]:
    """Itself and every calendar that its days depend on, defined or not."""
    names = [each for level in _levels(name, calendars) for each in level]
    return [*names, *filter(None, (calendars[each].cycle for each in names if each in calendars))]


class CalendarSet:
    """Make a new one when the calendars change. What is not `known` raises KeyError."""

    def __init__(self, calendars: Mapping[str, Calendar]) -> None:
        self.calendars = calendars
        self._years: dict[tuple[str, int], frozenset[date]] = {}

    def knows(self, name: str) -> bool:
        is_loop = is_too_deep(name, self.calendars)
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
        among: DaysOfYear = partial(self.year, calendar.based_on) if calendar.based_on else all_days
        if calendar.based_on:
            days.update(day for day in among(year) if not any(each.applies_on(day) for each in calendar.frequencies))
        days.update(*(chosen(each, year, among) for each in calendar.frequencies))
        days.difference_update(*(chosen(each, year, among) for each in calendar.except_days))
        days.difference_update(*(self.year(name, year) for name in calendar.except_calendars))
        return {day for day in days if (calendar.valid_from or day) <= day <= (calendar.valid_to or day)}
