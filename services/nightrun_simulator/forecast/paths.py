"""Follows planned runs: back to what decides when one ends, and on to all that a delay of one would delay."""

import heapq
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, timedelta
from itertools import count
from typing import NamedTuple

from nightrun.reports.deadlines import PathStep
from nightrun_dependencies.rules.state.night import Night
from nightrun_simulator.forecast.plans import Forecast, Goal, PlannedRun, Trail

_NEVER = datetime.max.replace(tzinfo=UTC)


def path_to(forecast: Forecast, last: PlannedRun, now: datetime) -> list[PathStep]:
    """Each process on it is let go by the end of the one before."""
    steps: list[PathStep] = []
    run: PlannedRun | None = last
    if last.is_box and last.ended and last.end:
        run = _cause(forecast, last.ended, last.end) or last
    seen = set()
    while run and id(run) not in seen:
        seen.add(id(run))
        has_started = run.start is not None and run.start < now
        before = None if has_started else _cause(forecast, run.begun or run.ready, run.start or run.submitted)
        waits_for = None if has_started else run.waits_for or (before.job if before else _first_wait(run, now))
        steps.append(PathStep(job=run.job, start=run.start, end=run.end, waits_for=waits_for, guessed=run.is_guess))
        run = before
    return steps[::-1]


def _first_wait(run: PlannedRun, now: datetime) -> str | None:
    return "its start time" if run.start and run.start > now else None


def _cause(forecast: Forecast, trail: Trail, at: datetime) -> PlannedRun | None:
    """The plan of another part may be a little younger or older, so its end need not be exactly then."""
    ended = (run for run in forecast.runs_of(trail.job or "") if run.end)
    return min(ended, key=lambda run: abs((run.end or at) - at), default=None)


class Moment(NamedTuple):
    """The start or the end of a planned run."""

    job: str
    at: datetime
    is_end: bool

    @classmethod
    def of(cls, goal: Goal) -> "Moment | None":
        return cls(goal.job, goal.met_at, goal.kind == "must_complete") if goal.met_at else None


class Lead(NamedTuple):
    """How a moment depends on the most pressing of some earlier ones."""

    time: timedelta
    """The least that passes between the two."""
    source: str
    latest: datetime = _NEVER
    """If the source comes later, a window on the way has closed."""

    def last_chance(self, deadline: datetime) -> datetime:
        return min(deadline - self.time, self.latest)


def leads(
    night: Night, forecast: Forecast, sources: Iterable[tuple[PlannedRun, bool]], *, if_they_fail: bool = False
) -> dict[Moment, Lead]:
    """For all that comes after the sources, each of which is a run's start or, with True, its end."""
    found: dict[Moment, Lead] = {}
    pending: list[tuple[datetime, int, PlannedRun, Moment]] = []
    numbers = count()

    def offer(run: PlannedRun, is_end: bool, lead: Lead) -> None:
        if (at := run.end if is_end else run.start) is None:
            return
        if run.start_by and not is_end:
            lead = lead._replace(latest=min(lead.latest, run.start_by - lead.time))
        if known := found.get(moment := Moment(run.job, at, is_end)):
            lead = max(known, lead, key=lambda each: each.time)._replace(latest=min(known.latest, lead.latest))
        if lead != known:
            found[moment] = lead
            heapq.heappush(pending, (at, next(numbers), run, moment))

    for run, is_end in sources:
        offer(run, is_end, Lead(timedelta(0), run.job))
    done: dict[Moment, Lead] = {}
    while pending:
        *_, run, moment = heapq.heappop(pending)
        # A run that waits for its own end, through a circle of conditions, adds no time and so is not offered again.
        if done.get(moment) != (lead := found[moment]):
            done[moment] = lead
            kinds = "se" if if_they_fail and run.job == lead.source else "sde"
            for later, is_end, time in _after(night, forecast, run, moment, kinds):
                offer(later, is_end, lead._replace(time=lead.time + time))
            if moment.is_end and not if_they_fail and (again := _next_by_time(forecast, run, moment.at)):
                offer(again, False, lead._replace(latest=min(lead.latest, again.submitted - lead.time)))
    return found


def _next_by_time(forecast: Forecast, run: PlannedRun, end: datetime) -> PlannedRun | None:
    """It is skipped if this run has not ended by then."""
    later = next((each for each in forecast.runs_of(run.job) if each is not run and each.submitted >= end), None)
    return later if later and later.ready.job is None else None


def _after(
    night: Night, forecast: Forecast, run: PlannedRun, moment: Moment, kinds: str
) -> Iterator[tuple[PlannedRun, bool, timedelta]]:
    if run.job not in night.jobs:
        return
    if moment.is_end:
        named = night.triggers.job_tests.get(run.job, {})
        released = [name for name, tests in named.items() if any(test.kind in kinds for test in tests)]
        boxes = (box for box in forecast.runs_of(night.job(run.job).box or "") if box.start and box.start <= moment.at)
        yield from ((box, True, timedelta(0)) for box in boxes if box.end and moment.at <= box.end)
    else:
        released = night.boxes.members_of(run.job)
        if run.end:
            yield run, True, timedelta(0) if run.is_box else run.end - moment.at
    for name in released:
        if (
            later := next((each for each in forecast.runs_of(name) if each.submitted >= moment.at), None)
        ) and later.start:
            # A wait for a rival would be much the same at a later time. A wait for a window would not.
            is_queued = later.waits_for and later.begun and later.begun.job
            yield later, False, later.start - later.submitted if is_queued else timedelta(0)
