"""Jobs, runs, orders and globals, and why a job waits."""

from datetime import date as Day
from typing import Annotated, Literal

from pydantic import AwareDatetime, Field

from nightrun.messages.events import TryNumber
from nightrun.model.status import OrderStatus, Status
from nightrun.model.values import Frozen


class BookedStart(Frozen):
    run: int
    at: AwareDatetime


class JobReport(Frozen):
    job: str
    status: Status
    box: str | None
    run: int | None
    try_number: Annotated[int | None, TryNumber]
    start: AwareDatetime | None
    end: AwareDatetime | None
    exit_code: int | None
    next_start: AwareDatetime | None
    type: str
    noexec: bool
    monitor: bool
    date: Day | None
    """The business date of its latest run."""
    booked: tuple[BookedStart, ...] = ()
    """The next first. `next_start` counts them too."""
    override: tuple[str, ...] = ()
    """The keys that are overridden for its next run."""
    delayed_start: AwareDatetime | None = None
    """A start time that has come, and waits until the job's run for another date has ended."""


class TryReport(Frozen):
    job: str
    run: int
    try_number: Annotated[int, TryNumber]
    agent: str | None
    start: AwareDatetime | None
    end: AwareDatetime | None
    exit_code: int | None
    status: Status
    cause: str | None
    message: str | None
    again: Literal["retry", "requeue"] | None
    """How it followed the try before."""
    date: Day | None
    whole: int | None = None
    """If the try is of an item of a list, and `run` is that item's own: the job's run."""
    item: str | None = None
    item_number: int | None = None
    """Its place in the list, from 1."""


class RunReport(Frozen):
    job: str
    run: int
    status: Status
    start: AwareDatetime | None
    end: AwareDatetime | None
    exit_code: int | None
    message: str | None
    parent: int | None
    date: Day | None
    params: dict[str, str]


class PendingStop(Frozen):
    """A suspend or cancel that takes effect when the order's running step ends."""

    kind: Literal["suspend", "cancel"]
    by: str
    at: AwareDatetime
    comment: str | None


class OrderReport(Frozen):
    chain: str
    id: str
    status: OrderStatus | Literal["INACTIVE"]
    """INACTIVE is an order that is defined, and not under way."""
    number: int | None = None
    step: str | None = None
    job: str | None = None
    """The job that it waits for."""
    parent: int | None = None
    """The number of the order of which it is a branch."""
    date: Day | None = None
    run: int | None = None
    params: dict[str, str] = Field(default_factory=dict)
    start: AwareDatetime | None = None
    end: AwareDatetime | None = None
    next_start: AwareDatetime | None = None
    message: str | None = None
    actions: list[str] | None = None
    """The verbs that it allows now, if they were asked for."""
    pending: PendingStop | None = None
    """Given only along with `actions`."""


class Reason(Frozen):
    kind: str
    message: str
    job: str
    """The job that this reason is about."""
    depth: int = 0
    """0 for the job that was asked about, 1 for a job that it waits for, and so on."""
    cure: str | None = None
    """A command line that would clear it."""
    clears: tuple[str, ...] = Field(default=(), exclude=True)
    waits_for: tuple[str, ...] = Field(default=(), exclude=True)


class Why(Frozen):
    job: str
    status: Status
    root: Reason | None = None
    """The reason to see to first. Its `cure` is the one to try."""
    reasons: tuple[Reason, ...]


class NoticeReport(Frozen):
    """One that is on its board, or that orders wait for."""

    board: str
    notice: str
    posted_at: AwareDatetime | None
    posted_by: str | None
    expires_at: AwareDatetime | None
    waiting: int
    """How many orders wait at a step that names it."""
    taken: int
    """How many orders have passed with it, and may yet consume it."""


class GlobalReport(Frozen):
    name: str
    value: str
    set_at: AwareDatetime
    set_by: str


class RunWithTries(Frozen):
    run: RunReport
    tries: list[TryReport]


class MemberRun(RunWithTries):
    depth: int
    """1 for a member of the box that was asked about."""
    box: str


class GivenCommand(Frozen):
    at: AwareDatetime
    by: str
    command: str
    status: str | None = None
    """For `set-status`."""
    text: str | None = None
    comment: str | None = None


class DeferredReport(Frozen):
    number: int
    at: AwareDatetime
    by: str
    job: str | None
    command: str
    name: str | None
    """Of the global, agent, unit or event."""
    status: str | None
    comment: str | None


class Tested(Frozen):
    text: str
    job: str | None
    """None for a global, and for a job that is not defined here."""
    current: str | None
    """The job's status, or the global's value."""
    holds: bool


class JobCondition(Frozen):
    job: str
    condition: str | None
    names: list[str]
    """The jobs of this installation that it tests, each once."""
    withheld: bool = False
    """It is another team's job, so its condition is left out."""


class Depends(Frozen):
    condition: str | None
    holds: bool
    scheduled: bool
    tests: list[Tested]
    dependants: dict[str, list[str]]
    """Each with its tests of this job."""
    resources: dict[str, int | str]
    withheld: bool = False
    """It is another team's job, so its condition and resources are left out."""
