"""What is worth a warning about a job, and who should hear of it. None of it changes a run's course."""

import re
from datetime import timedelta
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, PlainSerializer, PlainValidator

from nightrun.model.times.schedule import TimeOfDay
from nightrun.model.values import Duration, ExitCodes, Frozen, Text, format_duration, parse_duration


def _threshold(value: object) -> timedelta | float:
    if found := re.fullmatch(r"\s*(-?[0-9]{1,6}(?:\.[0-9]{1,6})?)\s*%\s*", str(value)):
        return float(found[1])
    return parse_duration(value)


def threshold_text(threshold: timedelta | float) -> str:
    return (
        format_duration(threshold)
        if isinstance(threshold, timedelta)
        else f"{threshold:f}".rstrip("0").rstrip(".") + "%"
    )


Threshold = Annotated[timedelta | float, PlainValidator(_threshold), PlainSerializer(threshold_text)]
"""A duration, or the percentage by which a run may differ from the job's mean."""


class Warn(Frozen):
    longer_than: Threshold | None = None
    shorter_than: Threshold | None = None
    exit_codes: ExitCodes = ()
    """They count as success."""
    stderr: bool = False
    must_start: Duration | dict[TimeOfDay, Duration] | None = None
    """After the time at which the job is due: one for all, or one for each time of day. So is `must_complete`."""
    must_complete: Duration | dict[TimeOfDay, Duration] | None = None


class Mail(Frozen):
    """A message that a job itself asks for, beside those that the `notify` rules send."""

    to: Annotated[
        tuple[Text, ...], BeforeValidator(lambda to: (to,) if isinstance(to, str) else to), Field(min_length=1)
    ]
    on: tuple[Literal["success", "failure", "terminated", "warning"], ...] = ("failure", "terminated", "warning")
    message: Text | None = None

    def without(self, occasion: str) -> Self:
        return self.model_copy(update={"on": tuple(each for each in self.on if each != occasion)})
