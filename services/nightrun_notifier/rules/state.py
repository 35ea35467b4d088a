"""What the notifier knows."""

from dataclasses import dataclass, field
from datetime import datetime

from nightrun.core import State
from nightrun.messages.base import Message
from nightrun.messages.events import Event, Notification
from nightrun.model.values import Frozen
from nightrun.model.warnings import DeadlineKind
from nightrun.tables import Table
from nightrun_notifier.rules.rows import Audience, Delivery, Fold, Routing, StoredRouting, Told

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
class Deadline:
    """One that is pending, or that was missed. A missed one stays until the job's next of its kind is armed."""

    job: str
    kind: DeadlineKind
    at: datetime
    event: Event
    """The one that armed it."""
    met_at: datetime | None = None
    """Also set on a row that is deleted for being met in time, which tells it from one that is called off."""
    warned: bool = False

    @property
    def timer(self) -> str:
        return f"{self.kind} {self.event.id}"

    @property
    def is_fixed(self) -> bool:
        """Whether it is a time of day, and does not count from a due time."""
        return self.event.warn is not None


DeadlineKey = tuple[str, str, datetime]


class Deadlines(Table[DeadlineKey, Deadline]):
    def __init__(self) -> None:
        super().__init__("deadlines", Deadline, "job", "kind", "at")
        self.by_job: dict[str, set[DeadlineKey]] = {}

    def index(self, row: Deadline) -> None:
        self.by_job.setdefault(row.job, set()).add(self.key_of(row))

    def unindex(self, row: Deadline) -> None:
        keys = self.by_job.get(row.job, set())
        keys.discard(self.key_of(row))
        if not keys:
            self.by_job.pop(row.job, None)

    def of_job(self, job: str) -> list[Deadline]:
        """Those to start by come first, and of each kind the earliest."""
        rows = (self[key] for key in self.by_job.get(job, ()))
        return sorted(rows, key=lambda row: (row.kind != "must_start", row.at))


@dataclass(slots=True)
class Risk:
    """A deadline that has had its one at_risk warning."""

    job: str
    kind: DeadlineKind
    at: datetime
    warned_at: datetime
    audiences: list[Audience]
    """Who got the warning, and so must hear if the deadline is saved."""
    in_a_storm: bool
    """The warning was folded with those of other jobs, and so will its recovery be."""
    is_open: bool = True
    """Until it is saved or missed."""


class OpenIncident(Frozen):
    channel: str
    key: str
    event: int
    """The latest when it was last raised."""


@dataclass(slots=True)
class Incidents:
    """Those that warnings have opened about a job or an agent. Its next success, or its return, resolves them."""

    subject: str
    open: list[OpenIncident] = field(default_factory=list)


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
        self.deadlines = Deadlines()
        self.risks: Table[DeadlineKey, Risk] = Table("risks", Risk, "job", "kind", "at")
        self.routings: Table[str, StoredRouting] = Table("routings", StoredRouting, "name")
        self.told: Table[str, Told] = Table("told", Told, "subject")
        self.incidents: Table[str, Incidents] = Table("incidents", Incidents, "subject")
        self.folds: Table[str, Fold] = Table("folds", Fold, "name")
        self.deliveries: Table[int, Delivery] = Table("deliveries", Delivery, "id", loaded="false")

    def build_indexes(self) -> None:
        super().build_indexes()
        self.deadlines.by_job = {}
        for row in self.deadlines.values():
            self.deadlines.index(row)

    @property
    def routing(self) -> Routing:
        return self.routings[_IN_FORCE].routing if self.routings else Routing()

    @routing.setter
    def routing(self, routing: Routing) -> None:
        self.routings.put(StoredRouting(_IN_FORCE, routing))

    @property
    def last_event(self) -> int:
        return self.counted("event")
