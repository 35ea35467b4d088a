"""Which schedules tell that a job is expected, for jobs whose deadlines are times of day."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Self

from nightrun.model import nesting
from nightrun.model.condition_parser import parse_condition
from nightrun.model.conditions import Condition, JobTest, Join, tests
from nightrun.model.job import Job
from nightrun_dependencies.rules.state.rows import Definition


class Origins:
    """A job's origins are the scheduled jobs that lead to its start, through boxes and conditions.

    They are worked out when they are asked for. A change of a job forgets only those that were read from it.
    """

    def __init__(self, definitions: Mapping[str, Definition]) -> None:
        self._definitions, self._is_fixed = definitions, False
        self.timed: set[str] = set()
        """The jobs that have a deadline at a time of day."""
        self._of: dict[str, frozenset[str]] = {}
        self._awaiting: defaultdict[str, set[str]] = defaultdict(set)
        self._unknown: set[str] = set()
        """Those of `timed` that are not in `_of` and `_awaiting`."""
        self._sources: dict[str, frozenset[str]] = {}
        """For any job on the way, the origins that it hands on."""
        self._readers: defaultdict[str, set[str]] = defaultdict(set)
        self._gates: dict[str, frozenset[str]] = {}
        """For any job on the way, the jobs with `skip_on` that lie on every way to it, itself included."""
        self._behind: defaultdict[str, set[str]] = defaultdict(set)

    @classmethod
    def fixed(cls, origins: Mapping[str, Iterable[str]], gates: Mapping[str, frozenset[str]] | None = None) -> Self:
        """For a part of an estate, which lacks the jobs in between. It never computes or forgets."""
        made = cls({})
        made._is_fixed, made.timed, made._gates = True, set(origins), dict(gates or {})
        for job, found in origins.items():
            made._note(job, frozenset(found))
        return made

    def of(self, job: str) -> frozenset[str]:
        """Empty too for a job that has no such deadline."""
        if job in self._unknown:
            self._unknown.remove(job)
            self._note(job, self._work_out(job).union(self._scheduled(job)[:1]))
        return self._of.get(job, frozenset())

    def awaiting(self, origin: str) -> Iterable[str]:
        self._work_out_all()
        return sorted(self._awaiting.get(origin, ()))

    def gates_of(self, job: str) -> frozenset[str]:
        """When one of these is skipped, nothing is left that would start the job."""
        return self._gates.get(job, frozenset()) - {job} if self.of(job) else frozenset()

    def behind(self, gate: str) -> list[str]:
        self._work_out_all()
        return sorted(self._behind.get(gate, ()))

    def _work_out_all(self) -> None:
        for job in tuple(self._unknown):
            self.of(job)

    def index(self, name: str) -> None:
        if self._is_fixed:
            return
        self._forget(name)
        if (warn := self._definitions[name].job.warn) and warn.fixed_times:
            self.timed.add(name)
            self._unknown.add(name)

    def absorb(self, other: "Origins") -> None:
        if not self._is_fixed:
            for name in other._definitions if self._sources else ():
                self._forget(name)
            self.timed |= other.timed
            self._unknown |= other.timed

    def unindex(self, name: str) -> None:
        if not self._is_fixed:
            self._forget(name)
            self.timed.discard(name)
            self._unknown.discard(name)

    def take_from(self, old: Self, but: set[str]) -> None:
        """Which jobs are timed, but for these. Their origins are worked out anew."""
        self.timed = old.timed - but
        self._unknown = set(self.timed)

    def _note(self, job: str, origins: frozenset[str]) -> None:
        self._of[job] = origins
        for origin in origins:
            self._awaiting[origin].add(job)
        for gate in self.gates_of(job):
            self._behind[gate].add(job)

    def _forget(self, name: str) -> None:
        pending = [name] if self._sources else []
        while pending:
            self._sources.pop(name := pending.pop(), None)
            for gate in self._gates.pop(name, ()):
                self._behind[gate].discard(name)
            pending += self._readers.pop(name, ())
            if name in self._of:
                self._unknown.add(name)
                for origin in self._of.pop(name):
                    self._awaiting[origin].discard(name)

    def _work_out(self, name: str) -> frozenset[str]:
        """Without recursion, as a chain may be as long as the estate."""
        before: dict[str, list[str]] = {}
        order, pending = [], [(name, False)]
        while pending:
            job, is_ready = pending.pop()
            if is_ready:
                order.append(job)
            elif job not in self._sources:
                is_source = self._scheduled(job) == [job]
                self._sources[job] = frozenset([job] if is_source else ())
                before[job] = [] if is_source else self._before(job)
                for other in filter(None, (*before[job], self._box_of(job))):
                    self._readers[other].add(job)
                pending += [(job, True), *((other, False) for other in before[job])]
                if is_source and (box := self._box_of(job)):
                    pending.append((box, False))  # A schedule that a box further out is given must be noticed.
        # One pass is enough, unless jobs wait for each other in a circle.
        while [job for job in order if self._take_in(job, before[job])]:
            pass
        for job in order:
            self._note_gates(job, before[job])
        return self._sources[name]

    def _note_gates(self, name: str, before: list[str]) -> None:
        ways = [self._gates.get(other, frozenset()) for other in before]
        gates = ways[0].intersection(*ways[1:]) if ways[1:] else ways[0] if ways else frozenset()
        if gates := gates | {name} if (job := self._job(name)) and job.skip_on and not job.schedule else gates:
            self._gates[name] = gates

    def _take_in(self, job: str, before: list[str]) -> bool:
        """Whether it has gained any. Jobs in a row share one set."""
        had = self._sources[job]
        parts = {had, *(self._sources[other] for other in before)}
        largest = max(parts, key=len)
        gained = [part for part in parts if part is not largest and not part <= largest]
        self._sources[job] = largest.union(*gained) if gained else largest
        return len(self._sources[job]) > len(had)

    def _before(self, name: str) -> list[str]:
        job = self._job(name)
        if job and job.box:
            return [job.box]
        return list(_awaited(parse_condition(job.condition).condition)) if job and job.condition else []

    def _scheduled(self, name: str) -> list[str]:
        """The job and the boxes around it, if they have a schedule, from the innermost."""
        if (job := self._job(name)) is None:
            return []
        return [each for each, found in {name: job, **nesting.boxes_around(job, self._job)}.items() if found.schedule]

    def _box_of(self, name: str) -> str | None:
        return job.box if (job := self._job(name)) else None

    def _job(self, name: str) -> Job | None:
        return self._definitions[name].job if name in self._definitions else None


def _awaited(condition: Condition) -> Iterator[str]:
    """An old result satisfies a test with no look-back, so beside one that has, it says nothing of tonight."""
    if isinstance(condition, Join):
        fresh = [part for part in condition.parts if condition.operator == "&" and _looks_back(part)]
        for part in fresh or condition.parts:
            yield from _awaited(part)
    elif isinstance(condition, JobTest) and _is_for_work_done(condition):
        yield condition.job


def _looks_back(condition: Condition) -> bool:
    named = (test for test in tests(condition) if isinstance(test, JobTest))
    return any(_is_for_work_done(test) and test.look_back is not None for test in named)


def _is_for_work_done(test: JobTest) -> bool:
    return test.kind in "sde" and not test.instance
