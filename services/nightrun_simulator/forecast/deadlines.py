"""Says how deadlines stand in a forecast."""

from collections.abc import Collection, Sequence
from datetime import datetime, timedelta
from itertools import chain
from math import sqrt

from nightrun.messages.commands import Resume
from nightrun.model.values import format_duration
from nightrun.reports.deadlines import DeadlineReport
from nightrun_simulator.forecast.blockers import Blocker, Search, found_by, search_for
from nightrun_simulator.forecast.mending import mended
from nightrun_simulator.forecast.outlook import Outlook
from nightrun_simulator.forecast.paths import Lead, Moment, leads, path_to
from nightrun_simulator.forecast.plans import Delay, Forecast, Goal, Plan, PlannedRun, Trail

_SECOND = timedelta(seconds=1)
_TIME_TO_ANSWER = timedelta(minutes=1)
"""A run that only needs its result could get that at the deadline itself, and then nobody would be warned."""


def add_reports(outlook: Outlook, forecast: Forecast, plans: Collection[Plan]) -> None:
    """To those of the forecast's plans that are new."""
    now, searches = outlook.now, dict[object, Search]()
    listed = [(plan, list(plan.listed_goals())) for plan in plans if plan.goals]
    failing: dict[Goal, list[PlannedRun]] = {}
    for goal in (goal for _, goals in listed for goal in goals if goal.is_late(forecast.until, now)):
        search = search_for(outlook, forecast, goal, searches)
        failing[goal], search.failing = search.failing, []
    cleared = _Cleared(outlook, forecast, blockers) if (blockers := found_by(searches.values())) else None
    for plan, goals in listed:
        plan.deadlines = [
            (cleared.report(goal) if cleared and goal in failing else None)
            or _report(forecast, goal, now, failing.get(goal, ()))
            for goal in goals
        ]


def _trail_to(forecast: Forecast, goal: Goal) -> Trail | None:
    ends = (
        (run.end, run.ended) if goal.kind == "must_complete" else (run.start, run.begun)
        for run in forecast.runs_of(goal.job)
    )
    return next((trail for at, trail in ends if at and at == goal.met_at), None)


def _report(forecast: Forecast, goal: Goal, now: datetime, failing: Sequence[PlannedRun] = ()) -> DeadlineReport:
    expected, trail = goal.met_at, _trail_to(forecast, goal)
    is_late = expected > goal.at if expected else goal.at <= forecast.until
    cause = None
    if is_late and not (expected and expected <= now):
        cause = (
            _in_words(trail.worst) if trail else "nothing that is foreseen in the next 24 hours would bring it about"
        )
        cause = next((f"{run.job} is expected to fail: {run.failure}" for run in failing), cause)
    return DeadlineReport(
        job=goal.job,
        kind=goal.kind,
        deadline=goal.at,
        expected=expected,
        slack_seconds=(goal.at - expected) // _SECOND if expected else None,
        state="at_risk" if is_late else "on_time",
        pessimistic=expected and expected + round(sqrt(trail.variance if trail else 0)) * _SECOND,
        cause=cause,
    ).at(now)


def _in_words(delay: Delay) -> str:
    length = format_duration(round(delay.length / _SECOND) * _SECOND)
    if delay.is_overrun:
        return f"{delay.job} is running for longer than usual"
    if delay.waits_for:
        return f"{delay.job} waits {length} for {delay.waits_for}"
    if not delay.job:
        return "it is due too late"
    guess = ", which is a guess: it has no history and no expected_duration" if delay.is_guess else ""
    return f"the longest job on its critical path is {delay.job}, at {length}{guess}"


class _Cleared:
    """The forecast as it would be with the blockers out of the way."""

    def __init__(self, outlook: Outlook, forecast: Forecast, blockers: Collection[Blocker]) -> None:
        self._now, self._forecast = outlook.now, mended(outlook, forecast, blockers)
        self._pause = next((each for each in blockers if isinstance(each.cure, Resume)), None)
        others = [each for each in blockers if not isinstance(each.cure, Resume)]
        self._blockers = {each.job: each for each in reversed(others)}
        sources = [(run, each.keeps_running) for each in others if (run := self._run_of(each))]
        self._leads = leads(outlook.snapshot.night, self._forecast, sources)
        runs = (run for plan in self._forecast.plans.values() for same in plan.runs.values() for run in same)
        paused = [(run, False) for run in runs if run.start and run.start >= self._now] if self._pause else []
        self._pause_leads = leads(outlook.snapshot.night, self._forecast, paused)

    def report(self, late: Goal) -> DeadlineReport | None:
        """None if the blockers are not what makes it late."""
        goals = self._forecast.plans[self._forecast.parts.of[late.job]].goals
        goal = next((goal for goal in goals if goal[:3] == late[:3]), None)
        if not (goal and (moment := Moment.of(goal)) and (late.met_at is None or moment.at < late.met_at)):
            return None
        report, paused = _report(self._forecast, goal, self._now), self._pause_leads.get(moment)
        lead = self._leads.get(moment) or (None if paused else self._through_capacity(goal, moment))
        blocker = self._blockers.get(lead.source) if lead else None
        clear_by = min(each.last_chance(goal.at) for each in (lead, paused) if each)
        if blocker and blocker.keeps_running:
            clear_by = min(clear_by, goal.at - _TIME_TO_ANSWER)
        # Clearing it now is in time exactly if the play says so.
        elif moment.at <= goal.at:
            clear_by = max(clear_by, self._now + _SECOND)
        blocked = {
            "blocked_by": blocker.job if blocker else goal.job,
            "clear_by": (clear_by if moment.at <= goal.at else min(clear_by, self._now)).replace(microsecond=0),
            "cause": "; ".join(map(str, filter(None, (self._pause, blocker, report.cause)))),
        }
        return report.model_copy(update=blocked).at(self._now)

    def _run_of(self, blocker: Blocker) -> PlannedRun | None:
        return next(
            (run for run in self._forecast.runs_of(blocker.job) if run.submitted >= (blocker.not_before or self._now)),
            None,
        )

    def _through_capacity(self, goal: Goal, moment: Moment) -> Lead:
        """It waits for something that a blocked job holds."""
        last = next((run for run in self._forecast.runs_of(goal.job) if moment.at in (run.start, run.end)), None)
        on_path = (step.job for step in (path_to(self._forecast, last, self._now) if last else ()))
        source = next((job for job in chain(on_path, self._blockers) if job in self._blockers), "")
        return Lead(moment.at - max(self._now, last.ready.since if last else self._now), source)
