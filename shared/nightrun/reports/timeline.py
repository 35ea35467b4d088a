"""Runs, windows and deadlines on a time axis."""

from datetime import datetime
from typing import Literal

from nightrun.model.status import Status
from nightrun.model.values import Frozen
from nightrun.reports.deadlines import DeadlineReport
from nightrun.windows.spans import Span


class Deadline(Frozen):
    kind: Literal["must_start", "must_complete"]
    due: datetime
    at: datetime
    met: datetime | None = None
    """When the job first started, or ended, after it was due. A result that an operator set counts as both."""


class Bar(Frozen):
    run: int
    status: Status
    start: datetime
    end: datetime | None


class Lane(Frozen):
    job: str
    boxes: list[str]
    """Those around it, from the innermost."""
    is_box: bool
    status: Status
    next_start: datetime | None
    runs: list[Bar]
    runs_left_out: int
    deadlines: list[Deadline]
    """Those of its latest due times, and of its next."""
    openings: list[Span] | None
    """Of its own window."""


class Timeline(Frozen):
    since: datetime
    now: datetime
    until: datetime
    monitored: list[Lane]
    monitored_total: int
    lanes: list[Lane]
    total: int


class PredictedTimeline(Timeline):
    predicted: list[DeadlineReport]
    """How the deadlines of the lanes' jobs stand, the most urgent first."""
