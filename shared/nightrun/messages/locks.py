"""What dependencies and locks say to each other."""

from datetime import timedelta
from typing import Annotated, ClassVar, Literal

from pydantic import AwareDatetime, Field

from nightrun.messages.agent import Specification, TryId
from nightrun.messages.base import Message
from nightrun.messages.commands import LocksAction
from nightrun.messages.replies import Reply
from nightrun.model.capacity import DEFAULT_PRIORITY
from nightrun.model.status import Status
from nightrun.model.times.window import Window, WindowReference
from nightrun.model.values import Duration, Frozen


class Needs(Frozen):
    """What a run must be granted, all together. Keys that a job has too mean the same here."""

    agents: tuple[str, ...] = ()
    """Any one of them. A name may be a queue's, as a JIL pool is.

    With none, and no provider, it is an agent that offers the run's resources, or else localhost.
    """
    queue: str | None = None
    priority: int = DEFAULT_PRIORITY
    locks: tuple[str, ...] = ()
    shared_locks: tuple[str, ...] = ()
    lock_shares: dict[str, int] = Field(default_factory=dict)
    """Shared locks of which it takes so many places."""
    resources: dict[str, int | Literal["all"]] = Field(default_factory=dict)
    box_resources: tuple[str, ...] = ()
    """What its boxes ask for. The run goes only to an agent that offers them, and takes none of them itself."""
    load: int = 0
    load_check: bool = True
    forced: bool = False
    waits_for_units: bool = False
    """Whether it waits, rather than fail, if one of its resources has no unit up as it joins the line."""
    within: tuple[int, ...] = ()
    """The runs of its boxes and of its parents, whose child it is."""
    takes_slot: bool = True
    """A file watcher needs a live agent, but only waits there."""
    zone: str | None = None
    """For those of the run's own windows that have none."""
    window: WindowReference | None = None
    """The job's own, by which the run can be overdue. A forced run ignores all windows."""
    min_open: Duration = timedelta(0)
    kill_at_close: bool = False
    ends_with: Window | None = None
    """Periods that it does not wait for. A try that begins in one is killed when that closes."""
    stays_when_overdue: bool = True
    """Whether it then keeps its place for the next opening, or leaves the line."""
    gate: WindowReference | None = None
    """Its chain's, which must be open too."""


class AboutRun(Message):
    """From dependencies to locks."""

    run: int


class Ready(AboutRun):
    """Put this run in line. One that holds something gives it back in the same step, and so keeps its place."""

    job: str
    try_id: TryId
    specification: Specification | None = None
    """None for a box. It holds locks and resources, and only passes through a queue: it takes no place and no agent."""
    needs: Needs
    arrival: int
    due_at: AwareDatetime | None = None
    """When it should have joined the line. If its window was open then and has closed since, it is overdue."""


class NextTry(AboutRun):
    """Start another try with what the run holds."""

    try_id: TryId
    specification: Specification


class Amend(AboutRun):
    """A global that a waiting run uses has changed."""

    specification: Specification


class Promote(AboutRun):
    """A waiting run has been forced."""


class Reprioritize(AboutRun):
    priority: int


class SignalRuns(Message):
    """An operator's command, which the locks service answers with `Operated`."""

    id: str
    runs: tuple[int, ...]
    signals: tuple[str, ...]


class Withdraw(AboutRun):
    """Take the run out of line, unless it has been granted."""


class Stop(AboutRun):
    """Withdraw the run or, if it has been granted, kill its try."""


class Idle(AboutRun):
    """Its process has ended, and the run goes on. It gives back its agent's slot and load, and keeps the rest."""


class Release(AboutRun):
    keep: tuple[str, ...] = ()
    """Resources that stay with the job, for its next run or until an operator releases them."""


class Paused(Message):
    """While it is, only forced runs are granted."""

    paused: bool


class Operate(Message):
    """An operator's command that is the locks service's to decide. It answers with `Operated`."""

    id: str
    by: str
    action: Annotated[LocksAction, Field(discriminator="command")]


class Operated(Message):
    """From locks to dependencies, like all below."""

    reply: Reply


class Waits(Message):
    urgent: ClassVar[bool] = False

    try_id: TryId
    status: Status


class Granted(Message):
    urgent: ClassVar[bool] = False

    try_id: TryId
    agent: str


class BoxGranted(Message):
    try_id: TryId


class Withdrawn(Message):
    try_id: TryId


class Unavailable(Message):
    """The run is out of line and holds nothing, as one of its resources has no unit up."""

    try_id: TryId
    reason: str


class Overdue(Message):
    """Once for each opening that the run misses. Unless it `stays_when_overdue`, it is out of line."""

    try_id: TryId
    reason: str


class UnitDown(Message):
    """A unit that this run holds has gone down. It stays the run's until dependencies releases or requeues it."""

    try_id: TryId
    unit: str
    was_last: bool


class Lost(Message):
    """The try's agent came back without its journal."""

    try_id: TryId


class AgentTooOld(Message):
    """The try has been granted, but not sent, as its agent would drop it."""

    try_id: TryId
    agent: str
    advice: str


class AgentSilent(Message):
    agent: str


class AgentBack(Message):
    agent: str


class AgentMissed(Message):
    """A try has waited a minute for an agent that is not there. With no try, an idle agent has stayed silent."""

    agent: str
    try_id: TryId | None = None
    reason: str | None = None
