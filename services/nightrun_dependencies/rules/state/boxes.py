"""Which jobs are in which box, and which of them keep it open."""

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from nightrun.model import nesting
from nightrun.model.job import Job
from nightrun.model.status import FAILED, IN_LINE, Status
from nightrun_dependencies.rules.state.rows import (
    Definition,
    JobState,
)

_LIVE = frozenset({Status.RUNNING, Status.ACTIVATED, Status.OVERDUE, *IN_LINE})


@dataclass(slots=True)
class Members:
    all: set[str] = field(default_factory=set)
    open: set[str] = field(default_factory=set)
    """Those that keep a running box from ending."""
    failed: set[str] = field(default_factory=set)
    fatal: set[str] = field(default_factory=set)
    """The box terminators among the failed."""
    arriving: set[str] = field(default_factory=set)
    """Jobs whose move into the box has yet to take effect."""

    def parts(self) -> tuple[set[str], ...]:
        return self.all, self.open, self.failed, self.fatal, self.arriving


class Boxes:
    def __init__(
        self, definitions: Mapping[str, Definition], jobs: Mapping[str, JobState], runs: Container[int | None]
    ) -> None:
        self._definitions, self._jobs, self._runs = definitions, jobs, runs
        self.members: defaultdict[str, Members] = defaultdict(Members)
        self.moving: set[str] = set()
        """Jobs whose change of box has yet to take effect."""

    def index(self, name: str) -> None:
        row = self._definitions[name]
        if row.job.box:
            self.members[row.job.box].all.add(name)
            self.tally(self._jobs[name])
        if move := row.move:
            self.moving.add(name)
            if move.to:
                self.members[move.to].arriving.add(name)
            if move.to and move.awaited_by:
                self.members[move.to].open.add(name)

    def unindex(self, name: str) -> None:
        self.moving.discard(name)
        for members in (self.members[box] for box in self._definitions[name].boxes):
            for names in members.parts():
                names.discard(name)

    def take_from(self, old: "Boxes", but: set[str]) -> None:
        """All that it knows, but of these jobs."""
        self.members, self.moving = old.members, old.moving - but
        for members in self.members.values():
            for names in members.parts():
                if names:
                    names -= names & but

    def absorb(self, other: "Boxes") -> None:
        self.moving |= other.moving
        for box, members in other.members.items():
            for own, names in zip(self.members[box].parts(), members.parts(), strict=True):
                own |= names

    def tally(self, job: JobState) -> None:
        row = self._definitions[job.name]
        for box in (row.job.box, row.also_counts_for) if row.move else (row.job.box,):
            if not box:
                continue
            members, counts = self.members[box], not (job.iced or job.sits_out)
            is_open = counts and (job.held or job.owed_by or job.phase is Status.ACTIVATED or job.run in self._runs)
            has_failed = counts and job.phase in FAILED and not job.owed_by
            (members.open.add if is_open else members.open.discard)(job.name)
            (members.failed.add if has_failed else members.failed.discard)(job.name)
            (members.fatal.add if has_failed and row.job.box_terminator else members.fatal.discard)(job.name)

    def is_running(self, name: str | None) -> bool:
        return name is not None and self._jobs[name].phase is Status.RUNNING

    def is_live(self, name: str | None) -> bool:
        """Whether it runs, or waits for its turn in a box that does."""
        return name is not None and self._jobs[name].phase in _LIVE

    def members_of(self, box: str) -> list[str]:
        return in_order(self._definitions, self.members[box].all) if box in self.members else []

    def contents(self, box: str, *, into_running: bool = True) -> Iterator[str]:
        """Members at every depth."""
        for name in self.members_of(box):
            yield name
            if into_running or not self.is_running(name):
                yield from self.contents(name, into_running=into_running)

    def around(self, name: str) -> Iterator[str]:
        job = self._job(name)
        return iter(nesting.boxes_around(job, self._job) if job.box else ())

    def zone_of(self, name: str) -> str | None:
        return nesting.zone_of(self._job(name), self._job)

    def sharing_its_run(self, name: str) -> Iterator[str]:
        """Those around it, up to where a job's latest run is no part of its box's."""
        for box in self.around(name):
            job = self._jobs[name]
            if job.owed_by or job.sits_out or self._is_from_before(job, self._jobs[box]):
                return
            yield (name := box)

    def _is_from_before(self, inner: JobState, outer: JobState) -> bool:
        """A new run of the outer box may wait in line, and owes the inner box a turn only once it has begun."""
        return self.is_running(inner.name) and self._job(inner.name).is_box and (inner.run or 0) < (outer.run or 0)

    def _job(self, name: str) -> Job:
        return self._definitions[name].job


def in_order(definitions: Mapping[str, Definition], names: Iterable[str]) -> list[str]:
    return sorted(names, key=lambda name: definitions[name].position)
