"""A start that was due or triggered, and will make no run, is always told."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from nightrun.model.status import Cause, Status
from nightrun_dependencies.rules.jobs.events import record_skip
from nightrun_dependencies.rules.jobs.obstacles import clock
from nightrun_dependencies.rules.state.night import Night
from nightrun_dependencies.rules.state.rows import JobState

BETWEEN_WARNINGS = timedelta(hours=20)
"""Under a day, so that a nightly job warns for each night, also when the clocks change."""


def warn(state: Night, job: JobState, cause: Cause, message: str) -> None:
    record_skip(state, job.name, job.status, cause, message, alarm=True)


def was_due(state: Night, times: Sequence[datetime]) -> str:
    return f"it was due at {clock(state, times[0])}" + (f" and {len(times) - 1:,} times more" if times[1:] else "")


def forget_times(state: Night, job: JobState, cause: Cause, reason: str) -> None:
    if job.due:
        message = f"{was_due(state, job.due)}, but {reason}"
        record_skip(state, job.name, job.status, cause, message, alarm=_awaits_its_time(state, job))
        state.jobs.put(job).due.clear()


def forget_raises(state: Night, job: JobState, cause: Cause, reason: str) -> None:
    if job.raises:
        times = f" {job.raises:,} times" if job.raises > 1 else ""
        warn(state, job, cause, f"its event was raised{times}, but {reason}")
        state.jobs.put(job).raises, job.raised_with = 0, []


def forget_condition(state: Night, job: JobState, cause: Cause, reason: str) -> None:
    if job.condition_came:
        warn(state, job, cause, f"its condition came true while it was kept back, but {reason}")
        state.jobs.put(job).condition_came = False


def forget_all(state: Night, job: JobState, cause: Cause, reason: str) -> None:
    for forget in (forget_times, forget_raises, forget_condition):
        forget(state, job, cause, reason)


def merge(state: Night, job: JobState, cause: Cause, what: str) -> None:
    """One run will serve a start and the one that has overtaken it. A job that is due often warns once a day."""
    is_news = job.merges_told_at is None or state.now - job.merges_told_at >= BETWEEN_WARNINGS
    if alarm := is_news and _awaits_its_time(state, job):
        state.jobs.put(job).merges_told_at = state.now
    message = f"{what}, and its next start has come while it still waits; one run will serve all that come meanwhile"
    record_skip(state, job.name, job.status, cause, message, alarm=alarm)


def _awaits_its_time(state: Night, job: JobState) -> bool:
    """A member is not due while its box is idle, or once it has had its turn."""
    return not state.job(job.name).box or job.phase is Status.ACTIVATED
