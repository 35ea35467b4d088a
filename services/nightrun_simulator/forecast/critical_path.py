"""Says which jobs decide when a job ends."""

from nightrun.messages.commands import Resume
from nightrun.model.patterns import no_such_job
from nightrun.model.status import Status
from nightrun.reports.deadlines import PathStep
from nightrun_simulator.forecast.blockers import Search
from nightrun_simulator.forecast.mending import mended
from nightrun_simulator.forecast.outlook import Outlook
from nightrun_simulator.forecast.paths import path_to
from nightrun_simulator.forecast.plans import Forecast


def critical_path(outlook: Outlook, forecast: Forecast, name: str) -> list[PathStep]:
    """To the end of the job's present or next run. If that is blocked, as if it were cleared now."""
    night, now = outlook.snapshot.night, outlook.now
    if name not in night.jobs:
        raise no_such_job(name, night.jobs)
    goals = (goal for goal in forecast.plans[forecast.parts.of[name]].listed_goals() if goal.job == name)
    by = min((goal.at for goal in goals if goal.met_at is None or goal.met_at > now), default=forecast.until)
    is_under_way = night.jobs[name].phase is Status.ACTIVATED or night.unfinished_run(name)
    search = Search(outlook.snapshot, forecast, now if is_under_way else max(now, by))
    search.look_behind(name)
    if search.found:
        forecast = mended(outlook, forecast, search.found)
    blockers = {each.job: each for each in reversed(search.found) if not isinstance(each.cure, Resume)}
    return [
        step.model_copy(update={"waits_for": f"an operator, as it {blockers[step.job].what}"})
        if step.job in blockers
        else step
        for run in forecast.runs_of(name)[:1]
        for step in path_to(forecast, run, now)
    ]
