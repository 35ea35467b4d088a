"""A run for an earlier date borrows its jobs' statuses, and gives those of the current date back when it ends."""

from nightrun.messages.past_runs import PastRun, Result
from nightrun.model.status import RUNNING, Cause, Status
from nightrun_dependencies.rules.backfills.mending import note_what_is_left
from nightrun_dependencies.rules.jobs import dates
from nightrun_dependencies.rules.jobs.statuses import change, review_boxes
from nightrun_dependencies.rules.state.night import Night
from nightrun_dependencies.rules.state.rows import JobState


def ended(state: Night, name: str) -> None:
    job = state.jobs[name]
    if job.ordinary and job.ordinary.scope == name and not state.unfinished_run(name):
        dates.keep_for_a_rerun(state, job)
        note_what_is_left(state, job)
        _give_back(state, job)
        review_boxes(state, name)


def _give_back(state: Night, job: JobState) -> None:
    if job.ordinary and state.unfinished_run(job.name):
        dates.backdate(state, job.name, scope=job.name)  # It outlives its box, and gives back at its own end.
        return
    if result := job.ordinary:
        job.ordinary = None
        # One that was running when its status was set aside has ended since, and keeps that result.
        _take(
            state,
            job,
            Result(**dates.result_of(job)) if result.phase in RUNNING else result,
            "the run for another date is over",
        )
    for name in state.boxes.members_of(job.name):
        _give_back(state, state.jobs[name])


def reopen(state: Night, past: PastRun) -> None:
    """Puts the box and its contents back as they were for that date. Members that have come since sit out."""
    dates.backdate(state, past.box, scope=past.box)
    reason = f"run {past.run}, for {past.date}, is reopened"
    for job in (state.jobs[name] for name in (past.box, *state.boxes.contents(past.box))):
        if result := past.results.get(job.name):
            _take(state, job, result, reason)
        else:
            job.sits_out = True
            change(state, job, Status.INACTIVE, Cause.DATE, reason)


def _take(state: Night, job: JobState, result: Result, reason: str) -> None:
    for field, value in dates.result_of(result).items():
        setattr(job, field, value)
    if job.owed_by:
        job.sits_out = False  # Its box has started since, and waits for it.
    change(state, job, job.phase, Cause.DATE, reason)
