"""The days that a calendar's frequencies choose, among all days or among those of another calendar."""

from calendar import monthrange
from collections.abc import Callable, Iterable, Iterator
from datetime import date, timedelta
from itertools import groupby, islice

from nightrun.model.times.calendar import Frequency

DaysOfYear = Callable[[int], Iterable[date]]


def all_days(year: int) -> Iterator[date]:
    first = date(year, 1, 1)
    return (first + timedelta(step) for step in range((date(year, 12, 31) - first).days + 1))


def chosen(frequency: Frequency, year: int, among: DaysOfYear) -> set[date]:
    days = _repeated(frequency, year, among) if frequency.every else _named(frequency, sorted(among(year)))
    return {day for day in days if day.year == year and frequency.applies_on(day)}


def _named(frequency: Frequency, days: list[date]) -> Iterator[date]:
    for _, same_month in groupby(days, key=lambda day: day.month):
        month = list(same_month)
        yield from (day for at, day in enumerate(month) if frequency.includes(day, (at + 1, at - len(month))))


def _repeated(frequency: Frequency, year: int, among: DaysOfYear) -> Iterator[date]:
    """A week, month or year whose own day is not among them gets the next that is."""
    first, every = frequency.first, frequency.every
    assert first
    assert every
    years = range(first.year if frequency.unit == "day" else max(first.year, year - 1), year + 1)
    days = (day for each in years for day in sorted(among(each)) if day >= first)
    if frequency.unit == "day":
        return filter(frequency.includes, islice(days, 0, None, every))
    firsts: dict[int, date] = {}
    for day in days:
        if frequency.unit == "week":
            firsts.setdefault((day - first).days // 7, day)
        elif day.day >= min(first.day, monthrange(day.year, day.month)[1]):
            firsts.setdefault(12 * (day.year - first.year) + day.month - first.month, day)
    step = every * (12 if frequency.unit == "year" else 1)
    return filter(frequency.includes, (day for number, day in firsts.items() if number % step == 0))
