"""The days that an extended calendar's condition and actions give."""

from bisect import bisect_left
from calendar import monthrange
from collections.abc import Callable, Iterator, Sequence
from datetime import date, timedelta

from nightrun.model.times.calendar import Action, Calendar, CyclePeriod
from nightrun.model.times.calendar_condition import MONTHS, WEEKDAYS, Joined, Keyword, Not, Rule, parse_days

_FURTHEST_MOVE = 62
"""Days. A date with no workday that near is dropped."""
_Place = tuple[int, int]
"""Which one it is, counted from 1, and how many there are."""


def _span(first: date, last: date) -> Iterator[date]:
    return map(date.fromordinal, range(first.toordinal(), last.toordinal() + 1))


def _week(day: date, first: date, last: date) -> _Place:
    return (day - first).days // 7 + 1, (last - first).days // 7 + 1


class Extended:
    def __init__(self, calendar: Calendar, is_holiday: Callable[[date], bool], cycle: Sequence[CyclePeriod]) -> None:
        self._calendar, self._is_holiday, self._cycle = calendar, is_holiday, cycle
        self._workdays = {WEEKDAYS.index(day.upper()) for day in calendar.workdays}
        self._series: dict[tuple[str, date, date], list[date]] = {}

    def between(self, first: date, last: date) -> set[date]:
        rule, adjust = parse_days(self._calendar.condition or "").rule, timedelta(self._calendar.adjust)
        margin = timedelta(_FURTHEST_MOVE) + abs(adjust)
        chosen = (self._settled(day) for day in _span(first - margin, last + margin) if self._holds(rule, day))
        return {day + adjust for day in chosen if day and first <= day + adjust <= last}

    def _is_workday(self, day: date) -> bool:
        return day.weekday() in self._workdays and not self._is_holiday(day)

    def _settled(self, day: date) -> date | None:
        on_holiday, on_non_workday = self._calendar.on_holiday, self._calendar.on_non_workday
        if on_holiday and self._is_holiday(day):
            return self._acted_on(day, on_holiday)
        if self._is_workday(day):
            return None if "only" in (on_holiday, on_non_workday) else day
        return None if on_holiday == "only" else self._acted_on(day, on_non_workday)

    def _acted_on(self, day: date, action: Action) -> date | None:
        match action:
            case "drop":
                return None
            case "only" | "keep":
                return day
            case "next_day":
                return day + timedelta(1)
        step = timedelta(1 if action == "next_workday" else -1)
        return next(filter(self._is_workday, (day + step * count for count in range(1, _FURTHEST_MOVE + 1))), None)

    def _holds(self, rule: Rule, day: date) -> bool:
        match rule:
            case Not():
                return not self._holds(rule.operand, day)
            case Joined():
                holds = self._holds(rule.first, day)
                for both, operand in rule.rest:
                    if holds == both:
                        holds = self._holds(operand, day)
                return holds
            case Keyword():
                if (place := self._place(rule.series, day)) is None:
                    return False
                number, count = place
                return rule.position in (None, number, number - count - 1, "odd" if number % 2 else "even")

    def _place(self, series: str, day: date) -> _Place | None:
        """None if the day is not in the series."""
        if series.startswith("C"):
            return self._place_in_cycle(series, day)
        new_year, year_end = date(day.year, 1, 1), date(day.year, 12, 31)
        if series == "WEEKD":
            return (day - new_year).days % 7 + 1, 7
        if series == "WEEK":
            return _week(day, new_year, year_end)
        if series.startswith("WEKR"):
            return _week(day, new_year - timedelta((new_year.weekday() - WEEKDAYS.index(series[4:])) % 7), year_end)
        length = monthrange(day.year, day.month)[1]
        if series in ("DAILY", "MNTHD", MONTHS[day.month - 1]):
            return day.day, length
        return None if series in MONTHS else self._among(series, day, day.replace(day=1), day.replace(day=length))

    def _place_in_cycle(self, series: str, day: date) -> _Place | None:
        index = bisect_left(self._cycle, day, key=lambda period: period.last)
        if index == len(self._cycle) or day not in (period := self._cycle[index]):
            return None
        match series:
            case "CYCP":
                return index + 1, len(self._cycle)
            case "CYCL":
                return (day - period.first).days + 1, (period.last - period.first).days + 1
            case "CWEEK":
                return _week(day, period.first, period.last)
        return self._among("WORKD" if series == "CWRK" else series[1:], day, period.first, period.last)

    def _among(self, series: str, day: date, first: date, last: date) -> _Place | None:
        if not self._is_in(series, day):
            return None
        if series in WEEKDAYS:
            number = (day - first).days // 7 + 1
            return number, number + (last - day).days // 7
        if (days := self._series.get((series, first, last))) is None:
            days = self._series[series, first, last] = [
                each for each in _span(first, last) if self._is_in(series, each)
            ]
        return bisect_left(days, day) + 1, len(days)

    def _is_in(self, series: str, day: date) -> bool:
        if series == "WORKD":
            return self._is_workday(day)
        if series == "WEEKDAYS":
            return day.weekday() < 5 and not self._is_holiday(day)
        return WEEKDAYS[day.weekday()] == series
