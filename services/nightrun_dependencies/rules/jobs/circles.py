"""Stops jobs that start each other in a circle faster than anybody can have meant."""

from dataclasses import replace
from datetime import timedelta

from nightrun.model.status import Cause
from nightrun_dependencies.rules.jobs.statuses import change
from nightrun_dependencies.rules.state.night import Night
from nightrun_dependencies.rules.state.rows import JobState, Laps, Mark

MOST_LAPS = 60
HELD_BY = "circle"
_MINUTE = timedelta(minutes=1)
_NAMED = 10


def blame(state: Night, job: JobState, by: str | None) -> None:
    """Notes the job that causes this one's next start. With none, a member's cause is taken to be its box."""
    if by != (job.laps and job.laps.by):
        state.jobs.put(job).laps = replace(job.laps or Laps(by, state.now), by=by) if by else None


def is_stopped(state: Night, job: JobState) -> bool:
    """Counts a start that is about to happen. If it is one too many, the circle's idle jobs are put on hold."""
    if job.laps is None:
        return False
    laps = job.laps if state.now - job.laps.since < _MINUTE else Laps(job.laps.by, state.now)
    state.jobs.put(job).laps = replace(laps, count=laps.count + 1)
    if laps.count < MOST_LAPS or not (circle := _circle_of(state, job)):
        return False
    path = " -> ".join([*circle[:_NAMED], "..." if circle[_NAMED:] else circle[0]])
    reason = f"jobs started each other more than {MOST_LAPS} times in a minute: {path}"
    for each in (state.jobs[name] for name in circle):
        is_started_by_its_box = each.laps is None
        state.jobs.put(each).laps = None
        if not (each.held or each.iced or is_started_by_its_box or state.unfinished_run(each.name)):
            each.held = Mark(HELD_BY, state.now, reason)
            change(state, each, each.phase, Cause.CIRCLE, reason)
    return True


def _circle_of(state: Night, job: JobState) -> list[str]:
    """In the order in which they start each other. Empty if the causes of its start do not lead back to it."""
    causes = {job.name: None}
    while (by := job.laps.by if job.laps else state.job(job.name).box) in state.jobs and by and by not in causes:
        job, causes[by] = state.jobs[by], None
    first, *others = causes
    return [first, *reversed(others)] if by == first else []
