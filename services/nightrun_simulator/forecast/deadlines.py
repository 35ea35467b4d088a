"""Says how deadlines stand in a forecast, what a failure threatens, and which path leads to a job's end."""

from collections.abc import Collection, Iterator, Sequence
from datetime import datetime, timedelta
from itertools import groupby
from math import sqrt

from nightrun.messages.commands import Resume
from nightrun.model.patterns import no_such_job
from nightrun.model.status import FAILED, Status
from nightrun.model.values import format_duration
from nightrun.reports.deadlines import DeadlineReport, PathStep, Threat
from nightrun_simulator.forecast.blockers import Blocker, Search, failure, mended
from nightrun_simulator.forecast.outlook import Outlook
from nightrun_simulator.forecast.paths import Lead, Moment, leads, path_to
from nightrun_simulator.forecast.plans import Delay, Forecast, Goal, Plan, PlannedRun, Trail

_SECOND = timedelta(seconds=1)


def add_reports(outlook: Outlook, forecast: Forecast, plans: Collection[Plan]) -> None:
    """To those of the forecast's plans that are new."""
    now, searches = outlook.now, dict[datetime, Search]()
    listed = [(plan, list(_listed(plan))) for plan in plans if plan.goals]
    for goal in (goal for _, goals in listed for goal in goals if _is_late(goal, forecast.until, now)):
        by = max(goal.at, now)
        search = searches.get(by) or searches.setdefault(by, Search(outlook.snapshot, forecast, by))
        search.look_behind(goal.job, must_end=goal.kind == "must_complete")
    blockers = {str(each): each for search in searches.values() for each in search.found}.values()
    cleared = _Cleared(outlook, forecast, blockers) if blockers else None
    for plan, goals in listed:
        plan.deadlines = [
            (cleared.report(goal) if cleared and _is_late(goal, forecast.until, now) else None)
            or _report(forecast, goal, now)
            for goal in goals
        ]


def _listed(plan: Plan) -> Iterator[Goal]:
    """Those that are armed and, for a job that has none pending, its next."""
    for _, same in groupby(plan.goals, lambda goal: goal[:2]):
        goals = list(same)
        yield from (armed := [goal for goal in goals if goal.is_armed])
        if not any(goal.at >= plan.as_of for goal in armed):
            yield from [goal for goal in goals if not goal.is_armed and (goal.met_at or goal.at <= plan.until)][:1]


def _is_late(goal: Goal, until: datetime, now: datetime) -> bool:
    """And yet to be met."""
    return goal.met_at > max(goal.at, now) if goal.met_at else goal.at <= until


def _moment_of(goal: Goal) -> Moment | None:
    return Moment(goal.job, goal.met_at, goal.kind == "must_complete") if goal.met_at else None


def _trail_to(forecast: Forecast, goal: Goal) -> Trail | None:
    ends = (
        (run.end, run.ended) if goal.kind == "must_complete" else (run.start, run.begun)
        for run in forecast.runs_of(goal.job)
    )
    return next((trail for at, trail in ends if at and at == goal.met_at), None)


def _report(forecast: Forecast, goal: Goal, now: datetime) -> DeadlineReport:
    expected, trail = goal.met_at, _trail_to(forecast, goal)
    is_late = expected > goal.at if expected else goal.at <= forecast.until
    cause = None
    if is_late and not (expected and expected <= now):
        cause = (
            _in_words(trail.worst) if trail else f"it is not expected to {goal.kind.removeprefix('must_')} within a day"
        )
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
        self._now, self.forecast = outlook.now, mended(outlook, forecast, blockers)
        self._blockers = {each.job: each for each in reversed(list(blockers))}
        self._pause = next((each for each in blockers if isinstance(each.cure, Resume)), None)
        sources = [(run, each.keeps_running) for each in blockers for run in self.forecast.runs_of(each.job)[:1]]
        if self._pause:
            runs = (run for plan in self.forecast.plans.values() for same in plan.runs.values() for run in same)
            sources += [(run, False) for run in runs if run.start and run.start >= self._now]
        self.leads = leads(outlook.snapshot.night, self.forecast, sources)

    def report(self, late: Goal) -> DeadlineReport | None:
        """None if the blockers are not what makes it late."""
        goals = self.forecast.plans[self.forecast.parts.of[late.job]].goals
        goal = next((goal for goal in goals if goal[:3] == late[:3]), None)
        if not (goal and goal.met_at and (late.met_at is None or goal.met_at < late.met_at)):
            return None
        report = _report(self.forecast, goal, self._now)
        lead = self.leads.get(Moment(goal.job, goal.met_at, goal.kind == "must_complete")) or self._through_capacity(
            goal
        )
        blocker = self._pause or self._blockers[lead.source]
        cause = "; ".join(filter(None, (str(blocker), report.cause)))
        # Clearing it now is in time exactly if the play says so.
        clear_by = lead.last_chance(goal.at)
        clear_by = max(clear_by, self._now + _SECOND) if goal.met_at <= goal.at else min(clear_by, self._now)
        blocked = {
            "blocked_by": goal.job if self._pause else blocker.job,
            "clear_by": clear_by.replace(microsecond=0),
            "cause": cause,
        }
        return report.model_copy(update=blocked).at(self._now)

    def _through_capacity(self, goal: Goal) -> Lead:
        """It waits for something that a blocked job holds."""
        assert goal.met_at
        last = next((run for run in self.forecast.runs_of(goal.job) if goal.met_at in (run.start, run.end)), None)
        on_path = (step.job for step in (path_to(self.forecast, last, self._now) if last else ()))
        return Lead(
            goal.met_at - self._now, next((job for job in on_path if job in self._blockers), next(iter(self._blockers)))
        )


def threats(outlook: Outlook, forecast: Forecast, failed: str) -> list[Threat]:
    """The most urgent first. The plan from before the failure tells them at once, if it had the job's run."""
    night = outlook.snapshot.night
    inside = (name for name in night.boxes.contents(failed) if night.jobs[name].phase in FAILED)
    jobs = [name for name in inside if not night.job(name).is_box] or [failed]
    if not all(_was_foreseen(outlook, forecast, job) for job in jobs):
        forecast = mended(outlook, forecast, [failure(night, job) for job in jobs])
    found = leads(
        night, forecast, [(run, False) for job in jobs for run in forecast.runs_of(job)[:1]], if_they_fail=True
    )
    parts = {forecast.parts.of[moment.job] for moment in found}
    goals = (goal for part in parts for goal in forecast.plans[part].goals if goal.at > outlook.now)
    behind = [
        Threat(job=goal.job, kind=goal.kind, deadline=goal.at, mend_by=lead.last_chance(goal.at).replace(microsecond=0))
        for goal in goals
        if (moment := _moment_of(goal)) and (lead := found.get(moment)) and not (goal.job in jobs and not moment.is_end)
    ]
    return sorted(behind, key=lambda threat: (threat.mend_by, threat.job, threat.kind))


def _was_foreseen(outlook: Outlook, forecast: Forecast, name: str) -> bool:
    job, runs = outlook.snapshot.night.jobs[name], forecast.runs_of(name)
    is_older = bool(runs and job.ended_at and forecast.plans[forecast.parts.of[name]].as_of < job.ended_at)
    return is_older and runs[0].status is Status.SUCCESS and runs[0].ready.since <= outlook.now


def critical_path(outlook: Outlook, forecast: Forecast, name: str) -> list[PathStep]:
    """To the end of the job's present or next run. If that is blocked, as if it were cleared now."""
    night, now = outlook.snapshot.night, outlook.now
    if name not in night.jobs:
        raise no_such_job(name, night.jobs)
    deadlines = [
        goal.at for goal in _listed(forecast.plans[forecast.parts.of[name]]) if goal.job == name and _is_open(goal, now)
    ]
    is_under_way = night.jobs[name].phase is Status.ACTIVATED or night.unfinished_run(name)
    search = Search(
        outlook.snapshot, forecast, now if is_under_way else max(now, min(deadlines, default=forecast.until))
    )
    search.look_behind(name)
    if search.found:
        forecast = mended(outlook, forecast, search.found)
    runs: Sequence[PlannedRun] = forecast.runs_of(name)
    blockers = {each.job: each for each in reversed(search.found) if not isinstance(each.cure, Resume)}
    return [
        step.model_copy(update={"waits_for": f"an operator, as it {blockers[step.job].what}"})
        if step.job in blockers
        else step
        for step in (path_to(forecast, runs[0], now) if runs else ())
    ]


def _is_open(goal: Goal, now: datetime) -> bool:
    return goal.met_at is None or goal.met_at > now
