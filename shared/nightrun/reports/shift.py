"""What the HTTP API reports about a pause, and for the handover of a shift."""

from datetime import date as Day
from typing import Literal

from pydantic import AwareDatetime

from nightrun.messages.events import AnyStatus, Notification
from nightrun.model.status import Cause, OrderStatus, Status
from nightrun.model.values import Frozen
from nightrun.reports.access import ReadOnly
from nightrun.reports.jobs import Reason


class Signed(Frozen):
    by: str
    at: AwareDatetime
    comment: str | None


class BusyRun(Frozen):
    job: str
    run: int
    status: Status
    agent: str | None
    start: AwareDatetime | None


class PauseReport(Frozen):
    paused: Signed | None
    running: tuple[BusyRun, ...]
    """During a pause, the runs that have a process, or may have one."""
    waiting: tuple[BusyRun, ...]
    """During a pause, the runs whose process has ended, and that wait for their result."""


class Action(Signed):
    command: str
    job: str
    """As it was given: the job, a box around it, a pattern, or an order as `CHAIN,ID`."""
    detail: str | None
    """The member of `rerun --from`, or the status of `set-status` and `complete`. Options follow it."""


class Failure(Frozen):
    job: str
    """`CHAIN,ID`, if an order failed for a reason of its own."""
    run: int | None
    chain: str | None = None
    order: str | None = None
    date: Day | None
    time: AwareDatetime
    status: AnyStatus
    message: str | None
    actions: tuple[Action, ...]
    """The accepted commands from then until the job succeeded or failed again."""
    succeeded: AwareDatetime | None
    now: AnyStatus | None
    """The order's status, if it has one, or else the job's. Null if the job has been deleted."""


class StoppedOrder(Frozen):
    """One that has halted, is suspended or asks a question, and goes on only when an operator says so."""

    chain: str
    id: str
    branch: str | None
    """The id of the branch that has stopped, if it is not the order itself."""
    status: OrderStatus
    step: str
    date: Day | None
    at: AwareDatetime
    by: str
    message: str | None
    actions: list[str] | None = None
    """The verbs that it allows now, if they were asked for."""


class DroppedStarts(Frozen):
    job: str
    cause: Cause
    count: int
    first: AwareDatetime
    last: AwareDatetime
    message: str | None
    """Of the last."""


class OpenBox(Frozen):
    job: str
    run: int
    date: Day | None
    start: AwareDatetime | None
    reasons: tuple[Reason, ...]


class MarkReport(Signed):
    job: str
    kind: Literal["hold", "ice", "noexec"]
    through: str | None
    """The box that was marked, if it was not the job itself."""
    read_only: ReadOnly = False


class PendingOverride(Frozen):
    job: str
    keys: tuple[str, ...]


class ShiftReport(Frozen):
    """Failures and dropped starts are those of the period. The rest is what stands at its end, however old."""

    since: AwareDatetime
    until: AwareDatetime
    paused: Signed | None
    failures: tuple[Failure, ...]
    dropped: tuple[DroppedStarts, ...]
    open_boxes: tuple[OpenBox, ...]
    orders: tuple[StoppedOrder, ...]
    alarms: tuple[Notification, ...]
    marks: tuple[MarkReport, ...]
    overrides: tuple[PendingOverride, ...] = ()
    left_out: dict[str, int]
    """For each list that was too long, the number of older rows that it lacks."""
