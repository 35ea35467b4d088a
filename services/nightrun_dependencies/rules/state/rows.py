"""The rows and timers that dependencies stores."""

from dataclasses import dataclass, field
from datetime import date as Day
from datetime import datetime, timedelta
from typing import Any, Literal

from nightrun.messages.base import Message
from nightrun.messages.commands import Deferrable, StartJob
from nightrun.messages.past_runs import Leftover, Result
from nightrun.messages.replies import Reply
from nightrun.messages.services import Perform, Sender
from nightrun.model.boards import Board
from nightrun.model.chain import AfterRetry, Chain, FileSource, StandingOrder, Step
from nightrun.model.job import CompactJob
from nightrun.model.lists import BranchPerItem
from nightrun.model.retry import Retry
from nightrun.model.status import Cause, OrderStatus, Status
from nightrun.model.times.window import WindowReference
from nightrun.model.warnings import DeadlineKind
from nightrun.model.words import Word
from nightrun.windows.cycles import Passes


@dataclass(frozen=True, slots=True)
class Move:
    """A change of box that has yet to take effect."""

    to: str | None
    condition: str | None
    """The one that was written for its new place."""
    made_in: int
    """The last event before it. A box's run that had begun by then keeps the job."""
    awaited_by: str | None = None
    """The new box, or one around it, if that has started meanwhile."""
    counts_there: bool = False
    """The new box has started within the run that keeps the job, so its one turn counts for both boxes."""


@dataclass(slots=True)
class Definition:
    name: str
    position: int
    """Jobs that become ready together start in the order in which they were first defined."""
    job: CompactJob
    """With the box that it is in for now, and the condition that it has there."""
    move: Move | None = None

    @property
    def boxes(self) -> list[str]:
        """The one that it is in, and the one that it is moving to."""
        return [box for box in (self.job.box, self.move.to if self.move else None) if box]

    @property
    def also_counts_for(self) -> str | None:
        return self.move.to if self.move and self.move.counts_there else None


@dataclass(slots=True)
class Default:
    name: str
    retry: Retry = field(default_factory=Retry)
    grants: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Mark:
    """Who put a job on hold, ice or noexec."""

    by: str
    at: datetime
    comment: str | None = None
    through: str | None = None
    """The box that was marked, if it was not the job itself."""
    with_run: bool = False
    """A hold that came with a run, and goes if the run does."""

    def __str__(self) -> str:
        through = f" with box {self.through}" if self.through else ""
        return f"by {self.by}{through}" + (f" ({self.comment})" if self.comment else "")


@dataclass(slots=True)
class Outage:
    """The starts that a job has dropped while it catches up, for one warning at the end."""

    first: datetime
    dropped: int = 0


@dataclass(frozen=True, slots=True)
class Ordinary(Result):
    """A job's result for the current date, set aside while a run for an earlier date is under way."""

    scope: str
    """The job that was started for that date. Only what is inside it sees the backdated results."""


@dataclass(frozen=True, slots=True)
class Laps:
    """Which job caused a job's latest start, and how often other jobs have caused one within a minute."""

    by: str
    since: datetime
    count: int = 0


class Excused(Word):
    """What a member need not wait for in this one turn, as it has had it before."""

    TIMES = "times"
    CONDITION = "condition"
    """Nor for its times."""
    REOPENS = "reopens"
    """For neither. A box goes on with its last run, and leaves its members as they are."""


@dataclass(slots=True)
class Pause:
    name: str
    mark: Mark


@dataclass(slots=True)
class JobState:
    name: str
    status: Status = Status.INACTIVE
    """What people see: the phase, unless a mark hides it."""
    phase: Status = Status.INACTIVE
    held: Mark | None = None
    iced: Mark | None = None
    noexec: Mark | None = None
    due: list[datetime] = field(default_factory=list)
    """Start times that have come, and have not started it yet. There are several only with `missed: all`."""
    outage: Outage | None = None
    run: int | None = None
    try_number: int | None = None
    started_at: datetime | None = None
    ended_at: datetime | None = None
    began_in: int = 0
    """The first event of its latest run."""
    ended_in: int = 0
    """The event of its last end. Unlike times from several agents' clocks, these are in true order."""
    exit_code: int | None = None
    message: str | None = None
    failed_tries: list[datetime] = field(default_factory=list)
    """When the latest began, as many as `per_period` needs."""
    raises: int = 0
    """Of its event, that it has yet to serve."""
    raised_with: list[dict[str, str]] = field(default_factory=list)
    """The parameters of the latest of those, oldest first. Raises before them had none."""
    event_params: dict[str, str] = field(default_factory=dict)
    """Those of the raise that it served last, for a rerun."""
    backfill: int | None = None
    """Its unfinished one."""
    is_behind: bool = False
    """A backfill has made it late, so it keeps each time that comes until it has caught up."""
    date: Day | None = None
    """The business date of its latest run."""
    params: dict[str, str] = field(default_factory=dict)
    """Of a box's latest run: what it was given, and what its members wrote."""
    ordinary: Ordinary | None = None
    excused: Excused | None = None
    owed_by: str | None = None
    """A box that started while this member had a run from before, and that gives it its turn when that has ended."""
    sits_out: bool = False
    """It has been moved into its box since that last started, and is no part of that run."""
    condition_came: bool = False
    """While a guard, a hold or a run for an earlier date kept it back."""
    more_triggers: int = 0
    """With `condition_came`, how often it came again while a backfill had the job. Each gets a run."""
    merges_told_at: datetime | None = None
    """When it last warned that a start which it still owes has been overtaken by the next."""
    laps: Laps | None = None
    override: dict[str, Any] = field(default_factory=dict)
    """Keys that stand in for its own in its next run."""
    armed: dict[DeadlineKind, datetime] | None = None
    """The latest of its deadlines that are times of day, so that none is armed twice."""
    imported_in: int = 0
    """The event with which `import-state` last gave it another scheduler's run."""
    watches_since: datetime | None = None
    """When its condition came to name another instance's job. A result from before then does not start it."""
    leftover: Leftover | None = None
    given: dict[str, str] | None = None
    """A box's `params` from before any member wrote to them. None until one has."""
    wrote: dict[str, str] | None = None
    """What a member has handed on to the runs of its boxes."""

    @property
    def is_imported(self) -> bool:
        """Whether its last end was in another scheduler, so that only its time tells what it came after."""
        return 0 < self.imported_in == self.ended_in

    @property
    def awaits_turn(self) -> bool:
        """Whether it has yet to run in the present run of its box."""
        return (self.phase is Status.ACTIVATED or self.owed_by is not None) and not self.iced

    def has_lost_turn(self, last_run: int | None) -> bool:
        """For a job that awaited its turn when `last_run` was its latest."""
        return not self.awaits_turn and self.run == last_run

    def shown_status(self) -> Status:
        if self.iced:
            return Status.ON_ICE
        if self.held:
            return Status.ON_HOLD
        return Status.ON_NOEXEC if self.noexec and self.phase in (Status.INACTIVE, Status.ACTIVATED) else self.phase


class Stage(Word):
    """Who has a run."""

    PARKED = "parked"
    """Nobody: it is new, withdrawn or held, or has used its tries for a period."""
    IN_LINE = "in_line"
    GRANTED = "granted"
    RESTING = "resting"
    """It keeps what it was granted, between two tries."""
    WAITING = "waiting"
    """Its process has ended well, and someone else gives the result."""
    OPEN = "open"
    """A running box."""
    ITEMS = "items"
    """It goes through its list. Each item has a run of its own."""
    OVER = "over"


class Again(Word):
    RETRY = "retry"
    REQUEUE = "requeue"


@dataclass(frozen=True, slots=True)
class Ending:
    status: Status
    cause: Cause
    message: str | None = None
    exit_code: int | None = None
    at: datetime | None = None
    """By the agent's clock, if a process ran."""
    values: tuple[tuple[str, str], ...] = ()


@dataclass(frozen=True, slots=True)
class Submission:
    """What a run is given beyond its definition."""

    overrides: dict[str, Any] = field(default_factory=dict)
    """Keys of the job."""
    params: dict[str, str] = field(default_factory=dict)
    order: int | None = None
    parent: int | None = None
    due_at: datetime | None = None
    gate: WindowReference | None = None
    date: Day | None = None
    backdated: bool = False
    booking: int | None = None
    leftover: Leftover | None = None


@dataclass(slots=True)
class Booking:
    """A `start` for a later time. It is no run until then, and so blocks nothing."""

    id: int
    """A run's number, kept for it."""
    job: str
    at: datetime
    mark: Mark
    command: StartJob
    parent: int | None
    date: Day | None
    backdated: bool
    run: int | None = None
    ended_at: datetime | None = None
    message: str | None = None
    """Why it made no run."""


@dataclass(slots=True)
class Run:
    id: int
    job: str
    definition: CompactJob
    box_run: int | None
    cause: Cause
    submitted_at: datetime
    order: int | None = None
    params: dict[str, str] = field(default_factory=dict)
    parent: int | None = None
    due_at: datetime | None = None
    """When it should have joined the line, until it has."""
    gate: WindowReference | None = None
    date: Day | None = None
    reopened: bool = False
    completion: Ending | None = None
    values: dict[str, str] = field(default_factory=dict)
    """What its process wrote, while it is WAITING."""
    reruns: int = 0
    """Tries of a resilient job that were lost, and do not count."""
    arrival: int | None = None
    """Its place among runs of the same priority, which it gets when it first joins the line."""
    stage: Stage = Stage.PARKED
    status: Status = Status.QUE_WAIT
    try_number: int = 1
    submissions: int = 0
    generation: int = 0
    """The installation's, at the latest submission."""
    known_in: int = 0
    """The last generation in which this row was known to be true. A restore puts it in doubt."""
    joined_as: int = 0
    """The submission with which it last joined the line."""
    was_in_line: bool = False
    again: Again | None = None
    unit_down: str | None = None
    no_unit_left: bool = False
    hand_backs: int = 0
    agent: str | None = None
    try_started_at: datetime | None = None
    try_ended_at: datetime | None = None
    stderr: int | None = None
    stopping: Cause | None = None
    """Why its try has been told to stop."""
    leaving: bool = False
    """Its box has ended, so it is dropped if it can still be withdrawn."""
    started_at: datetime | None = None
    ended_at: datetime | None = None
    exit_code: int | None = None
    message: str | None = None
    whole: int | None = None
    """The job's run, if this is that of one of its items."""


@dataclass(slots=True)
class Item:
    """One of a list's, for as long as a job's run, or an order, goes through that."""

    id: int
    """Its run's number. It is fixed beforehand, so that it means the same item after a restore."""
    whole: int
    job: str
    """Or the order's chain."""
    number: int
    text: str
    status: Status = Status.INACTIVE
    """RUNNING, or UNKNOWN, for as long as it has a run."""
    cause: Cause | None = None
    message: str | None = None
    exit_code: int | None = None
    stderr: int | None = None
    seconds: float | None = None
    values: dict[str, str] = field(default_factory=dict)
    warned: tuple[str, ...] = ()
    """In the first: the kinds of alarm that any item has raised, so that the others raise them no more."""


@dataclass(slots=True)
class Try:
    id: str
    job: str
    run: int
    number: int
    agent: str | None
    started_at: datetime | None
    status: Status
    again: Again | None
    ended_at: datetime | None = None
    exit_code: int | None = None
    cause: Cause | None = None
    message: str | None = None
    date: Day | None = None
    whole: int | None = None
    item: str | None = None
    item_number: int | None = None


@dataclass(slots=True)
class Global:
    name: str
    value: str
    set_at: datetime
    set_by: str


@dataclass(slots=True)
class ForeignJob:
    """A job of another instance, as it was last reported."""

    name: str
    """`job^INSTANCE`."""
    status: Status
    heard_at: datetime
    result: Status | None = None
    """Its last, which a hold or a new run does not erase. Nor do they erase `ended_at`."""
    started_at: datetime | None = None
    ended_at: datetime | None = None
    ended_in: int = 0
    """The event before which that result became known. 0 for one that was there when the job was first heard of."""
    exit_code: int | None = None

    def is_like(self, other: "ForeignJob") -> bool:
        """To a condition."""
        return (self.status, self.ended_at, self.exit_code) == (other.status, other.ended_at, other.exit_code)


@dataclass(slots=True)
class Bridge:
    name: str
    """The instance's."""
    heard_at: datetime | None = None
    """Its last round without an error."""
    error: str | None = None
    is_stale: bool = False


@dataclass(slots=True)
class ImportedDuration:
    job: str
    started_at: datetime
    seconds: float
    date: Day


@dataclass(slots=True)
class SkippedDays:
    name: str
    days: frozenset[Day]


@dataclass(slots=True)
class SilentAgent:
    name: str


@dataclass(slots=True)
class OpenRequest:
    """A command that has no answer yet."""

    id: str
    position: int
    perform: Perform | None = None
    """None once it is decided."""
    awaits: list[str] = field(default_factory=list)
    synced: bool = False
    reply: Reply | None = None
    starts: list[str] | None = None
    """What an accepted change of definitions has started so far. None for any other request."""
    moves_later: list[str] = field(default_factory=list)


class RetryIsDue(Message):
    run: int


class BoxRanTooLong(Message):
    run: int


class MayJoinLine(Message):
    run: int


class WaitIsLimited(Message):
    run: int


class DateBegins(Message):
    """A business date, for a job that has a deadline at a time of day."""

    job: str
    date: Day


@dataclass(slots=True)
class Deferred:
    """A command that is kept for a later time."""

    id: int
    job: str
    """Empty if it is about no job."""
    at: datetime
    mark: Mark
    sender: Sender
    action: Deferrable


class DeferredTimeCame(Message):
    deferred: int


class BridgeIsSilent(Message):
    instance: str
    after: timedelta


class BookedTimeCame(Message):
    booking: int


@dataclass(slots=True)
class DefinedChain:
    name: str
    chain: Chain


@dataclass(slots=True)
class Standing:
    name: str
    definition: StandingOrder
    due: list[datetime] = field(default_factory=list)
    outage: Outage | None = None
    ended_at: datetime | None = None


@dataclass(slots=True)
class LockClaim:
    """The locks of one step, which an order has or waits for."""

    step: str
    locks: dict[str, int | Literal["all"]]
    claim: int
    granted: bool = False
    outer: "LockClaim | None" = None
    """Those that the order had already, and keeps."""


@dataclass(slots=True)
class DefinedBoard:
    name: str
    board: Board


@dataclass(slots=True)
class Notice:
    board: str
    id: str
    posted_at: datetime
    posted_by: str
    expires_at: datetime
    users: list[int] = field(default_factory=list)
    """The orders that have taken it, and may yet consume it."""
    is_taken: bool = False
    """Since it was last posted."""


class NoticeExpires(Message):
    board: str
    notice: str


@dataclass(frozen=True, slots=True)
class Taken:
    """The notices that let an order pass an `expect` step, and that it may yet consume."""

    step: str
    notices: list[tuple[str, str]]


@dataclass(frozen=True, slots=True)
class Wait:
    """What an order waits for at a step that runs no job. It outlasts a suspension."""

    step: str
    text: str
    """Words that follow the order's name."""
    since: datetime
    until: datetime | None = None
    is_question: bool = False
    notices: list[tuple[str, str]] = field(default_factory=list)
    """By board and id."""


@dataclass(frozen=True, slots=True)
class Descent:
    """Of an order that another order sent."""

    origin: int
    """The first order of the line."""
    chains: tuple[str, ...]
    """Those that the line has passed through."""
    since: datetime
    laps: int = 0
    """How often the line has come back to one of its chains since then."""


@dataclass(frozen=True, slots=True)
class Listing:
    """A list that an order's branches go through, with the step's keys as they were when it began."""

    whole: int
    """A run's number, kept for its items."""
    first: str
    for_each: BranchPerItem


@dataclass(slots=True)
class Order:
    number: int
    chain: str
    id: str
    step: str
    submitted_at: datetime
    params: dict[str, str] = field(default_factory=dict)
    """Given when it was sent, or written by its jobs."""
    standing_params: dict[str, str] = field(default_factory=dict)
    priority: int | None = None
    end_step: str | None = None
    due_at: datetime | None = None
    scheduled_for: datetime | None = None
    status: OrderStatus = OrderStatus.WAITING
    entered: bool = False
    """Whether it counts against the chain's `max_orders`."""
    awaits: str | None = None
    """The job in whose line it stands."""
    arrival: int = 0
    run: int | None = None
    has_run: bool = False
    setbacks: int = 0
    failed_steps: list[str] = field(default_factory=list)
    suspended: Mark | None = None
    canceled: Mark | None = None
    ended_at: datetime | None = None
    message: str | None = None
    exit_code: int = 0
    """Of its latest job."""
    tries: dict[str, int] = field(default_factory=dict)
    """By `attempt` step, once there has been more than one."""
    hold: LockClaim | None = None
    parent: int | None = None
    """The order of which it is a branch."""
    branch_failure: str | None = None
    date: Day | None = None
    """The business date of all its steps."""
    backdated: bool = False
    sender: int | None = None
    """The run that sent it, whose child it is."""
    given: list[str] = field(default_factory=list)
    """The names of the parameters that it was sent with."""
    overruled: dict[str, str] = field(default_factory=dict)
    """What its jobs wrote in vain, as its chain has `params_win`."""
    told: bool = False
    """Whether an ERROR has told of its failure, so that its own end needs none."""
    executions: dict[str, int] = field(default_factory=dict)
    """How often it has come to each job, in a chain of JS7's dialect."""
    wait: Wait | None = None
    passes: dict[str, Passes] = field(default_factory=dict)
    """By `cycle` step."""
    taken: list[Taken] = field(default_factory=list)
    """The earliest comes first."""
    results: dict[str, str] = field(default_factory=dict)
    """What the branches of its fork have given so far."""
    stop_at: tuple[str, ...] = ()
    descent: Descent | None = None
    listing: Listing | None = None
    item: int | None = None
    """The id of the item that this branch is for."""
    any_time: bool = False
    timed_out: bool = False
    """Whether its latest result was a job's timeout."""
    remembered: dict[str, dict[str, str]] = field(default_factory=dict)
    """What the steps with `remember` last wrote, by `written_by`."""
    halt_at: tuple[str, ...] = ()
    without_locks: tuple[str, ...] = ()
    after_retry: AfterRetry | None = None

    @property
    def holds(self) -> list[LockClaim]:
        """The outermost comes first. Only the last may not have been granted."""
        found, hold = [], self.hold
        while hold:
            found.append(hold)
            hold = hold.outer
        return found[::-1]

    def skips(self, step: Step) -> bool:
        return not self.any_time and step.is_skipped_on(self.date)


@dataclass(slots=True)
class OrderedFile:
    """A file that has made its order. It makes no other until it has been gone."""

    chain: str
    path: str
    source: FileSource
    version: str
    """As it was when a step came to take it."""
    seen: str
    taken: bool = False


class StepIsDue(Message):
    order: int


@dataclass(slots=True)
class Restore:
    name: str
    backup_at: datetime
    caught_up: bool = False
    """Whether the calendar has announced the times since the backup."""
    asked: list[str] | None = None
    """The agents that the backup knows. None until the locks service has said."""
    answered: list[str] = field(default_factory=list)
    lost: dict[int, str] = field(default_factory=dict)
    """The jobs of the runs that no agent can account for."""
    code: str | None = None
    """Of the latest review, which listed `shown`."""
    shown: list[str] = field(default_factory=list)
    shown_at: datetime | None = None


@dataclass(slots=True)
class Recollected:
    """A try that an agent had after the backup."""

    id: str
    job: str
    agent: str
    result: str | None = None
    """In words. None while it runs."""
    item: str | None = None
    """In words, if the try is that of an item."""
