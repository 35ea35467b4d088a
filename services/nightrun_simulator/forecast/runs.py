"""Lists the runs of a forecast."""

from collections.abc import Callable, Iterable
from datetime import datetime
from typing import Any

from nightrun.closure import closure
from nightrun.errors import NightrunError
from nightrun.model.patterns import matching
from nightrun.model.status import Status
from nightrun_dependencies.rules.state.night import Night
from nightrun_simulator.forecast.outlook import Outlook
from nightrun_simulator.forecast.plans import Forecast, Plan, PlannedRun
from nightrun_simulator.forecast.play import MAX_RUNS, FullPlay
from nightrun_simulator.forecast.replay import replay


def jobs_matching(night: Night, pattern: str | None) -> set[str]:
    """A box brings its members."""
    if pattern is None:
        return set(night.jobs.rows)
    names = matching(pattern, night.jobs.rows)
    return set(names).union(*map(night.boxes.contents, names))


def runs_until(night: Night, forecast: Forecast, jobs: Iterable[str], until: datetime) -> list[dict[str, Any]]:
    """Each gives the same JSON as its `ForecastRun`. In the order of their starts, and those that have none last."""
    runs = (run for job in night.in_order(jobs) for run in forecast.runs_of(job) if run.submitted <= until)
    rows = [_row(night, run, until) for run in runs]
    return sorted(rows, key=lambda row: (row["start"] is None, row["start"] or until, row["type"] != "box"))


def _row(night: Night, run: PlannedRun, until: datetime) -> dict[str, Any]:
    start = run.start if run.start and run.start <= until else None
    end = run.end if run.end and run.end <= until else None
    is_cut_short = start is not run.start or end is not run.end
    return {
        "job": run.job,
        "type": "box" if run.is_box else "command",
        "box": night.job(run.job).box,
        "agent": run.agent if start else None,
        "start": start,
        "end": end,
        "status": (Status.RUNNING if start else run.waits_as) if is_cut_short else run.status,
        "guessed": run.is_guess,
    }


def reaches(plans: Iterable[Plan], until: datetime) -> bool:
    """Whether they have all their runs until then."""
    return all((plan.thinned_at or plan.until) >= until for plan in plans)


def reaching(outlook: Callable[[], Outlook], forecast: Forecast, jobs: Iterable[str], until: datetime) -> Forecast:
    """This forecast, if it has all of the jobs' runs until then, or else a new one."""
    parts = forecast.parts
    plans = (forecast.plans[part] for part in closure((parts.of[job] for job in jobs), parts.before))
    if reaches(plans, until):
        return forecast
    played = replay(outlook(), Forecast(parts, {}, until), (), FullPlay)
    if cut := next((plan.until for plan in played.values() if plan.is_cut_short), None):
        raise NightrunError(f"a forecast has at most {MAX_RUNS:,} runs, which takes it to {cut:%F %H:%M} UTC")
    return Forecast(parts, played, until)
