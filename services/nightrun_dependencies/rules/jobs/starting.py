"""When a job starts, and how a run begins."""

from collections.abc import Callable
from dataclasses import replace

from nightrun.errors import Refused
from nightrun.model.job import Job
from nightrun.model.status import Cause, Status
from nightrun_dependencies.rules.backfills.lookup import borrower_of
from nightrun_dependencies.rules.boxes import results, values
from nightrun_dependencies.rules.jobs import circles, dates, deadlines, raises, triggers
from nightrun_dependencies.rules.jobs.obstacles import obstacles
from nightrun_dependencies.rules.jobs.overrides import store_override
from nightrun_dependencies.rules.jobs.skips import reason_to_skip
from nightrun_dependencies.rules.jobs.statuses import change, finish, skip
from nightrun_dependencies.rules.orders.variables import missing_order
from nightrun_dependencies.rules.runs import expressions, items, lists, tries
from nightrun_dependencies.rules.runs.specification import effective_definition
from nightrun_dependencies.rules.state.night import Night
from nightrun_dependencies.rules.state.rows import Ending, Excused, JobState, Mark, Run, Submission


def start_if_ready(
    state: Night, name: str, cause: Cause, instead: Callable[[Night, str, Cause, Submission], None] | None = None
) -> None:
    """`instead` is called in place of `submit`."""
    job, definition = state.jobs[name], state.job(name)
    is_triggered, by = name in state.agenda.triggered, state.agenda.triggered.pop(name, None)
    if definition.box and job.phase is not Status.ACTIVATED:
        return  # A member has one turn in each run of its box.
    if not definition.box and name in state.boxes.moving:
        return  # It is on its way into a box.
    if not (definition.box or definition.schedule or name in state.triggers.conditions or definition.on_event):
        return
    needs_time, needs_raise = (bool(key) and not job.excused for key in (definition.schedule, definition.on_event))
    if (
        (needs_time and not job.due)
        or (needs_raise and not job.raises)
        or (state.pause and (needs_time or needs_raise))
    ):
        return
    by_condition_alone = not (needs_time or needs_raise or definition.box)
    if definition.box or (needs_time and not needs_raise):
        circles.blame(state, job, None)
    elif is_triggered and by_condition_alone:
        circles.blame(state, job, by)
    # Jobs that end without a process, and name each other, would go round for ever.
    has_just_started = by_condition_alone and name in state.agenda.started
    if has_just_started or name in state.agenda.stops or next(obstacles(state, name), None):
        if by_condition_alone:
            triggers.cannot_start(state, job, is_triggered=is_triggered)
        elif needs_time and is_triggered and not definition.box and borrower_of(state, name):
            state.jobs.put(job).is_behind = True
        return
    if circles.is_stopped(state, job):
        return
    if needs_raise:
        raises.take(state, job)
        cause = Cause.EVENT
    elif needs_time:
        cause = Cause.SCHEDULE
    elif job.condition_came and cause is Cause.SCHEDULE:
        cause = Cause.CONDITION
    # A time that a backfill has delayed was judged when it came.
    is_judged = job.is_behind and needs_time
    if job.excused in (None, Excused.TIMES) and not is_judged and (reason := reason_to_skip(state, name)):
        state.agenda.started.add(name)
        job.condition_came = False
        skip(state, job, reason)
    else:
        # Only a time that has just arrived can have been delayed by an outage, rather than by a hold or a condition.
        given = Submission(due_at=job.due[0] if name in state.agenda.came_due and job.due else None)
        if definition.on_event and not job.ordinary and job.excused is not Excused.REOPENS:
            given = replace(given, params=job.event_params)
        (instead or submit)(state, name, cause, given)


def _params(state: Night, name: str, cause: Cause, given: Submission) -> dict[str, str]:
    """A member that is backfilled alone has no part in its box's last run."""
    return ({} if cause is Cause.BACKFILL else dates.inherited_params(state, name)) | given.params


def _new_run(state: Night, job: JobState, definition: Job, cause: Cause, given: Submission) -> Run:
    boxes_around = dates.boxes_it_belongs_to(state, job.name)
    reopens = job.excused is Excused.REOPENS
    if given.backdated:
        dates.backdate(state, job.name, scope=job.name)
    elif given.date and not (boxes_around and boxes_around[-1].date == given.date):
        dates.make_ordinary(state, job)
    elif not reopens:
        dates.follow_box(state, job.name)
    uses_its_time = job.due and given.order is None and not (job.ordinary or job.excused)
    due = job.due.pop(0) if uses_its_time else None
    if given.order is None and not job.ordinary:
        job.condition_came, job.merges_told_at = job.condition_came and job.more_triggers > 0, None
        job.more_triggers = job.more_triggers - 1 if job.condition_came else 0
        if cause in (Cause.START, Cause.FORCE_START):
            job.event_params = {}
    if not reopens:
        scheduled_for = due if cause in (Cause.SCHEDULE, Cause.EVENT) else given.due_at
        inherited = boxes_around[-1].date if boxes_around else None
        day = given.date or inherited or dates.business_date(state, definition, scheduled_for or state.now)
        leaves_items = job.leftover is not None and job.leftover is not given.leftover and not definition.is_box
        if (day != job.date or leaves_items) and not job.ordinary:
            dates.keep_for_a_rerun(state, job)
        job.date, job.began_in = day, state.counted("event") + 1
        job.params = dict(given.params) if definition.is_box else {}
        job.given = None
        if day == inherited and given.order is None:
            values.take_back(state, [job.name])
    box_run = state.jobs[definition.box].run if definition.box and state.boxes.is_running(definition.box) else None
    params = _params(state, job.name, cause, given)
    # A job's runs are numbered in the order in which they began, so a booking that was overtaken gets a new number.
    booked = given.booking if (given.booking or 0) > (job.run or 0) else None
    number = job.run if reopens and job.run else booked or state.count("run")
    run = Run(number, job.name, definition, box_run, cause, state.now, given.order, params, given.parent)
    run.due_at, run.date, run.reopened = given.due_at, job.date, reopens
    run.started_at = job.started_at if reopens else None
    run.generation = run.known_in = state.generation
    return run


def submit(state: Night, name: str, cause: Cause, given: Submission | None = None) -> Run:
    given = given or Submission()
    if not given.backdated:
        state.jobs[name].sits_out = False
    job, definition, fault = state.jobs[name], effective_definition(state, name, given.overrides), None
    context = expressions.context_of(state, definition, _params(state, name, cause, given))
    is_its_turn = job.phase is Status.ACTIVATED and not (given.params or given.date or given.order)
    leftover = job.leftover if job.leftover and job.leftover.is_wanted and is_its_turn else given.leftover
    run = _new_run(state, job, definition, cause, replace(given, params=leftover.params) if leftover else given)
    try:
        run.definition = definition = expressions.resolved(definition, context)
        run.gate = expressions.window_of(given.gate, context)
    except Refused as error:
        fault = str(error)
    state.runs.index(state.runs.put(run))
    if job.override:
        store_override(state, job, {})
    state.agenda.started.add(name)
    state.agenda.submitted.append(name)
    job.run, job.ended_at, job.exit_code, job.message, job.leftover = run.id, None, None, None, None
    if cause in (Cause.START, Cause.FORCE_START):
        deadlines.started_by_hand(state, name)
    is_paused = state.pause is not None and cause is not Cause.FORCE_START
    if job.noexec and not definition.is_box:
        run.started_at = state.now
        finish(state, run, Ending(Status.SUCCESS, Cause.NOEXEC, "bypassed, as it is on noexec", exit_code=0))
    elif job.noexec:
        results.open_box(state, run)
    elif definition.unsupported:
        tries.fail_to_start(state, run, Cause.UNSUPPORTED, "unsupported: " + "; ".join(definition.unsupported))
    elif fault := (
        # The list comes first, so that a rerun's items are kept whatever else is wrong.
        items.load(state, run, leftover) or fault or _missing_calendar(state, run) or missing_order(state, run)
    ):
        tries.fail_to_start(state, run, Cause.NOT_STARTED, fault)
    elif definition.hold_on_run and cause is not Cause.FORCE_START and not run.reopened:
        job.held, run.due_at = Mark("hold_on_run", state.now, with_run=True), None
        job.try_number, job.started_at = run.try_number, None
        change(state, job, Status.QUE_WAIT, Cause.HOLD_ON_RUN, run=run)
    elif definition.is_box and not (definition.needs_capacity or is_paused):
        results.open_box(state, run)
    elif definition.for_each and not (definition.window or definition.run_window or run.gate or is_paused):
        lists.open_list(state, run)
    else:
        tries.join_line(state, run, cause)
    return run


def _missing_calendar(state: Night, run: Run) -> str | None:
    """Running on a day that was meant to be skipped would be worse than not running."""
    name = run.definition.skip_on
    is_missing = name and name not in state.calendars and run.cause not in (Cause.START, Cause.FORCE_START)
    return f"its calendar {name} is not defined" if is_missing else None
