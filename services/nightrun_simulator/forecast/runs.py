"""Lists the runs of a forecast."""

from collections.abc import Iterable
from datetime import datetime

from nightrun.model.patterns import matching
from nightrun.model.status import Status
from nightrun.reports.forecast import ForecastRun
from nightrun_dependencies.rules.state.night import Night
from nightrun_simulator.forecast.plans import Forecast, PlannedRun


def jobs_matching(night: Night, pattern: str | None) -> set[str]:
    """A box brings its members."""
    if pattern is None:
        return set(night.jobs.rows)
    names = matching(pattern, night.jobs.rows)
    return set(names).union(*map(night.boxes.contents, names))


def runs_until(night: Night, forecast: Forecast, jobs: Iterable[str], until: datetime) -> list[ForecastRun]:
    """In the order of their starts. Those that will not have started come last."""
    runs = (run for job in night.in_order(jobs) for run in forecast.runs_of(job) if run.submitted <= until)
    rows = [_row(night, run, until) for run in runs]
    return sorted(rows, key=lambda row: (row.start is None, row.start or until, row.type != "box"))


def _row(night: Night, run: PlannedRun, until: datetime) -> ForecastRun:
    start, end = (at if at and at <= until else None for at in (run.start, run.end))
    is_cut_short = (start, end) != (run.start, run.end)
    return ForecastRun(
        job=run.job,
        type="box" if run.is_box else "command",
        box=night.job(run.job).box,
        agent=run.agent if start else None,
        start=start,
        end=end,
        status=(Status.RUNNING if start else run.waits_as) if is_cut_short else run.status,
        guessed=run.is_guess,
    )
