"""A choice of days."""

import re
from calendar import monthrange
from collections.abc import Callable, Iterator
from datetime import date, timedelta
from typing import Annotated

from pydantic import BeforeValidator, Field

from nightrun.model.values import Frozen

_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_MONTHS = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
_ORDINALS = {"first": 1, "second": 2, "third": 3, "fourth": 4, "fifth": 5, "last": -1}
_YEARS_SEARCHED = 41
"""The rarest choice, a fifth Monday in February or the like, can be 40 years away."""


def _items(value: object) -> list[str]:
    items = value if isinstance(value, list | tuple) else [value]
    return [part.strip().lower() for item in items for part in str(item).split(",")]


def _index(word: str, names: tuple[str, ...]) -> int:
    if word.isascii() and word.isdigit() and len(word) < 3:
        number = int(word) or (7 if names is _WEEKDAYS else 0)
        if 1 <= number <= len(names):
            return number - 1
    found = [index for index, name in enumerate(names) if len(word) > 1 and name.startswith(word)]
    if len(found) != 1:
        raise ValueError(f"{word!r} is none of {', '.join(name[:3] for name in names)}")
    return found[0]


def _among(names: tuple[str, ...]) -> Callable[[object], tuple[str, ...]]:
    """Names or numbers, and ranges of them, which may wrap round: `fri-mon`."""

    def parse(value: object) -> tuple[str, ...]:
        chosen = set()
        for item in _items(value):
            for word in re.sub(r" ?- ?", "-", " ".join(item.split())).split(" "):
                low, dash, high = word.partition("-")
                first, last = _index(low, names), _index(high if dash else low, names)
                count = len(names) if word == "0-7" else (last - first) % len(names) + 1
                chosen |= {(first + step) % len(names) for step in range(count)}
        return tuple(names[index][:3] for index in sorted(chosen))

    return parse


def _month_days(value: object) -> tuple[int, ...]:
    chosen: set[int] = set()
    for item in _items(value):
        found = re.fullmatch(r"(-?[0-9]{1,2})(?: ?- ?([0-9]{1,2}))?", "-1" if item == "last" else item)
        days = range(int(found[1]), int(found[2] or found[1]) + 1) if found else range(0)
        if not days or 0 in days or days[0] < -31 or days[-1] > 31:
            raise ValueError(f"{item!r} is not a day of the month: 1 to 31, or from the end -1 (last) to -31")
        chosen.update(days)
    return tuple(sorted(chosen))


def _nth_weekdays(value: object) -> tuple[str, ...]:
    chosen = set()
    for item in _items(value):
        which, _, day = item.partition(" ")
        found = re.fullmatch(r"(-?[1-5])(?:st|nd|rd|th)?", str(_ORDINALS.get(which, which)))
        if not found or not day:
            raise ValueError(f"{item!r} is not a weekday of the month such as '2nd tue', 'last fri' or '-2 fri'")
        chosen.add(f"{found[1]} {_WEEKDAYS[_index(day.strip(), _WEEKDAYS)][:3]}")
    return tuple(sorted(chosen))


def in_range(year: int) -> None:
    if not 1970 <= year <= 2999:
        raise ValueError("a year is from 1970 to 2999")


def _day(value: object) -> date:
    try:
        day = date.fromisoformat(str(value))
    except ValueError:
        raise ValueError(f"{value!r} is not a date such as 2030-12-31") from None
    in_range(day.year)
    return day


def _dates(value: object) -> tuple[date, ...]:
    return tuple(sorted(set(map(_day, _items(value)))))


Day = Annotated[date, BeforeValidator(_day)]
Weekdays = Annotated[tuple[str, ...], BeforeValidator(_among(_WEEKDAYS))]


class Days(Frozen):
    """A day is chosen if it is in one of `months` and any other key names it. What is left out limits nothing."""

    days: Weekdays = ()
    month_days: Annotated[tuple[int, ...], BeforeValidator(_month_days)] = ()
    """-1 is the last."""
    nth_weekdays: Annotated[tuple[str, ...], BeforeValidator(_nth_weekdays)] = ()
    """`2 tue`, or from the end `-1 fri`."""
    dates: Annotated[tuple[date, ...], BeforeValidator(_dates), Field(max_length=10_000)] = ()
    months: Annotated[tuple[str, ...], BeforeValidator(_among(_MONTHS))] = ()

    def includes(self, day: date, place: tuple[int, int] | None = None) -> bool:
        """`place` is the day's number from each end of its month, where not every day counts."""
        if not self._has_month(day.month):
            return False
        if not (self._recurs or self.dates):
            return True
        weekday, from_end = _WEEKDAYS[day.weekday()][:3], day.day - monthrange(day.year, day.month)[1] - 1
        return (
            weekday in self.days
            or any(number in self.month_days for number in place or (day.day, from_end))
            or f"{(day.day + 6) // 7} {weekday}" in self.nth_weekdays
            or f"{from_end // 7} {weekday}" in self.nth_weekdays
            or day in self.dates
        )

    def since(self, first: date) -> Iterator[date]:
        """The chosen days in order. It ends, also where none is ever chosen."""
        day = first
        if self._recurs or not self.dates:
            while day.year <= first.year + _YEARS_SEARCHED:
                if self.includes(day):
                    yield day
                left = monthrange(day.year, day.month)[1] - day.day
                day += timedelta(days=1 if self._has_month(day.month) else left + 1)
        yield from (listed for listed in self.dates if listed >= day and self._has_month(listed.month))

    @property
    def _recurs(self) -> bool:
        return bool(self.days or self.month_days or self.nth_weekdays)

    def _has_month(self, month: int) -> bool:
        return not self.months or _MONTHS[month - 1][:3] in self.months
