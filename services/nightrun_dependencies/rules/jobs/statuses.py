"""Every change of status passes through here: it is recorded, and whatever it may release goes on the agenda."""

from nightrun import topics
from nightrun.messages.services import Finished
from nightrun.model.status import FINAL, IN_LINE, RUNNING, Cause, Status
from nightrun_dependencies.rules.backfills.lookup import borrower_of
from nightrun_dependencies.rules.jobs import deadlines, dropped
from nightrun_dependencies.rules.jobs.dates import backdate, keep_for_a_rerun, make_ordinary
from nightrun_dependencies.rules.jobs.events import is_backdated, record_skip, record_status
from nightrun_dependencies.rules.jobs.skips import Skip
from nightrun_dependencies.rules.jobs.triggers import wake_dependants
from nightrun_dependencies.rules.runs import items
from nightrun_dependencies.rules.state.night import Night
from nightrun_dependencies.rules.state.rows import Ending, JobState, Run, Stage

_BUSY = RUNNING | IN_LINE | {Status.OVERDUE}


def change(
    state: Night, job: JobState, phase: Status, cause: Cause, message: str | None = None, run: Run | None = None
) -> None:
    """Also to be called, with the phase as it is, after a mark has been set or cleared."""
    previous, job.phase = job.status, phase
    job.status = job.shown_status()
    if phase is not Status.ACTIVATED:
        job.excused = None
    state.jobs.put(job)
    state.boxes.tally(job)
    if job.owed_by:
        state.agenda.boxes.turns[job.name] = None
    if state.boxes.moving:
        state.agenda.boxes.turns.update(
            dict.fromkeys(n for n in (job.name, *state.boxes.contents(job.name)) if n in state.boxes.moving)
        )
    # Overruling a success with a success is news: it releases dependants once more.
    if job.status is previous and cause is not Cause.SET_STATUS and run is None:
        return
    # A run that was under way when a failure stopped its job still has a result of its own.
    record_status(
        state,
        job.name,
        run.status if run and run.status in FINAL and phase in FINAL else job.status,
        previous,
        cause,
        message,
        run,
    )
    state.call_orders(job.name)
    if job.status not in _BUSY:
        # The end of a hold only uncovers an old result.
        is_news = run is not None or cause not in (Cause.OFF_HOLD, Cause.NOEXEC, Cause.DATE)
        wake_dependants(state, job, was_busy=previous in _BUSY, is_news=is_news)


def advance(state: Night, run: Run, status: Status, cause: Cause, message: str | None = None) -> None:
    """A change in a run that goes on."""
    previous, state.runs.put(run).status = run.status, status
    if run.whole:
        items.advanced(state, run)
        return
    job = state.jobs.put(state.jobs[run.job])
    if len(state.runs.by_job[run.job]) > 1:
        if status is not previous or cause is Cause.ORDER:
            record_status(state, job.name, status, previous, cause, message, run)
        _show_one_of_several(state, job)
        return
    job.try_number, job.started_at = run.try_number, run.started_at
    if job.phase is not status:
        change(state, job, status, cause, message, run)


def _show_one_of_several(state: Night, job: JobState) -> None:
    """A job that serves several orders is running if any of its runs is."""
    runs = (state.runs[number] for number in state.runs.by_job[job.name])
    shown = next((run for run in runs if run.status in RUNNING), state.runs[next(iter(state.runs.by_job[job.name]))])
    job.run, job.phase, job.try_number, job.started_at = shown.id, shown.status, shown.try_number, shown.started_at
    state.jobs.put(job).status = job.shown_status()


def finish(state: Night, run: Run, ending: Ending, *, phase: Status | None = None) -> None:
    """Ends a run. With a `phase`, the run is dropped, and the job takes that phase instead of the run's result."""
    job, previous, never_opened = state.jobs[run.job], run.status, run.stage is not Stage.OPEN
    run.stage, run.status, run.ended_at = Stage.OVER, ending.status, ending.at or state.now
    run.exit_code, run.message = ending.exit_code, ending.message
    state.runs.archive(run)
    state.runs.unindex(run)
    state.timers.delete(timer_of(run))
    if run.whole:
        items.ended(state, run, ending)
        return
    if run.definition.for_each:
        job.leftover = items.leftover_of(state, run)
    _tell_those_who_wait(state, run, ending if phase is None else None)
    if state.runs.by_job[run.job]:
        record_status(state, job.name, run.status, previous, ending.cause, ending.message, run)
        if not is_backdated(state, run) and any(is_backdated(state, other) for other in state.runs.of_job(run.job)):
            _set_aside(state, job, run, phase or run.status)
        _show_one_of_several(state, job)
        return
    if not is_backdated(state, run):
        make_ordinary(state, job)
    elif job.ordinary and job.ordinary.scope == job.name:
        state.agenda.earlier_dates[job.name] = None
    if job.held and job.held.with_run:
        job.held = None
    job.run, job.try_number, job.started_at = run.id, run.try_number, run.started_at
    if phase is None:
        conclude(state, job, ending, run)
    else:
        change(state, job, phase, ending.cause, ending.message, run)
        review_boxes(state, job.name)
    if never_opened and phase is not Status.ACTIVATED:
        deactivate_contents(state, job.name)


def _set_aside(state: Night, job: JobState, run: Run, phase: Status) -> None:
    """The job serves an order for an earlier date too, which is not to have the last word."""
    job.run, job.phase, job.try_number, job.date = run.id, phase, run.try_number, run.date
    job.started_at, job.ended_at, job.ended_in = run.started_at, run.ended_at, state.counted("event")
    job.exit_code, job.message, job.ordinary = run.exit_code, run.message, None
    backdate(state, job.name, scope=job.name)
    job.ended_at = job.exit_code = job.message = None


def _tell_those_who_wait(state: Night, run: Run, result: Ending | None) -> None:
    state.call_orders(run.job)
    if run.parent:
        state.agenda.parents[run.parent] = None
    if run.order:
        state.agenda.orders.ended_steps.append((run.order, result))
    elif run.definition.schedule and not state.jobs[run.job].ordinary:
        state.send(topics.CALENDAR, Finished(kind="jobs", job=run.job, at=state.now))
    if state.jobs[run.job].backfill:
        state.agenda.backfilled.append(run)
    # A hold would cost the job tonight's run, and a backfill stops by itself.
    stops = run.definition.stop_on_error and run.cause is not Cause.BACKFILL and not borrower_of(state, run.job)
    if result and result.status is Status.FAILURE and stops:
        state.agenda.stops[run.job] = None


def skip(state: Night, job: JobState, why: Skip) -> None:
    """The job sits this turn out, with all that is inside it, and its last result releases nobody again."""
    reason = why.reason
    # A skip for another date must call off none of tonight's deadlines.
    cause = Cause.BACKFILL if borrower_of(state, job.name) else Cause.CALENDAR
    record_skip(state, job.name, job.status, cause, reason, alarm=why.is_late)
    if not job.ordinary:
        keep_for_a_rerun(state, job)
        if why.is_late:
            job.due.clear()
        else:
            dropped.forget_times(state, job, Cause.CALENDAR, reason)
            deadlines.skipped(state, job.name)
    for each in (job, *(state.jobs[name] for name in state.boxes.contents(job.name, into_running=False))):
        if not state.unfinished_run(each.name):
            if not each.ordinary:
                deadlines.no_longer_expected(state, each, Cause.CALENDAR)
            change(state, each, Status.INACTIVE, Cause.CALENDAR, reason)
    review_boxes(state, job.name)


def deactivate_contents(state: Night, box: str) -> None:
    """Members that waited for this box to start would now wait in vain."""
    for name in state.boxes.contents(box, into_running=False):
        if state.jobs[name].phase is Status.ACTIVATED:
            change(state, state.jobs[name], Status.INACTIVE, Cause.BOX)


def conclude(state: Night, job: JobState, ending: Ending, run: Run | None = None) -> None:
    """Gives a job a result."""
    if ending.status in FINAL:
        job.ended_at, job.ended_in = ending.at or state.now, state.counted("event") + 1
    job.exit_code, job.message = ending.exit_code, ending.message
    change(state, job, ending.status, ending.cause, ending.message, run)
    review_boxes(state, job.name)
    box = state.job(job.name).box
    is_alone = job.owed_by or job.sits_out or (job.ordinary is not None and job.ordinary.scope == job.name)
    by_hand = run is None or run.cause in (Cause.FORCE_START, Cause.RERUN)
    if box and not state.boxes.is_running(box) and by_hand and not is_alone:
        state.agenda.boxes.idle[box] = None
    if job.due or job.raises or job.condition_came:
        state.agenda.jobs.setdefault(job.name, Cause.SCHEDULE)


def review_boxes(state: Night, member: str) -> None:
    """An outer box's `box_success` may name a member at any depth, so all of them are looked at."""
    for box in (*state.boxes.around(member), state.definitions[member].also_counts_for):
        if box and state.boxes.is_running(box):
            state.agenda.boxes.running[box] = None


def timer_of(run: Run) -> str:
    return f"run {run.id}"
