"""What a play has shown of one part."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields
from datetime import datetime, timedelta
from itertools import groupby
from operator import attrgetter
from typing import Any, NamedTuple

from nightrun.model.status import Status
from nightrun.model.warnings import DeadlineKind
from nightrun.reports.deadlines import DeadlineReport
from nightrun.reports.forecast import Missed
from nightrun_locks.rules.rows import Semaphore
from nightrun_simulator.forecast.loads import Loads
from nightrun_simulator.forecast.parts import Parts


class Delay(NamedTuple):
    """One stretch of a critical path. They sort by how much they are to blame."""

    is_overrun: bool
    length: timedelta
    job: str
    waits_for: str = ""
    """Empty if the job is running."""
    is_guess: bool = False


NO_DELAY = Delay(False, timedelta(0), "")


class Trail(NamedTuple):
    """What has led to an instant of the play."""

    job: str | None
    """The one whose process has just ended. None if a time has come."""
    since: datetime
    """When the first job on the way was due."""
    variance: float = 0
    """The sum of the squares of the seconds that each job on the way may well add."""
    worst: Delay = NO_DELAY


@dataclass(slots=True)
class PlannedRun:
    job: str
    submitted: datetime
    ready: Trail
    status: Status
    """At the end of the play."""
    is_box: bool
    is_guess: bool
    waits_as: Status
    start: datetime | None = None
    begun: Trail | None = None
    end: datetime | None = None
    ended: Trail | None = None
    is_bypassed: bool = False
    """It ends without having opened, or started a process."""
    agent: str | None = None
    waits_for: str | None = None
    """The last thing that kept it in line."""
    failure: str | None = None
    """Why it is expected to fail."""
    start_by: datetime | None = None
    """When its window closes."""

    def __reduce__(self) -> tuple[Any, ...]:
        """Several times as quick as the default."""
        return PlannedRun, _values(self)


_values = attrgetter(*(each.name for each in fields(PlannedRun)))


class Wait(NamedTuple):
    """Of a run, in line behind others."""

    length: timedelta
    waits_for: str
    behind: str
    """The job whose end lets it go."""


class Signal(NamedTuple):
    """A change in a job that other parts depend on."""

    at: datetime
    rank: tuple[Any, ...]
    """Within that instant: (0, start, job) after the end of a try, (1, timer) with a due time, or else (2,)."""
    job: str
    status: Status | None
    """None if the job has come due."""
    exit_code: int | None
    trail: Trail
    is_skip: bool = False
    """With no status: it has not come due, but been skipped for a day of its `skip_on`."""


class Use(NamedTuple):
    """A run holds a semaphore, or waits for it."""

    since: datetime
    until: datetime
    amount: int
    limit: int | None


class Goal(NamedTuple):
    """A deadline."""

    job: str
    kind: DeadlineKind
    at: datetime
    met_at: datetime | None
    is_armed: bool
    """Already, when the play began."""
    counts_from: datetime | None = None
    """For a job that no schedule leads to: a run before this is for an earlier deadline."""

    def is_late(self, until: datetime, now: datetime) -> bool:
        """And yet to be met."""
        return self.met_at > max(self.at, now) if self.met_at else self.at <= until


@dataclass(slots=True)
class Plan:
    as_of: datetime
    until: datetime
    shape: int | None
    expires: datetime
    """By then the live state will have changed, or will have failed to."""
    is_cut_short: bool = False
    """There were too many runs to play as far as was asked."""
    thinned_at: datetime | None = None
    """From then on it leaves out a job that is due very often."""
    runs: dict[str, list[PlannedRun]] = field(default_factory=dict)
    size: int = 0
    """The number of runs."""
    goals: Sequence[Goal] = ()
    skips: Sequence[Missed] = ()
    deadlines: Sequence[DeadlineReport] = ()

    signals: Sequence[Signal] = ()
    last_ends: dict[str, datetime | None] = field(default_factory=dict)
    """Of the jobs that send signals, when the play began."""

    is_rough: bool = False
    """It was played without its rivals, who were too many."""
    waits: dict[str, Wait] = field(default_factory=dict)
    """For each job, the last that was seen with the rivals."""
    uses: dict[Semaphore, list[Use]] = field(default_factory=dict)
    peaks: dict[Semaphore, Use] = field(default_factory=dict)
    """For each, one use that covers all of them."""
    choices: frozenset[frozenset[Semaphore]] = frozenset()
    """The agents among which a run was placed."""
    needs: frozenset[str] = frozenset()
    """The names of the locks, queues, resources and machines that its runs ask for, in lower case."""
    rivals: frozenset[str] = frozenset()
    """The parts that it competes with, which must be played with it."""

    def listed_goals(self) -> Iterator[Goal]:
        """Those that are armed and, for a job that has none pending, its next."""
        for _, same in groupby(self.goals, lambda goal: goal[:2]):
            goals = list(same)
            yield from (armed := [goal for goal in goals if goal.is_armed])
            if not any(goal.at >= self.as_of for goal in armed):
                yield from [goal for goal in goals if not goal.is_armed and (goal.met_at or goal.at <= self.until)][:1]


Plans = Mapping[str, Plan]


@dataclass(frozen=True)
class Forecast:
    parts: Parts
    plans: Plans
    until: datetime
    loads: Loads | None = None
    """Of at least these plans, if they have been added up."""

    @property
    def unplanned(self) -> set[str]:
        is_whole = len(self.plans) == len(self.parts.members)
        return set() if is_whole else self.parts.members.keys() - self.plans.keys()

    def runs_of(self, job: str) -> Sequence[PlannedRun]:
        """In the order in which they are submitted."""
        plan = self.plans.get(self.parts.of.get(job, ""))
        return plan.runs.get(job, ()) if plan else ()

    def size(self, parts: Iterable[str]) -> int:
        """About how many runs it takes to play them."""
        return sum(
            max(len(self.parts.members[part]), plan.size if (plan := self.plans.get(part)) else 0) for part in parts
        )

    def with_plans(self, newer: Plans) -> "Forecast":
        return Forecast(self.parts, {**self.plans, **newer}, self.until)
