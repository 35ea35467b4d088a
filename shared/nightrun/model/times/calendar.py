"""A named set of days."""

from datetime import date, datetime, time
from itertools import pairwise
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, PlainSerializer, model_validator

from nightrun.model.times.calendar_condition import parse_days
from nightrun.model.times.days import Day, Days, Weekdays
from nightrun.model.times.schedule import parse_wall_time
from nightrun.model.values import Frozen, Name, Text

MAX_DATES = 50_000
Action = Literal["drop", "only", "keep", "next_day", "next_workday", "previous_workday"]
_RULE_KEYS = ("workdays", "holidays", "cycle", "on_holiday", "on_non_workday", "adjust")


def _row(value: object) -> datetime:
    try:
        return parse_wall_time(value)
    except ValueError:
        raise ValueError(f"{value!r} is not a date from 1970 to 2999 such as 2030-12-31, or 2030-12-31 18:00") from None


def _condition(text: str) -> str:
    parse_days(text)
    return text


_Row = Annotated[
    datetime,
    BeforeValidator(_row),
    PlainSerializer(lambda row: str(row if row.time() != time() else row.date()), when_used="json"),
]
_Code = Annotated[str, Field(min_length=1, max_length=60)]


class CyclePeriod(Frozen):
    """Includes both ends."""

    model_config = ConfigDict(serialize_by_alias=True, validate_by_name=True)

    first: Day = Field(alias="from")
    last: Day = Field(alias="to")

    @model_validator(mode="after")
    def _runs_forwards(self) -> Self:
        if self.last < self.first:
            raise ValueError(f"it ends on {self.last}, before it begins on {self.first}")
        return self

    def __contains__(self, day: date) -> bool:
        return self.first <= day <= self.last


def _apart(periods: tuple[CyclePeriod, ...]) -> tuple[CyclePeriod, ...]:
    ordered = sorted(periods, key=lambda period: period.first)
    for one, following in pairwise(ordered):
        if following.first <= one.last:
            raise ValueError(f"the periods from {one.first} and from {following.first} overlap")
    return tuple(ordered)


class Frequency(Days):
    """Some days, from `from` to `to`, both included."""

    model_config = ConfigDict(serialize_by_alias=True, validate_by_name=True)

    first: Day | None = Field(default=None, alias="from")
    last: Day | None = Field(default=None, alias="to")
    every: Annotated[int, Field(ge=1, le=10_000)] | None = None
    """Only each so many `unit`, counted from `from`."""
    unit: Literal["day", "week", "month", "year"] = "day"

    @model_validator(mode="after")
    def _counts_from_a_day(self) -> Self:
        if self.every and not self.first:
            raise ValueError("every needs from, the day from which it counts")
        return self

    def applies_on(self, day: date) -> bool:
        return (self.first or day) <= day <= (self.last or day)


_Frequencies = Annotated[tuple[Frequency, ...], Field(max_length=1000)]


class Calendar(Frozen):
    """Has every day that its dates, periods, frequencies, country, market or condition gives, but for exceptions."""

    description: Text | None = None
    dates: Annotated[
        tuple[_Row, ...],
        BeforeValidator(lambda value: value.split(",") if isinstance(value, str) else value),
        Field(max_length=MAX_DATES),
        AfterValidator(lambda rows: tuple(sorted(set(rows)))),
    ] = ()
    """A time of day counts for a schedule that has no times of its own."""
    periods: Annotated[tuple[CyclePeriod, ...], Field(max_length=1000), AfterValidator(_apart)] = ()
    frequencies: _Frequencies = ()
    based_on: Name | None = None
    """It has this calendar's days. Where its own frequencies apply, they choose among those, and count only those."""
    except_days: _Frequencies = ()
    except_calendars: Annotated[tuple[Name, ...], Field(max_length=100)] = ()
    valid_from: Day | None = None
    valid_to: Day | None = None
    """The last day that it can have."""
    country: _Code | None = None
    subdivision: _Code | None = None
    market: _Code | None = None

    condition: Annotated[str, Field(max_length=10_000), AfterValidator(_condition)] | None = None
    """In the keywords of AutoSys's extended calendars. The keys below go with it."""
    workdays: Annotated[Weekdays, Field(min_length=1)] = ("mon", "tue", "wed", "thu", "fri")
    holidays: Name | None = None
    cycle: Name | None = None
    """A calendar with `periods`."""
    on_holiday: Action | None = None
    """Without it, a holiday is like any other non-workday."""
    on_non_workday: Action = "drop"
    adjust: int = Field(default=0, ge=-9, le=9)

    @model_validator(mode="after")
    def _keys_go_together(self) -> Self:
        if self.subdivision and not self.country:
            raise ValueError("subdivision needs a country")
        if self.condition is None:
            for key in _RULE_KEYS:
                if getattr(self, key) != Calendar.model_fields[key].default:
                    raise ValueError(f"{key} needs a condition, such as DAILY")
        elif parse_days(self.condition).needs_cycle and not self.cycle:
            raise ValueError("its condition counts in a cycle, but it names none")
        return self

    @property
    def names(self) -> tuple[str, ...]:
        """The calendars whose days it needs."""
        return (*filter(None, (self.holidays, self.based_on)), *self.except_calendars)
