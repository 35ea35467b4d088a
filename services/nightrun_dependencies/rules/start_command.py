"""`start` with its overrides, and `force-start`. Each raises Refused before it changes anything."""

from dataclasses import replace

from nightrun import topics
from nightrun.errors import Refused
from nightrun.messages.arbiter import Promote
from nightrun.messages.commands import ForceStart, StartJob, Submits
from nightrun.model.job import Job
from nightrun.model.parameters import can_be_variable
from nightrun.model.patterns import no_such_job
from nightrun.model.status import Cause, Status
from nightrun_dependencies.rules import dates, expressions, marks, starting, tries
from nightrun_dependencies.rules.actions import Done
from nightrun_dependencies.rules.obstacles import clock, obstacles
from nightrun_dependencies.rules.rows import JobState, Run, Stage, Submission
from nightrun_dependencies.rules.skips import outside_run_window
from nightrun_dependencies.rules.specification import effective_definition
from nightrun_dependencies.rules.state import Night
from nightrun_dependencies.rules.statuses import change

_OVERRIDES = ("priority", "queue", "window", "zone", "min_open", "overdue", "resources")


def start(state: Night, job: JobState, command: StartJob, caller: Run | None) -> Done:
    reasons = [reason.message for reason in obstacles(state, job.name)]
    if not (command.at or command.window) and (late := outside_run_window(state, job.name)):
        reasons.append(late)
    if reasons:
        raise Refused(f"cannot start {job.name}: {'; '.join(reasons[:5])}")
    overrides = {key: getattr(command, key) for key in _OVERRIDES} | {"hold_on_run": command.hold}
    definition = effective_definition(state, job.name, overrides)
    context = expressions.context_of(state, definition, command.params)
    most = expressions.resolved(definition, context).highest_priority
    if command.priority and command.priority > most:
        raise Refused(f"priority {command.priority} is above the maximum of {job.name}, {most}")
    wanted = command.at or definition.start_at
    at, is_tomorrow = expressions.start_time(wanted, context) if wanted else (None, False)
    parent = _parent(state, command, caller)
    dated = _dated(state, job, command, definition, state.runs.get(parent or 0))
    submission = replace(dated, overrides=overrides, not_before=at, parent=parent)
    done = _submitted(state, starting.submit(state, job.name, Cause.START, submission))
    notes = [", on hold"] if job.held else []
    if at and at > state.now:
        notes.append(f", to start {'tomorrow, as that time has passed, ' if is_tomorrow else ''}at {clock(state, at)}")
    return done._replace(message=done.message + "".join(notes))


def force_start(state: Night, job: JobState, command: ForceStart) -> Done:
    marks.refuse_if_running(job)
    if state.restore:
        raise Refused("nothing starts after a restore, not even by force, until `nightrun resume` is confirmed")
    if state.unfinished_run(job.name) and (command.date or command.params):
        raise Refused(f"{job.name} has a waiting run, which keeps its date and parameters: cancel it first")
    submission = _dated(state, job, command, state.job(job.name), None)
    job.held = None
    if job.iced:
        marks.thaw(state, job, Cause.FORCE_START)
    if (run := state.unfinished_run(job.name)) is None:
        return _submitted(state, starting.submit(state, job.name, Cause.FORCE_START, submission))
    state.runs.put(run).cause = Cause.FORCE_START
    run.not_before = None
    for each in state.runs_of(job.name):
        if each.stage is Stage.PARKED and (each is run or each.status is not Status.OVERDUE):
            tries.join_line(state, each, Cause.FORCE_START)
        elif each is run:
            state.send(topics.LOCKS, Promote(run=run.id))
    change(state, job, job.phase, Cause.FORCE_START)
    return Done(f"promoted run {run.id} of {job.name}, which was waiting", run.id)


def _submitted(state: Night, run: Run) -> Done:
    if run.status is Status.FAILURE:
        return Done(f"run {run.id} of {run.job} failed at once: {run.message}", run.id)
    message = f"submitted run {run.id} of {run.job}"
    if state.jobs[run.job].ordinary:
        message += f" for {run.date}, which releases nothing outside it"
    if state.pause and (run.definition.is_box or run.cause is not Cause.FORCE_START):
        message += f"; {'its members wait' if run.stage is Stage.OPEN else 'it waits'}, as the scheduler is paused"
    return Done(message, run.id)


def _dated(state: Night, job: JobState, command: Submits, definition: Job, parent: Run | None) -> Submission:
    if definition.dialect == "nightrun" and (unfit := [key for key in command.params if not can_be_variable(key)]):
        raise Refused(f"a parameter cannot set {unfit[0]}, which is no variable's name or a protected one")
    if command.date is None:
        is_backdated = parent is not None and state.jobs[parent.job].ordinary is not None
        inherits = parent is not None and not dates.boxes_it_belongs_to(state, job.name)
        day = parent.date if parent and inherits else None
        return Submission(params=command.params, date=day, backdated=is_backdated and inherits)
    boxes = dates.boxes_it_belongs_to(state, job.name)
    if boxes and boxes[-1].date == command.date:
        return Submission(params=command.params, date=command.date)
    if running := next((box for box in boxes if box.run in state.runs), None):
        raise Refused(f"{job.name} is in box {running.name}, which is running for {running.date}")
    is_earlier = command.date < dates.business_date(
        state, effective_definition(state, job.name, {"zone": definition.zone}), state.now
    )
    if is_earlier and (busy := next(filter(state.unfinished_run, state.contents(job.name)), None)):
        raise Refused(f"{busy} has an unfinished run, whose result would count for {command.date}")
    return Submission(params=command.params, date=command.date, backdated=is_earlier)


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
