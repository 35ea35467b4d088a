"""When a job or a standing order is due."""

import re
from datetime import datetime, time, timedelta
from typing import Annotated, Literal, Self

from cronsim import CronSim, CronSimError
from pydantic import AfterValidator, BeforeValidator, Field, PlainSerializer, model_validator

from nightrun.model.times.days import Days, in_range
from nightrun.model.values import Duration, Frozen, Name, Text, Zone

DAY = timedelta(days=1)
TRIGGERS = ("cron", "times", "once", "use")
NO_TRIGGER = "needs cron, times, calendar, once or use"

_SHORTHANDS = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}


def _cron(text: str) -> str:
    line = _SHORTHANDS.get(text.strip().lower(), " ".join(text.split()))
    try:
        CronSim(line, datetime.min)  # noqa: DTZ901 (only the parse matters)
    except CronSimError as error:
        raise ValueError(f"{text!r} is not a cron line (minute hour day month weekday): {str(error).lower()}") from None
    return line


Cron = Annotated[str, Field(max_length=1000), AfterValidator(_cron)]


def parse_time_of_day(value: object) -> timedelta:
    found = re.fullmatch(r"([0-9]{1,2}):([0-5][0-9])(?::([0-5][0-9]))?", str(value).strip())
    clock = timedelta(hours=int(found[1]), minutes=int(found[2]), seconds=int(found[3] or 0)) if found else value
    if not isinstance(clock, timedelta) or clock > DAY:
        raise ValueError(f"{value!r} is not a time of day: write hh:mm or hh:mm:ss, from 00:00 to 24:00")
    return clock


def on_the_clock(clock: timedelta) -> str:
    minutes, seconds = divmod(int(clock.total_seconds()), 60)
    return f"{minutes // 60:02}:{minutes % 60:02}" + (f":{seconds:02}" if seconds else "")


def parse_wall_time(value: object) -> datetime:
    try:
        wall = datetime.fromisoformat(str(value).strip())
    except ValueError:
        raise ValueError(f"{value!r} is not a date and time such as 2030-12-31 18:00") from None
    if wall.tzinfo:
        raise ValueError(f"{value!r} has an offset: leave it out, as the schedule's zone applies")
    in_range(wall.year)
    return wall


def _a_second_or_more(interval: timedelta) -> timedelta:
    if interval < timedelta(seconds=1):
        raise ValueError("must be at least 1s")
    return interval


TimeOfDay = Annotated[timedelta, BeforeValidator(parse_time_of_day), PlainSerializer(on_the_clock, when_used="json")]
WallTime = Annotated[datetime, BeforeValidator(parse_wall_time)]
Interval = Annotated[Duration, AfterValidator(_a_second_or_more)]
_ONE_OR_MORE = BeforeValidator(lambda value: (value,) if isinstance(value, str | dict) else value)
WhenHoliday = Literal["suppress", "ignore", "previous", "next"]


class Times(Days):
    """Starts on the chosen days."""

    at: Annotated[tuple[TimeOfDay, ...], _ONE_OR_MORE, Field(max_length=1440)] = ()
    every: Interval | None = None
    """From `begin`, however long the runs take."""
    pause: Interval | None = None
    """At `begin`, and then this long after each end."""
    begin: TimeOfDay = timedelta(0)
    end: TimeOfDay = DAY
    """Excluded. One before `begin` is on the next day."""
    when_holiday: WhenHoliday | None = None
    """In place of the schedule's. So is `calendar`."""
    calendar: Name | None = None

    @model_validator(mode="after")
    def _is_of_one_kind(self) -> Self:
        if sum(map(bool, (self.at, self.every, self.pause))) != 1:
            raise ValueError("needs exactly one of at, every and pause")
        if self.at and (self.begin or self.end != DAY):
            raise ValueError("begin and end go with every or pause, not with at")
        if self.begin in (self.end, DAY):
            raise ValueError("there is no time between begin and end")
        return self


class Schedule(Frozen):
    """Due whenever any of its lines or times is."""

    cron: Annotated[tuple[Cron, ...], _ONE_OR_MORE, Field(max_length=1440)] = ()
    """A sixth field, in front, gives seconds."""
    times: Annotated[tuple[Times, ...], _ONE_OR_MORE, Field(max_length=10_000)] | None = None
    """An empty list says that it is meant never to be due."""
    once: bool = False
    """Also due when it is defined or changed."""
    use: Name | None = None
    """A shared schedule."""
    calendar: Name | None = None
    """Only on its days. With no cron or times, at the times of its dates, or else at midnight."""
    exclude: Annotated[tuple[Name, ...], _ONE_OR_MORE, Field(max_length=100)] = ()
    """Calendars of holidays."""
    when_holiday: WhenHoliday = "suppress"
    """`previous` and `next` move a holiday's starts to the nearest day that is none."""
    between: tuple[TimeOfDay, TimeOfDay] | None = None
    """The first and the last minute of the day in which `cron` counts. It may run over midnight."""
    zone: Zone | None = None
    missed: Literal["latest", "all", "skip"] = "latest"
    repeated: Literal["first", "second"] = "first"
    """Which pass counts when a clock change makes a fixed time of day occur twice."""

    description: Text | None = None
    replaces: Name | None = None
    """Of a shared schedule: another, in whose place it stands from `valid_from` until just before `valid_to`."""
    valid_from: WallTime | None = None
    valid_to: WallTime | None = None

    @model_validator(mode="after")
    def _says_when(self) -> Self:
        if not (self.cron or self.once or self.use or self.calendar) and self.times is None:
            raise ValueError(NO_TRIGGER)
        if self.use and (self.cron or self.times):
            raise ValueError("with use, it has no cron or times of its own")
        if self.between and not self.cron:
            raise ValueError("between goes with cron")
        if (self.valid_from or self.valid_to) and not self.replaces:
            raise ValueError("valid_from and valid_to are for a schedule that replaces another")
        if self.valid_from and self.valid_to and self.valid_to <= self.valid_from:
            raise ValueError("valid_to must be later than valid_from")
        return self

    @property
    def calendars(self) -> tuple[str, ...]:
        of_times = dict.fromkeys(times.calendar for times in self.times or () if times.calendar)
        return *filter(None, [self.calendar]), *of_times, *self.exclude

    def allows(self, clock: time) -> bool:
        if self.between is None:
            return True
        first, last = self.between
        length = DAY if last - first == DAY else (last - first) % DAY
        return (timedelta(hours=clock.hour, minutes=clock.minute) - first) % DAY <= length
