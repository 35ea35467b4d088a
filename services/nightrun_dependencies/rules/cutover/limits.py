"""The limits of a box that was running in the other scheduler. They count from its true start."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from nightrun.messages.services import Served
from nightrun_dependencies.rules.jobs import deadlines
from nightrun_dependencies.rules.jobs.events import record_end_of_watch
from nightrun_dependencies.rules.jobs.statuses import timer_of
from nightrun_dependencies.rules.runs.specification import time_limit
from nightrun_dependencies.rules.state.night import Night
from nightrun_dependencies.rules.state.rows import BoxRanTooLong, Run


def watch(state: Night, run: Run, served: Served | None, *, was_due_here: bool) -> None:
    """Only those that are still ahead. A time that came here has armed the deadlines that count from it."""
    start = run.submitted_at
    if (limit := time_limit(run.definition)) and start + limit > state.now:
        state.set_timer(timer_of(run), start + limit, BoxRanTooLong(run=run.id))
    deadlines.taken_over(state, run.job, _due(run, served), counts_from_it=bool(served) and not was_due_here)


def stop_watching(state: Night, run: Run) -> None:
    state.timers.delete(timer_of(run))
    record_end_of_watch(state, run)


def passed(state: Night, run: Run, served: Served | None) -> Iterator[str]:
    """By their names in JIL."""
    warn, start = run.definition.warn, run.submitted_at
    lengths = {"term_run_time": time_limit(run.definition), "max_run_alarm": warn.longer_than if warn else None}
    yield from (key for key, limit in lengths.items() if isinstance(limit, timedelta) and start + limit <= state.now)
    if deadlines.is_late_to_complete(state, run.job, _due(run, served)):
        yield "must_complete_times"


def _due(run: Run, served: Served | None) -> datetime:
    """A deadline may belong to one start time, which a skewed clock's start comes just before."""
    return (served and served.until) or run.submitted_at
