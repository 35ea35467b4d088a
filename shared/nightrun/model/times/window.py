"""When runs may start."""

from datetime import timedelta
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, model_validator

from nightrun.model.times.days import Days
from nightrun.model.times.schedule import DAY, TimeOfDay
from nightrun.model.values import Frozen, Limit, Name, Text, Zone

MAX_WINDOW_DEPTH = 50

_KEYWORDS_AS_KEYS = ConfigDict(serialize_by_alias=True, validate_by_name=True)
_ONE_OR_MORE = BeforeValidator(lambda value: (value,) if isinstance(value, str | dict) else value)


def without_partition(name: str) -> str:
    return name.removeprefix("GLOBAL.")


WindowName = Annotated[Name, AfterValidator(without_partition)]


class Period(Days):
    """Includes its opening and excludes its closing. The days are those on which it opens."""

    model_config = _KEYWORDS_AS_KEYS

    opens: TimeOfDay = Field(default=timedelta(0), alias="from")
    closes: TimeOfDay = Field(default=DAY, alias="to")
    """One that is not after the opening is on the next day."""
    lasts: Annotated[Limit, Field(le=366 * DAY)] | None = None
    """In place of `to`, for one of more than a day. It is measured on the clock's face."""

    @model_validator(mode="after")
    def _has_one_end(self) -> Self:
        if self.lasts and self.closes != DAY:
            raise ValueError("a period has to or lasts, not both")
        return self

    @property
    def length(self) -> timedelta:
        return self.lasts or (self.closes if self.closes > self.opens else self.closes + DAY) - self.opens


class Window(Frozen):
    """Open in any period and whenever something in `include` is, but only during all of `only` and none of `except`.

    Those name calendars or other windows. With neither periods nor `include`, `only` and `except` limit all of time;
    with nothing at all, it is closed.
    """

    model_config = _KEYWORDS_AS_KEYS

    description: Text | None = None
    zone: Zone | None = None
    open: Annotated[tuple[Period, ...], _ONE_OR_MORE, Field(max_length=1000)] = ()
    include: Annotated[tuple[WindowName, ...], _ONE_OR_MORE] = ()
    only: Annotated[tuple[WindowName, ...], _ONE_OR_MORE] = ()
    excluded: Annotated[tuple[WindowName, ...], _ONE_OR_MORE] = Field(default=(), alias="except")
    dialect: Literal["nightrun", "autosys"] = "nightrun"
    """Whose rules place an edge that a clock change skips or repeats."""

    @property
    def names(self) -> tuple[str, ...]:
        return *self.include, *self.only, *self.excluded


WindowReference = WindowName | Window
"""A window's name, or one that is written in place."""
