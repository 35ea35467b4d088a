"""Hold, ice and noexec. Each function raises Refused before it changes anything."""

from dataclasses import replace

from nightrun.errors import Refused
from nightrun.model.status import RUNNING, Cause, Status
from nightrun_dependencies.rules.jobs import deadlines, dropped
from nightrun_dependencies.rules.jobs.statuses import change, deactivate_contents, finish, review_boxes
from nightrun_dependencies.rules.runs import tries
from nightrun_dependencies.rules.state.night import Night
from nightrun_dependencies.rules.state.rows import Ending, JobState, Mark, Stage


def is_running(name: str, status: Status) -> str:
    return f"{name} is {status}" + ("" if status is Status.RUNNING else ", which counts as running")


def refuse_if_running(job: JobState) -> None:
    if job.phase in RUNNING:
        raise Refused(is_running(job.name, job.phase))


def check_hold(job: JobState) -> None:
    if job.phase in RUNNING:
        why = "A hold only keeps a job from starting, so let the run end or kill it, and then hold the job"
        raise Refused(f"{is_running(job.name, job.phase)}. {why}")


def check_off_hold(job: JobState) -> None:
    if not job.held:
        raise Refused(f"{job.name} is {job.status}, not ON_HOLD")


def check_ice(state: Night, job: JobState) -> None:
    for name in (job.name, *state.boxes.contents(job.name)):
        refuse_if_running(state.jobs[name])


def check_off_ice(job: JobState) -> None:
    if not job.iced:
        raise Refused(f"{job.name} is {job.status}, not ON_ICE")


def check_noexec(state: Night, job: JobState) -> None:
    if job.iced:
        raise Refused(f"{job.name} is on ice")
    check_ice(state, job)


def check_off_noexec(job: JobState) -> None:
    if not job.noexec:
        raise Refused(f"{job.name} is not on noexec")


def hold(state: Night, job: JobState, mark: Mark) -> None:
    """A waiting run has been withdrawn by now, and stays out of line."""
    check_hold(job)
    if job.iced:
        thaw(state, job, Cause.HOLD)
    job.held = mark
    change(state, job, job.phase, Cause.HOLD, str(mark))


def stop_on_error(state: Night, job: JobState) -> None:
    if not job.held and not job.iced:
        job.held = Mark("stop_on_error", state.now, job.message)
        change(state, job, job.phase, Cause.STOP_ON_ERROR, str(job.held))


def off_hold(state: Night, job: JobState, *, start: bool = True) -> None:
    check_off_hold(job)
    job.held = None
    runs = state.runs.of_job(job.name)
    if runs and (start or any(run.stage is not Stage.PARKED for run in runs)):
        for run in runs:
            if run.stage is Stage.PARKED and run.status is not Status.OVERDUE:
                run.due_at = None
                tries.join_line(state, run, Cause.OFF_HOLD)
        change(state, job, job.phase, Cause.OFF_HOLD)
        return
    _rejoin(state, job, Cause.OFF_HOLD)
    if start:
        state.agenda.jobs.setdefault(job.name, Cause.OFF_HOLD)
    else:
        for forget in (dropped.forget_times, dropped.forget_condition):
            forget(state, job, Cause.OFF_HOLD, "it was taken off hold with --no-start")


def ice(state: Night, job: JobState, mark: Mark) -> None:
    check_ice(state, job)
    contents = [state.jobs[name] for name in state.boxes.contents(job.name)]
    job.held = None
    _freeze(state, job, mark)
    for member in contents:
        if not member.iced:
            _freeze(state, member, replace(mark, through=job.name))
    deactivate_contents(state, job.name)
    review_boxes(state, job.name)


def _freeze(state: Night, job: JobState, mark: Mark) -> None:
    dropped.forget_all(state, job, Cause.ICE, f"it was put on ice {mark}")
    deadlines.no_longer_expected(state, job, Cause.ICE)
    job.iced = mark
    _reset(state, job, Status.INACTIVE, Cause.ICE, str(mark))


def off_ice(state: Night, job: JobState) -> None:
    """It starts nothing. In a running box, the job sits out that run: its successors did not wait for it."""
    check_off_ice(job)
    thaw(state, job, Cause.OFF_ICE)
    change(state, job, job.phase, Cause.OFF_ICE)


def thaw(state: Night, job: JobState, cause: Cause) -> None:
    """Ends the ice of a job and of what was iced with it. The caller records the job's own change."""
    source = job.iced and (job.iced.through or job.name)
    job.iced, job.phase = None, Status.INACTIVE
    for member in (state.jobs[name] for name in state.boxes.contents(job.name)):
        if member.iced and member.iced.through == source:
            member.iced = None
            change(state, member, Status.INACTIVE, cause)
    deactivate_contents(state, job.name)


def noexec(state: Night, job: JobState, mark: Mark) -> None:
    check_noexec(state, job)
    contents = [state.jobs[name] for name in state.boxes.contents(job.name)]
    was_held, job.held = job.held, None
    for each in (job, *contents):
        each.noexec = mark if each is job else each.noexec or replace(mark, through=job.name)
        if state.unfinished_run(each.name) and each.held:
            _rejoin(state, each, Cause.NOEXEC)
        elif runs := state.runs.of_job(each.name):
            for run in runs:
                finish(state, run, Ending(Status.SUCCESS, Cause.NOEXEC, "bypassed, as it is on noexec", exit_code=0))
        elif each.phase in (Status.SUCCESS, Status.ACTIVATED):
            change(state, each, each.phase, Cause.NOEXEC, str(mark))
        else:
            _rejoin(state, each, Cause.NOEXEC)
    if was_held or job.phase is Status.ACTIVATED:
        state.agenda.jobs.setdefault(job.name, Cause.NOEXEC)
    if was_held and job.phase is Status.SUCCESS:
        review_boxes(state, job.name)


def off_noexec(state: Night, job: JobState) -> None:
    check_off_noexec(job)
    source = job.noexec and (job.noexec.through or job.name)
    for each in (job, *(state.jobs[name] for name in state.boxes.contents(job.name))):
        if each is job or (each.noexec and each.noexec.through == source):
            each.noexec = None
            change(state, each, each.phase, Cause.OFF_NOEXEC)


def _rejoin(state: Night, job: JobState, cause: Cause) -> None:
    """In a running box, a job that has not yet succeeded gets its turn; one that has is not run twice."""
    if job.sits_out or not state.boxes.is_live(state.job(job.name).box):
        _reset(state, job, Status.INACTIVE, cause)
    elif job.phase is Status.SUCCESS:
        change(state, job, Status.SUCCESS, cause)
        review_boxes(state, job.name)
    else:
        _reset(state, job, Status.ACTIVATED, cause)


def _reset(state: Night, job: JobState, phase: Status, cause: Cause, message: str | None = None) -> None:
    runs = state.runs.of_job(job.name)
    for run in runs:
        finish(state, run, Ending(Status.CANCELED, cause, message), phase=phase)
    if not runs:
        change(state, job, phase, cause, message)
