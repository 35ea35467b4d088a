"""Agents on which each try succeeds in its job's usual time."""

import heapq
from collections.abc import Mapping
from datetime import datetime, timedelta
from math import ceil
from typing import Any, Literal, NamedTuple

from nightrun.messages.agent import Outcome, Specification
from nightrun.model.job import Job
from nightrun_dependencies.rules.state.night import Night
from nightrun_dependencies.rules.state.rows import Run
from nightrun_queries.durations import Estimate, History, estimate
from nightrun_simulator.agents import Agents, Execution

_INSTANT = timedelta(milliseconds=1)
_LEAST_LEFT = timedelta(seconds=10)
_GROWTH = 1.25
_NOISE = 0.3
"""The share of its spread that a slightly late try typically still needs."""


class Course(NamedTuple):
    """How a try is expected to go."""

    takes: timedelta
    spread: timedelta
    """How much longer it may well take."""
    basis: Literal["known", "guess", "overrun"]
    review_at: datetime
    """If it is still running then, it will be expected to take longer."""


def course_of(expected: Estimate, began: datetime, now: datetime, *, is_guess: bool) -> Course:
    """An overrun within the job's spread is noise, and soon over. What goes beyond that is expected once more.

    The time left is at most half of the time so far.
    The overrun is rounded up to one of a few steps, so that a forecast stays true for a while.
    """
    usual, spread = max(expected.usual, _INSTANT), expected.pessimistic - expected.usual
    if now < began + usual:
        return Course(usual, spread, "guess" if is_guess else "known", began + usual)
    least = max(_LEAST_LEFT, usual / 20)
    overrun = max(least / 2, spread * _NOISE)
    while began + usual + overrun <= now:
        overrun *= _GROWTH
    left = max(least, spread * _NOISE, min(overrun - spread, (usual + overrun) / 2))
    return Course(usual + overrun + left, max(spread, left), "overrun", began + usual + overrun)


class UsualAgents(Agents):
    def __init__(self, night: Night, histories: Mapping[str, History]) -> None:
        super().__init__({})
        self._night, self._histories, self._since = night, histories, night.now
        night.is_forecast = True
        self.courses: dict[int, Course] = {}
        """Of each run's latest try."""
        self._means = {run: tally.took / tally.timed for run, tally in night.items.tallies.items() if tally.timed}
        """How long the items of each unfinished list have really taken."""

    def is_guess(self, name: str, job: Job) -> bool:
        return not (job.is_box or job.expected_duration or name in self._histories)

    def ring_at(self, at: datetime, rank: tuple[datetime, str], name: str) -> None:
        """Puts something among the ends of tries. `ending` gives its name when its turn has come."""
        heapq.heappush(self._ends, (at, rank, name, Outcome.EXITED, 0))

    @property
    def ending(self) -> tuple[tuple[datetime, str], str]:
        """The rank and the id of the try that ends next."""
        return self._ends[0][1:3]

    def _course_of(self, spec: Specification, began: datetime) -> tuple[timedelta, int]:
        run = self._night.runs.rows.get(spec.run)
        job = run.definition if run else self._night.job(spec.job)
        expected = estimate(self._night.job(spec.job), self._histories.get(spec.job), run.date if run else None)
        if run and run.whole:
            expected = self._of_item(self._night.runs.rows[run.whole], expected)
        # A try that was out of sight on a silent agent may have ended long ago.
        now = began if run and run.agent in self._night.silent_agents else max(began, self._since)
        course = self.courses[spec.run] = course_of(expected, began, now, is_guess=self.is_guess(spec.job, job))
        return course.takes, next((code for code in range(256) if job.succeeds_with(code)), 0)

    def _of_item(self, whole: Run, expected: Estimate) -> Estimate:
        """A job's history is of whole lists. Its `expected_duration` is of one try, and so of one item."""
        assert whole.definition.for_each
        if mean := self._means.get(whole.id):
            return Estimate(mean, mean * (expected.pessimistic / max(expected.usual, _INSTANT)))
        if whole.job not in self._histories:
            return expected
        rounds = ceil(self._night.items.tally(whole.id).total / whole.definition.for_each.parallel)
        return Estimate(expected.usual / rounds, expected.pessimistic / rounds)

    def _place_of_end(self, execution: Execution, at: datetime) -> tuple[datetime, Any]:
        """A try that runs now must still be running for an action. The rank depends on no other job."""
        return max(at, self._since + _INSTANT), (execution.start, execution.job)
