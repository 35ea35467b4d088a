"""Says which deadlines wait behind a job that has just failed."""

from collections.abc import Iterator
from datetime import datetime

from nightrun.model.status import FAILED, Status
from nightrun.reports.deadlines import Threat
from nightrun_simulator.forecast.blockers import Search, failure, found_by, search_for
from nightrun_simulator.forecast.mending import mended
from nightrun_simulator.forecast.outlook import Outlook
from nightrun_simulator.forecast.paths import Moment, leads
from nightrun_simulator.forecast.plans import Forecast, Goal
from nightrun_simulator.forecast.replay import FEW_RIVALS, followers, replay


def threats(outlook: Outlook, forecast: Forecast, failed: str) -> list[Threat]:
    """The most urgent first. The plan from before the failure tells them at once, if all went well in it."""
    night = outlook.snapshot.night
    inside = (name for name in night.boxes.contents(failed) if night.jobs[name].phase in FAILED)
    jobs = [name for name in inside if not night.job(name).is_box] or [failed]
    parts = followers(forecast, [forecast.parts.of[failed]])
    is_foreseen = parts <= forecast.plans.keys() and all(_was_foreseen(outlook, forecast, job) for job in jobs)
    if not is_foreseen or any(goal.met_at is None for goal in _goals(forecast, parts, outlook.now)):
        forecast = forecast.with_plans(replay(outlook, forecast, parts, most_rivals=FEW_RIVALS))
        late = (goal for goal in _goals(forecast, parts, outlook.now) if goal.is_late(forecast.until, outlook.now))
        searches: dict[object, Search] = {}
        others = found_by([search_for(outlook, forecast, goal, searches) for goal in late])
        forecast = mended(outlook, forecast, [*(failure(night, job) for job in jobs), *others])
    found = leads(
        night, forecast, [(run, False) for job in jobs for run in forecast.runs_of(job)[:1]], if_they_fail=True
    )
    behind = [
        Threat(job=goal.job, kind=goal.kind, deadline=goal.at, mend_by=lead.last_chance(goal.at).replace(microsecond=0))
        for goal in _goals(forecast, parts, outlook.now)
        if (moment := Moment.of(goal)) and (lead := found.get(moment)) and (moment.is_end or goal.job not in jobs)
    ]
    return sorted(behind, key=lambda threat: (threat.mend_by, threat.job, threat.kind))


def _goals(forecast: Forecast, parts: set[str], now: datetime) -> Iterator[Goal]:
    return (goal for part in parts for goal in forecast.plans[part].listed_goals() if goal.at > now)


def _was_foreseen(outlook: Outlook, forecast: Forecast, name: str) -> bool:
    job, runs = outlook.snapshot.night.jobs[name], forecast.runs_of(name)
    is_older = bool(runs and job.ended_at and forecast.plans[forecast.parts.of[name]].as_of < job.ended_at)
    return is_older and runs[0].status is Status.SUCCESS and runs[0].ready.since <= outlook.now
