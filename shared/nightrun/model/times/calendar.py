"""A named set of days."""

from datetime import date, datetime, time
from itertools import pairwise
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, PlainSerializer, model_validator

from nightrun.model.times.calendar_condition import parse_days
from nightrun.model.times.days import Day, Weekdays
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


class Calendar(Frozen):
    """Has every day that its dates, periods, country, market or condition gives."""

    description: Text | None = None
    dates: Annotated[
        tuple[_Row, ...],
        BeforeValidator(lambda value: value.split(",") if isinstance(value, str) else value),
        Field(max_length=MAX_DATES),
        AfterValidator(lambda rows: tuple(sorted(set(rows)))),
    ] = ()
    """A time of day counts for a schedule that has no times of its own."""
    periods: Annotated[tuple[CyclePeriod, ...], Field(max_length=1000), AfterValidator(_apart)] = ()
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
