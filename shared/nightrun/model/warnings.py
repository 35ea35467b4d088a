"""What is worth a warning about a job, and who should hear of it. None of it changes a run's course."""

import re
from dataclasses import dataclass
from datetime import timedelta
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, PlainSerializer, PlainValidator, TypeAdapter

from nightrun.model.times.schedule import TimeOfDay, on_the_clock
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


DeadlineKind = Literal["must_start", "must_complete"]
DEADLINE_KINDS: tuple[DeadlineKind, ...] = ("must_start", "must_complete")


@dataclass(frozen=True, slots=True)
class FixedTime:
    """A deadline that is a time of day on the business date. 24:00 and later are on the following days."""

    clock: timedelta

    def __str__(self) -> str:
        text = on_the_clock(self.clock)
        return f"at {text}" if text.count(":") == 2 else text


def parse_fixed_time(value: str) -> FixedTime:
    found = re.fullmatch(r"(?:at\s+)?([0-9]{1,2}):([0-5][0-9])(?::([0-5][0-9]))?", value.strip().lower())
    if not found or int(found[1]) > 71:
        raise ValueError(f"{value!r} is not a time of day: write hh:mm or `at hh:mm:ss`, from 00:00 to 71:59")
    return FixedTime(timedelta(hours=int(found[1]), minutes=int(found[2]), seconds=int(found[3] or 0)))


_BY_START_TIME = TypeAdapter(dict[TimeOfDay, Duration])
DeadlineTime = FixedTime | timedelta | dict[timedelta, timedelta]


def _deadline_time(value: object) -> DeadlineTime:
    """A bare hh:mm:ss is a duration, here as everywhere."""
    if isinstance(value, FixedTime):
        return value
    if isinstance(value, dict):
        return _BY_START_TIME.validate_python(value)
    if isinstance(value, str) and (value.strip().lower().startswith("at") or value.count(":") == 1):
        return parse_fixed_time(value)
    try:
        return parse_duration(value)
    except ValueError as error:
        raise ValueError(f"{error}; or write a time of day, such as 06:00") from None


def _deadline_text(time: DeadlineTime) -> str | dict[str, str]:
    if isinstance(time, dict):
        return {on_the_clock(start): format_duration(after) for start, after in time.items()}
    return str(time) if isinstance(time, FixedTime) else format_duration(time)


_Deadline = Annotated[
    DeadlineTime,
    PlainValidator(_deadline_time, json_schema_input_type=str | dict[str, str]),
    PlainSerializer(_deadline_text),
]


class Warn(Frozen):
    longer_than: Threshold | None = None
    shorter_than: Threshold | None = None
    exit_codes: ExitCodes = ()
    """They count as success."""
    stderr: bool = False
    must_start: _Deadline | None = None
    """A time of day, or a duration after the job is due: one for all, or one for each start time."""
    must_complete: _Deadline | None = None

    @property
    def deadlines(self) -> dict[DeadlineKind, DeadlineTime]:
        return {kind: time for kind in DEADLINE_KINDS if (time := getattr(self, kind)) is not None}

    @property
    def fixed_times(self) -> dict[DeadlineKind, FixedTime]:
        return {kind: time for kind, time in self.deadlines.items() if isinstance(time, FixedTime)}

    @property
    def counts_from_due(self) -> bool:
        return any(time and not isinstance(time, FixedTime) for time in self.deadlines.values())


class Mail(Frozen):
    """A message that a job itself asks for, beside those that the `notify` rules send."""

    to: Annotated[
        tuple[Text, ...], BeforeValidator(lambda to: (to,) if isinstance(to, str) else to), Field(min_length=1)
    ]
    on: tuple[Literal["success", "failure", "terminated", "warning"], ...] = ("failure", "terminated", "warning")
    message: Text | None = None

    def without(self, occasion: str) -> Self:
        return self.model_copy(update={"on": tuple(each for each in self.on if each != occasion)})
