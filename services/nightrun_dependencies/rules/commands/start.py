"""`start` with its overrides, and `force-start`. Each raises Refused before it changes anything."""

from dataclasses import replace
from datetime import date, datetime
from typing import Any

from nightrun import rel, topics
from nightrun.errors import Refused
from nightrun.messages.commands import ForceStart, StartJob, Submits
from nightrun.messages.locks import Promote
from nightrun.model.job import Job
from nightrun.model.parameters import refuse_unless_variables
from nightrun.model.patterns import no_such_job
from nightrun.model.status import Cause, Status
from nightrun_dependencies.rules.backfills.lookup import backfill_of
from nightrun_dependencies.rules.commands import bookings, marks
from nightrun_dependencies.rules.commands.actions import Done
from nightrun_dependencies.rules.jobs import circles, dates, starting
from nightrun_dependencies.rules.jobs.events import is_backdated
from nightrun_dependencies.rules.jobs.obstacles import clock, has_passed, obstacles
from nightrun_dependencies.rules.jobs.skips import outside_run_window
from nightrun_dependencies.rules.jobs.statuses import change
from nightrun_dependencies.rules.orders.ahead import orders_bound_for
from nightrun_dependencies.rules.runs import expressions, tries
from nightrun_dependencies.rules.runs.specification import effective_definition
from nightrun_dependencies.rules.state.night import Night
from nightrun_dependencies.rules.state.rows import Booking, JobState, Mark, Run, Stage, Submission

_OVERRIDES = ("priority", "queue", "window", "zone", "min_open", "overdue", "resources")


def check_start(
    state: Night, job: JobState, command: StartJob, caller: Run | None = None
) -> tuple[Submission, datetime, bool]:
    """Gives what to submit, when, and whether that is tomorrow because the time has passed today."""
    definition, context = _definition_for(state, job, command)
    wanted = command.at or definition.start_at
    zoned = replace(context, zone=command.at_zone) if command.at and command.at_zone else context
    at, is_tomorrow = expressions.start_time(wanted, zoned) if wanted else (state.now, False)
    parent = _parent(state, command, caller)
    submission = _dated(state, job, command, definition, state.runs.get(parent or 0), max(at, state.now))
    submission = replace(submission, parent=parent)
    if at <= state.now:
        return _cleared_to_start(state, job, command, submission), at, is_tomorrow
    bookings.refuse_if_too_many(state, job.name)
    return submission, at, is_tomorrow


def start(state: Night, job: JobState, command: StartJob, caller: Run | None, mark: Mark) -> Done:
    given, at, is_tomorrow = check_start(state, job, command, caller)
    if at <= state.now:
        note = (
            f"; {clock(state, at)} has passed, so this is a start now, and no booking" if has_passed(state, at) else ""
        )
        return _submitted(state, _submit(state, job, command, given), note)
    number = state.count("run")
    bookings.book(state, Booking(number, job.name, at, mark, command, given.parent, given.date, given.backdated))
    definition = effective_definition(state, job.name, _overrides(command))
    day = _for_date(given.date or dates.business_date(state, definition, at), given.backdated)
    when = f"{'tomorrow, as that time has passed, ' if is_tomorrow else ''}at {clock(state, at)}"
    message = f"booked run {number} of {job.name} {day}, to start {when} if nothing is in its way then"
    return Done(message + _outside_orders(state, job.name), number)


def booked_time_came(state: Night, booking: Booking) -> None:
    if (backfill := backfill_of(state, booking.job)) and backfill.run:
        return  # The end of that run sets the timer again.
    job, parent = state.jobs[booking.job], booking.parent if booking.parent in state.runs else None
    given = Submission(params=booking.command.params, date=booking.date, backdated=booking.backdated)
    bookings.close(state, booking)
    try:
        _definition_for(state, job, booking.command)
        given = replace(given, parent=parent, due_at=booking.at, booking=booking.id)
        run = _submit(state, job, booking.command, _cleared_to_start(state, job, booking.command, given))
    except Refused as refusal:
        bookings.tell_of_drop(state, booking, Cause.START, str(refusal).removeprefix(f"cannot start {job.name}: "))
    else:
        booking.run = run.id


def _definition_for(state: Night, job: JobState, command: StartJob) -> tuple[Job, rel.Context]:
    definition = effective_definition(state, job.name, _overrides(command))
    context = expressions.context_of(state, definition, command.params)
    most = expressions.resolved(definition, context).highest_priority
    if command.priority and command.priority > most:
        raise Refused(f"priority {command.priority} is above the maximum of {job.name}, {most}")
    return definition, context


def _overrides(command: StartJob) -> dict[str, Any]:
    return {key: getattr(command, key) for key in _OVERRIDES} | {"hold_on_run": command.hold}


def _cleared_to_start(state: Night, job: JobState, command: StartJob, given: Submission) -> Submission:
    reasons = [reason.message for reason in obstacles(state, job.name)]
    if not (command.at or command.window or given.booking) and (late := outside_run_window(state, job.name)):
        reasons.append(late)
    if reasons:
        raise Refused(f"cannot start {job.name}: {'; '.join(reasons[:5])}")
    return _fitted_to_its_box(state, job, command, given)


def _submit(state: Night, job: JobState, command: StartJob, given: Submission) -> Run:
    _refuse_if_circling(state, job)
    return starting.submit(state, job.name, Cause.START, replace(given, overrides=_overrides(command)))


def check_force_start(state: Night, job: JobState, command: ForceStart) -> Submission:
    marks.refuse_if_running(job)
    if state.restore:
        raise Refused("nothing starts after a restore, not even by force, until `nightrun resume` is confirmed")
    if state.unfinished_run(job.name) and (command.date or command.params):
        raise Refused(f"{job.name} has a waiting run, which keeps its date and parameters: cancel it first")
    submission = _dated(state, job, command, effective_definition(state, job.name, {}), None, state.now)
    return _fitted_to_its_box(state, job, command, submission)


def force_start(state: Night, job: JobState, command: ForceStart) -> Done:
    submission = check_force_start(state, job, command)
    if not state.unfinished_run(job.name):
        _refuse_if_circling(state, job)
    job.held = None
    if job.iced:
        marks.thaw(state, job, Cause.FORCE_START)
    if (run := state.unfinished_run(job.name)) is None:
        return _submitted(state, starting.submit(state, job.name, Cause.FORCE_START, submission))
    state.runs.put(run).cause = Cause.FORCE_START
    for each in state.runs.of_job(job.name):
        if each.stage is Stage.PARKED and (each is run or each.status is not Status.OVERDUE):
            tries.join_line(state, each, Cause.FORCE_START)
        elif each is run:
            state.send(topics.LOCKS, Promote(run=run.id))
    change(state, job, job.phase, Cause.FORCE_START)
    return Done(f"promoted run {run.id} of {job.name} for {run.date}, which was waiting", run.id)


def _refuse_if_circling(state: Night, job: JobState) -> None:
    """This refusal leaves the circle on hold, and only a person can force a job out of that."""
    if state.agenda.caller and job.held and job.held.by == circles.HELD_BY:
        raise Refused(f"{job.name} is on hold, as {job.held.comment}")
    circles.blame(state, job, state.agenda.caller)
    if circles.is_stopped(state, job):
        raise Refused(f"{job.name} is in a circle of jobs that start each other too often, and has been put on hold")


def _submitted(state: Night, run: Run, note: str = "") -> Done:
    job = state.jobs[run.job]
    if run.status is Status.FAILURE:
        return Done(f"run {run.id} of {run.job} for {run.date} failed at once: {run.message}{note}", run.id)
    message = f"submitted run {run.id} of {run.job} {_for_date(run.date, job.ordinary is not None)}"
    if job.held:
        message += ", on hold"
    message += note + _outside_orders(state, run.job)
    if state.pause and (run.definition.is_box or run.cause is not Cause.FORCE_START):
        message += f"; {'its members wait' if run.stage is Stage.OPEN else 'it waits'}, as the scheduler is paused"
    if booked := bookings.in_words(state, run.job):
        message += f"; it is also booked to start: {booked}"
    return Done(message, run.id)


def _outside_orders(state: Night, job: str) -> str:
    if not (orders := orders_bound_for(state, job)):
        chains = state.chains.by_job.get(job)
        return f"; {job} is a step of chain {chains[0]}, and this run is outside any order" if chains else ""
    more = f" and {len(orders) - 1:,} more" if orders[1:] else ""
    return f"; this run is outside order {orders[0].id} of chain {orders[0].chain}{more}, which would still run {job}"


def _for_date(day: date | None, is_backdated: bool) -> str:
    return f"for {day}" + (", which releases nothing outside it" if is_backdated else "")


def _dated(
    state: Night, job: JobState, command: Submits, definition: Job, parent: Run | None, at: datetime
) -> Submission:
    if definition.dialect == "nightrun":
        refuse_unless_variables(command.params)
    if command.date is None and parent:
        return Submission(params=command.params, date=parent.date, backdated=is_backdated(state, parent))
    if command.date is None:
        return Submission(params=command.params)
    dates.refuse_if_far_ahead(command.date, dates.business_date(state, definition, at))
    is_apart = dates.is_apart_from_tonight(state, job, definition, command.date, at)
    return Submission(params=command.params, date=command.date, backdated=is_apart)


def _fitted_to_its_box(state: Night, job: JobState, command: Submits, given: Submission) -> Submission:
    boxes = dates.boxes_it_belongs_to(state, job.name)
    if boxes and (command.date is None or boxes[-1].date == command.date):
        return replace(given, date=command.date, backdated=False)
    if running := next((box for box in boxes if box.run in state.runs), None):
        raise Refused(f"{job.name} is in box {running.name}, which is running for {running.date}")
    if given.backdated and (busy := next(filter(state.unfinished_run, state.boxes.contents(job.name)), None)):
        raise Refused(f"{busy} has an unfinished run, whose result would count for {given.date}")
    return given


def _parent(state: Night, command: StartJob, caller: Run | None) -> int | None:
    if caller and command.parent in (None, caller.job):
        return caller.id
    if command.parent is None:
        return None
    if command.parent not in state.jobs:
        raise no_such_job(command.parent, state.jobs)
    if (parent := state.unfinished_run(command.parent)) is None:
        raise Refused(f"{command.parent} has no unfinished run to be the parent")
    return parent.id
