"""Chooses the timeline's rows, and works out the windows and deadlines that go with them."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import datetime
from typing import Literal, NamedTuple

from nightrun import rel
from nightrun.model.deadlines import deadline
from nightrun.model.job import Job
from nightrun.model.status import FAILED, IN_LINE, RUNNING, Status
from nightrun.model.values import Frozen
from nightrun.windows.algebra import Unusable, Windows
from nightrun.windows.spans import Span
from nightrun_queries.graphs.outline import Outline

MAX_OPENINGS = 200


class Standing(NamedTuple):
    status: Status
    monitor: bool
    end: datetime | None
    next_start: datetime | None


class Deadline(Frozen):
    kind: Literal["must_start", "must_complete"]
    due: datetime
    at: datetime
    met: datetime | None = None
    """When the job first started, or ended, after it was due. A result that an operator set counts as both."""


def ordered(outline: Outline, standings: Mapping[str, Standing], search: str, since: datetime) -> list[str]:
    """Each box is followed by its members, and goes by the most urgent of them. A box that matches brings them all."""

    def urgency(name: str) -> tuple[int, float]:
        status, _, end, next_start = standings[name]
        is_recent = end is not None and end >= since
        if status in (Status.OVERDUE, Status.UNKNOWN) or (status in FAILED and is_recent):
            return 0, 0
        if status in RUNNING or status in IN_LINE:
            return 1, 0
        return (2, 0) if is_recent else (3, next_start.timestamp()) if next_start else (4, 0)

    wanted, groups = search.casefold(), []
    for top in outline.members.get(None, ()):
        names = [name for name in outline.within(top) if name in standings]
        if wanted:
            found = {name for name in names if wanted in name.casefold()}
            kept = found.union(*map(outline.around, found), *map(outline.within, found))
            names = [name for name in names if name in kept]
        if names:
            groups.append(names)
    groups.sort(key=lambda names: min(map(urgency, names)))
    return [name for names in groups for name in names]


def coming_deadlines(job: Job, due: datetime | None, zone: str) -> Iterator[Deadline]:
    if job.warn and due:
        if at := deadline(job, job.warn.must_start, due, zone):
            yield Deadline(kind="must_start", due=due, at=at)
        if at := deadline(job, job.warn.must_complete, due, zone):
            yield Deadline(kind="must_complete", due=due, at=at)


def openings(job: Job, windows: Windows, within: Span) -> list[Span] | None:
    """None without a window of its own, or with one that is only known once a run is submitted."""
    if job.window is None or rel.is_expression(job.window):
        return None
    with suppress(Unusable):
        return windows.spans(job.window, job.zone, within)[:MAX_OPENINGS]
    return []
