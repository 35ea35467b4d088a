"""What the notifier knows."""

from dataclasses import dataclass, field
from datetime import datetime

from nightrun.core import State
from nightrun.messages.base import Message
from nightrun.messages.events import Event, Notification
from nightrun.tables import Table
from nightrun_notifier.rules.rows import Delivery, Fold, Routing, StoredRouting, Told

_IN_FORCE = "in force"


@dataclass(slots=True)
class Failing:
    """What has had an error, and has yet to recover."""

    subject: str
    jobs: list[str] = field(default_factory=list)
    """Those that the errors named. An order's may be several."""


@dataclass(slots=True)
class History:
    job: str
    seconds: list[float] = field(default_factory=list)
    """Of its latest successful runs."""


@dataclass(slots=True)
class LongRun:
    """A run that has had its one warning for taking long."""

    run: int


@dataclass(slots=True)
class Deadlines:
    job: str
    timers: list[str] = field(default_factory=list)


class Alarm(Message):
    """A timer: this warning is due, unless an event comes first."""

    at: datetime
    reason: str
    text: str
    event: Event
    """The one that set it."""


class Notifier(State):
    service = "notifier"

    def __init__(self, zone: str, generation: int) -> None:
        super().__init__(zone, generation)
        self.notifications: Table[int, Notification] = Table("notifications", Notification, "id", loaded="false")
        self.failing: Table[str, Failing] = Table("failing", Failing, "subject")
        self.histories: Table[str, History] = Table("histories", History, "job")
        self.long_runs: Table[int, LongRun] = Table("long_runs", LongRun, "run")
        self.deadlines: Table[str, Deadlines] = Table("deadlines", Deadlines, "job")
        self.routings: Table[str, StoredRouting] = Table("routings", StoredRouting, "name")
        self.told: Table[str, Told] = Table("told", Told, "subject")
        self.folds: Table[str, Fold] = Table("folds", Fold, "name")
        self.deliveries: Table[int, Delivery] = Table("deliveries", Delivery, "id", loaded="false")

    @property
    def routing(self) -> Routing:
        return self.routings[_IN_FORCE].routing if self.routings else Routing()

    @routing.setter
    def routing(self, routing: Routing) -> None:
        self.routings.put(StoredRouting(_IN_FORCE, routing))

    @property
    def last_event(self) -> int:
        return self.counted("event")
