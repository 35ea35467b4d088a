"""When an order repeats some of its steps."""

from datetime import timedelta
from typing import Annotated, Self

from pydantic import BeforeValidator, Field, model_validator

from nightrun.model.times.schedule import Interval, TimeOfDay
from nightrun.model.times.window import Period
from nightrun.model.values import Duration, Frozen

_ONE_OR_MORE = BeforeValidator(lambda value: (value,) if isinstance(value, str | dict) else value)
Periods = Annotated[tuple[Period, ...], _ONE_OR_MORE, Field(max_length=1000)]


class Repeat(Frozen):
    during: Periods = (Period(),)
    every: Interval | None = None
    """From start to start, beginning when the period opens."""
    offsets: Annotated[tuple[Duration, ...], _ONE_OR_MORE, Field(max_length=1440)] = ()
    """With these, `every` goes by the clock: `every: 1h` and `offsets: [10m]` is at ten past each hour."""
    pause: Duration | None = None
    """From the end of one pass to the start of the next."""
    limit: Annotated[int, Field(ge=0, le=100_000)] | None = None
    """The most passes in one period."""

    @model_validator(mode="after")
    def _is_of_one_kind(self) -> Self:
        if (self.every is None) == (self.pause is None):
            raise ValueError("give either every or pause")
        if self.offsets and not (self.every and max(self.offsets) < self.every):
            raise ValueError("offsets need every, and must be shorter than that")
        if self.pause is not None and self.pause < timedelta(seconds=1) and self.limit is None:
            raise ValueError("a pause of less than a second needs a limit")
        return self


class Cycle(Frozen):
    repeat: Annotated[tuple[Repeat, ...], _ONE_OR_MORE, Field(max_length=100)]
    one_period: bool = False
    """It ends with the period of its first pass."""
    day_starts: TimeOfDay = timedelta(0)
    """It runs from this time on the order's business date to this time on the next day."""
