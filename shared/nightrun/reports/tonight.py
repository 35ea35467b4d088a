"""The console's overview of all jobs, and its page for one."""

from typing import Any, Literal

from pydantic import AwareDatetime

from nightrun.model.estate import Origin
from nightrun.model.status import Status
from nightrun.model.values import Frozen
from nightrun.reports.access import ReadOnly
from nightrun.reports.deadlines import DeadlineReport
from nightrun.reports.jobs import JobReport

Group = Literal["failed", "late", "at_risk", "waiting", "running", "held", "other"]
"""The most urgent first."""
DeadlineState = Literal["at_risk", "missed", "on_time"]


class JobMark(Frozen):
    kind: str
    by: str
    at: AwareDatetime
    comment: str | None


class JobLine(JobReport):
    group: Group
    message: str | None
    late: str | None
    """The warning that it is late, if that still stands."""
    marks: list[JobMark]
    deadline: DeadlineReport | None = None
    """The most urgent of its deadlines."""
    read_only: ReadOnly = False


class Tonight(Frozen):
    counts: dict[Group, int]
    """Of the jobs that pass all filters but `group`."""
    jobs: list[JobLine]
    stopped_orders: int
    """How many orders have halted or are suspended, whatever the filters."""


class DeadlinePage(Frozen):
    counts: dict[DeadlineState, int]
    """Of the deadlines that pass all filters but `state`."""
    deadlines: list[DeadlineReport]
    """Those at risk, the missed, the blocked or tight, and then the safe, each with the least slack first."""


class JobDetail(JobLine):
    definition: dict[str, Any]
    origin: Origin
    boxes: list[str]
    """Those around it, outermost first."""
    rerun_box: str | None
    """The outermost of those that has a run to reopen."""
    is_scheduled: bool
    """It or a box around it."""
    actions: list[str]
    """The verbs that it allows now."""
    overridden: list[str]
    """The keys that an override replaces in its next run."""
    withheld: str | None = None
    """Why the caller sees no more than how the job stands: it is another team's."""


class JobResult(Frozen):
    run: int
    status: Status
    start: AwareDatetime
    end: AwareDatetime


class JobRevision(Frozen):
    number: int
    at: AwareDatetime
    by: str
    comment: str | None
    definition: dict[str, Any] | None
    """Null where the revision removed the job."""
