"""What the calendar knows."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from nightrun import topics
from nightrun.calendars.calendar_set import CalendarSet
from nightrun.core import State
from nightrun.messages.base import Message
from nightrun.messages.spans import WantSpans
from nightrun.model.times import calendar as model
from nightrun.model.times.schedule import Schedule
from nightrun.model.times.window import Window
from nightrun.tables import Table

Kind = Literal["jobs", "orders"]
Key = tuple[Kind, str]


class TimeHasCome(Message):
    kind: Kind
    job: str


class DayHasPassed(Message):
    pass


@dataclass(slots=True)
class Scheduled:
    kind: Kind
    job: str
    """Or the name of a standing order."""
    schedule: Schedule
    zone: str | None = None
    box: str | None = None
    fixed: datetime | None = None
    """Each time follows from the one before, not from the clock, so a clock that steps back doubles no start."""
    again: datetime | None = None
    """When its pause is over."""
    last: datetime | None = None
    """The latest time announced. It outlives edits, which would else plan from a clock that has stepped back."""
    next_run: datetime | None = None
    """The next time that `skip_on` does not skip."""

    def past(self, moment: datetime) -> datetime:
        return max(moment, self.last or moment)

    @property
    def next(self) -> datetime | None:
        return min(filter(None, (self.fixed, self.again)), default=None)


@dataclass(slots=True)
class Shared:
    name: str
    schedule: Schedule


@dataclass(slots=True)
class NamedDays:
    name: str
    calendar: model.Calendar
    notice: str | None = None
    """That it is running out. It is written each day, and the service logs what is written."""
    told: str | None = None
    """The last notice that became a notification."""


@dataclass(slots=True)
class Skipper:
    job: str
    calendar: str


@dataclass(slots=True)
class Box:
    """Only one that has a zone, or may inherit one."""

    name: str
    zone: str | None
    box: str | None


@dataclass(slots=True)
class NamedWindow:
    name: str
    window: Window


class Calendar(State):
    service = topics.CALENDAR

    def __init__(self, zone: str, generation: int) -> None:
        super().__init__(zone, generation)
        self.schedules: Table[str, Scheduled] = Table("schedules", Scheduled, "job")
        self.orders: Table[str, Scheduled] = Table("orders", Scheduled, "job")
        self.shared: Table[str, Shared] = Table("shared", Shared, "name")
        self.named_days: Table[str, NamedDays] = Table("calendars", NamedDays, "name")
        self.skippers: Table[str, Skipper] = Table("skippers", Skipper, "job")
        self.boxes: Table[str, Box] = Table("boxes", Box, "name")
        self.windows: Table[str, NamedWindow] = Table("windows", NamedWindow, "name")
        self.questions: Table[str, WantSpans] = Table("questions", WantSpans, "key")
        self.calendar_set = CalendarSet({})
        self.skipping: defaultdict[str, set[str]] = defaultdict(set)
        self.calendar_users: defaultdict[str, set[Key]] = defaultdict(set)
        """Like `skipping`, by the name of a calendar."""
        self.users: defaultdict[str, set[Key]] = defaultdict(set)
        self.substitutes: defaultdict[str, set[str]] = defaultdict(set)
        """Like `users`, by the name of a shared schedule."""

    @property
    def calendars(self) -> Mapping[str, model.Calendar]:
        return self.calendar_set.calendars

    def index_calendars(self) -> None:
        self.calendar_set = CalendarSet({name: row.calendar for name, row in self.named_days.items()})

    def indexes_of(self, schedule: Schedule) -> list[set[Key]]:
        by_calendar = [self.calendar_users[name] for name in schedule.calendars]
        return [*by_calendar, self.users[schedule.use]] if schedule.use else by_calendar

    def of_kind(self, kind: Kind) -> Table[str, Scheduled]:
        return self.schedules if kind == "jobs" else self.orders

    def build_indexes(self) -> None:
        super().build_indexes()
        self.index_calendars()
        for scheduled in (*self.schedules.values(), *self.orders.values()):
            for users in self.indexes_of(scheduled.schedule):
                users.add((scheduled.kind, scheduled.job))
        for job, skipper in self.skippers.items():
            self.skipping[skipper.calendar].add(job)
        for name, shared in self.shared.items():
            if shared.schedule.replaces:
                self.substitutes[shared.schedule.replaces].add(name)
