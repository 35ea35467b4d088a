"""Rules that span definitions: what one job cannot get wrong alone."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from datetime import datetime
from typing import Literal

from nightrun.checks.calendars import check_calendars
from nightrun.checks.capacity import check_capacity
from nightrun.checks.chains import check_chains
from nightrun.checks.channels import check_channels
from nightrun.checks.flow import check_flow
from nightrun.checks.retries import check_retries
from nightrun.checks.schedules import check_schedules
from nightrun.checks.teams import check_teams
from nightrun.checks.windows import check_windows
from nightrun.errors import did_you_mean
from nightrun.model.condition_parser import parse_condition
from nightrun.model.conditions import JobTest, Test
from nightrun.model.estate import MAX_BOX_DEPTH, Definitions, Origin, Problem
from nightrun.model.job import Job
from nightrun.model.nesting import boxes_around

_SUGGESTION_BUDGET = 30_000
"""Names compared in one check. A suggestion for each of many faults in a large estate would take hours."""


def check_estate(
    definitions: Definitions,
    origins: Mapping[str, Mapping[str, Origin]],
    *,
    whole: bool,
    now: datetime,
    zone: str = "UTC",
) -> list[Problem]:
    """The problems that the definitions named in `origins`, which were just loaded, bring to the estate.

    Unless it is `whole`, the estate may hold more than `definitions`. A name that has an origin and no definition
    was refused by its reader, and nothing is said about those that refer to it.
    """
    check = _Check(definitions.jobs, origins.get("jobs", {}), whole)
    problems = [*check.memberships(), *check.nesting(), *check.loaded_jobs()]
    problems += check_flow(definitions.jobs, origins.get("jobs", {}))
    # A pass over a large estate is slow however little it asks of each job, so these checks share one.
    special = check.special
    problems += check_chains(definitions, origins, special, whole=whole)
    problems += (of_calendars := list(check_calendars(definitions, origins, special, whole=whole, today=now.date())))
    if not any(problem.severity == "error" for problem in of_calendars):
        problems += check_schedules(definitions, origins, special, now=now, zone=zone)
    problems += check_retries(definitions, origins, special, whole=whole)
    problems += check_capacity(definitions, origins, check.boxes, whole=whole)
    problems += check_windows(definitions, origins, special, whole=whole, now=now, zone=zone)
    problems += check_channels(definitions, origins, special, whole=whole)
    problems += check_teams(definitions, origins)
    return sorted(problems, key=lambda problem: (problem.file, problem.line))


class _Check:
    def __init__(self, jobs: Mapping[str, Job], loaded: Mapping[str, Origin], whole: bool) -> None:
        self.jobs, self.loaded, self.whole = jobs, loaded, whole
        self.special: dict[str, Job] = {}
        """The loaded jobs with a key that the checks of times, chains, retries or mail begin from."""
        self.boxes: dict[str, Job] = {}
        self.members: dict[str, str] = {}
        """Each with the name of its box."""
        for name, job in jobs.items():
            if job.type == "box":
                self.boxes[name] = job
            if job.box is not None:
                self.members[name] = job.box
        self.around: dict[str | None, dict[str, Job]] = {}
        self.budget = _SUGGESTION_BUDGET

    def memberships(self) -> Iterator[Problem]:
        stranded: dict[str, list[str]] = {}
        for name, box in self.members.items():
            if box in self.boxes:
                continue
            if box not in self.jobs:
                if name in self.loaded and box not in self.loaded:
                    message = f"its box {box} {self._absent(box, name)}"
                    yield self._problem(name, "error" if self.whole else "warning", "undefined-box", message)
            elif name in self.loaded:
                yield self._problem(name, "error", "not-a-box", f"{box} is not a box, so no job can be in it")
            elif box in self.loaded:
                stranded.setdefault(box, []).append(name)
        for name, members in stranded.items():
            yield self._problem(name, "error", "not-a-box", f"it must stay a box while it holds {_some(members)}")

    def nesting(self) -> Iterator[Problem]:
        """Climbs from each box to one that is measured already, so that every box is visited once."""
        depths: dict[str, int | None] = {}
        """Counts the box itself. None is in or under a cycle."""
        blamed: dict[str, str | None] = {}
        """The nearest loaded box at or above each."""
        for start in self.boxes if any(name in self.loaded for name in self.boxes) else ():
            trail: dict[str, None] = {}
            above: str | None = start
            while above and above not in depths and above not in trail and above in self.boxes:
                trail[above] = None
                above = self.jobs[above].box
            if above in trail:
                names = list(trail)
                yield from self._cycle(names[names.index(above) :])
                depths |= trail
                continue
            depth, culprit = depths.get(above or "", 0), blamed.get(above or "")
            for name in reversed(trail):
                depth = depths[name] = None if depth is None else depth + 1
                culprit = blamed[name] = name if name in self.loaded else culprit
                if depth == MAX_BOX_DEPTH + 1 and culprit:
                    message = f"boxes are nested more than {MAX_BOX_DEPTH} deep, from {name} down"
                    yield self._problem(culprit, "error", "too-deep", message)

    def loaded_jobs(self) -> Iterator[Problem]:
        """It also fills `special`."""
        for name in self.loaded:
            if (job := self.jobs.get(name)) is None:
                continue
            if (
                job.schedule
                or job.skip_on
                or job.run_window
                or job.window
                or job.on_exit
                or job.mail
                or job.retry.wait_in_queue
            ):
                self.special[name] = job
            for reason in job.unsupported:
                yield self._problem(name, "warning", "unsupported", f"{reason}; starting it will fail")
            if not (tests := job.all_tests()):
                continue
            named = _jobs_named(tests)
            for other in named:
                if other not in self.jobs and other not in self.loaded:
                    message = f"a condition names {other}, which {self._absent(other, name)}"
                    yield self._problem(name, "warning", "undefined-job", message)
            if job.condition and job.box and not self._around(job).keys().isdisjoint(named):
                boxes = self._around(job)
                awaited = _jobs_named(parse_condition(job.condition).tests)
                if box := next((other for other in awaited if other in boxes and other in self.boxes), None):
                    message = f"it waits for its own box {box}, which is running whenever the job could start"
                    yield self._problem(name, "warning", "waits-for-own-box", message)

    def _cycle(self, names: list[str]) -> Iterator[Problem]:
        if culprit := next((name for name in names if name in self.loaded), None):
            at = names.index(culprit)
            through = f", through {_some(names[at + 1 :] + names[:at])}" if len(names) > 1 else ""
            yield self._problem(culprit, "error", "box-cycle", f"this box is inside itself{through}")

    def _around(self, job: Job) -> dict[str, Job]:
        if (boxes := self.around.get(job.box)) is None:
            boxes = self.around[job.box] = boxes_around(job, self.jobs.get)
        return boxes

    def _absent(self, name: str, wanted_by: str) -> str:
        self.budget -= len(self.jobs)
        hint = did_you_mean(name, self.jobs.keys() - {wanted_by}) if self.budget >= 0 else ""
        return ("is not defined" if self.whole else "is not in these files, so it must be loaded already") + hint

    def _problem(self, name: str, severity: Literal["error", "warning"], code: str, message: str) -> Problem:
        at = self.loaded[name]
        return Problem(file=at.file, line=at.line, severity=severity, code=code, message=f"job {name}: {message}")


def _jobs_named(among: Iterable[Test]) -> Collection[str]:
    return {test.job: None for test in among if isinstance(test, JobTest) and not test.instance}


def _some(names: list[str]) -> str:
    return ", ".join(names[:5]) + (f" and {len(names) - 5:,} more" if len(names) > 5 else "")
