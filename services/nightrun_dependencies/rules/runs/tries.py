"""Sends a run's tries to the locks service, and ends them."""

import re
from dataclasses import replace
from datetime import datetime, timedelta

from nightrun import topics
from nightrun.messages.locks import Amend, NextTry, Ready, Release, Stop, Withdraw
from nightrun.model.job import Job
from nightrun.model.parameters import TOO_LONG, with_long_lists_marked
from nightrun.model.retry import DEFAULT_PERIOD
from nightrun.model.status import Cause, Status
from nightrun.model.values import MAX_TEXT, format_duration
from nightrun_dependencies.rules.boxes.values import hand_on
from nightrun_dependencies.rules.jobs.events import is_backdated
from nightrun_dependencies.rules.jobs.statuses import advance, finish, timer_of
from nightrun_dependencies.rules.runs.specification import needs_of, specification_of, time_limit
from nightrun_dependencies.rules.state.night import Night
from nightrun_dependencies.rules.state.rows import Ending, MayJoinLine, Run, Stage, Try
from nightrun_dependencies.rules.state.runs import try_id_of

MAX_GLOBALS_BYTES = 8 * 1024 * 1024
"""Of all that one job names. They travel with each of its tries."""

_KILLED = 137
"""The exit code that a time-out counts as, if it has left none or 0."""


def join_line(state: Night, run: Run, cause: Cause) -> None:
    if (allowed := next_try_allowed_at(state, run)) > state.now:
        park(state, run)
        run.was_in_line, run.due_at = False, allowed
        state.set_timer(timer_of(run), allowed, MayJoinLine(run=run.id))
        advance(state, run, Status.QUE_WAIT, Cause.PER_PERIOD)
    elif _next_submission(state, run):
        state.timers.delete(timer_of(run))
        state.send(topics.LOCKS, ready(state, run))
        run.stage, run.agent, run.joined_as = Stage.IN_LINE, None, run.submissions
        run.was_in_line, run.unit_down, run.no_unit_left, run.due_at = True, None, False, None
        advance(state, run, Status.QUE_WAIT, cause)


def ready(state: Night, run: Run) -> Ready:
    run.arrival = run.arrival or state.count("arrival")
    return Ready(
        run=run.id,
        job=run.job,
        try_id=try_id_of(run),
        specification=specification_of(state, run) if run.definition.has_process else None,
        needs=needs_of(state, run),
        arrival=run.arrival,
        due_at=run.due_at,
    )


def may_join_line(state: Night, run: Run) -> None:
    if run.stage is Stage.PARKED and (run.whole or not state.jobs[run.job].held):
        join_line(state, run, Cause.WAITS)


def next_try_allowed_at(state: Night, run: Run) -> datetime:
    policy, failures = run.definition.retry, state.jobs[run.job].failed_tries
    if policy.per_period and len(failures) >= policy.per_period:
        return failures[-policy.per_period] + (policy.period or DEFAULT_PERIOD)
    return state.now


def park(state: Night, run: Run) -> None:
    """Gives back whatever the run holds."""
    if run.stage is not Stage.PARKED:
        state.send(topics.LOCKS, Release(run=run.id))
    state.runs.put(run).stage = Stage.PARKED


def send_again(state: Night, run: Run) -> None:
    """With what the run holds."""
    if _next_submission(state, run):
        state.runs.put(run).stage = Stage.GRANTED
        state.send(topics.LOCKS, NextTry(run=run.id, try_id=try_id_of(run), specification=specification_of(state, run)))


def amend(state: Night, run: Run) -> None:
    """A try gets the values that globals have when it is granted, however long it waited."""
    if not run.definition.has_process or _unset_globals(state, run):
        return
    if _fault_in_globals(state, run):
        state.send(topics.LOCKS, Withdraw(run=run.id))  # It fails as it joins the line again.
    else:
        state.send(topics.LOCKS, Amend(run=run.id, specification=specification_of(state, run)))


def _next_submission(state: Night, run: Run) -> bool:
    """False if the run has failed instead."""
    run.submissions += 1
    run.generation = run.known_in = state.generation
    run.try_started_at = run.try_ended_at = run.stderr = run.completion = None
    if fault := _fault_in_globals(state, run) or _overlong_list(run):
        fail_to_start(state, run, Cause.NOT_STARTED, fault)
    return not fault


def _fault_in_globals(state: Night, run: Run) -> str | None:
    size = 0
    for name in run.definition.globals_used():
        if name not in state.globals:
            return f"the global {name} is not set: `nightrun set {name}=VALUE`"
        size += len(state.globals[name].value.encode())
    if size > MAX_GLOBALS_BYTES:
        return f"its globals have {size:,} bytes together, and a job may have {MAX_GLOBALS_BYTES:,}: use a file"
    return None


def _overlong_list(run: Run) -> str | None:
    """Such a list is no variable, and a command that reads it would not get its items."""
    params = with_long_lists_marked(run.definition.params | run.params)
    for name in sorted(name for name, value in params.items() if value == TOO_LONG):
        if re.search(rf"\$\{{?{re.escape(name)}\b", run.definition.command or ""):
            return f"the list {name} is too long for a variable, which has at most {MAX_TEXT:,} bytes: use for_each"
    return None


def _unset_globals(state: Night, run: Run) -> list[str]:
    return [name for name in run.definition.globals_used() if name not in state.globals]


def fail_to_start(state: Night, run: Run, cause: Cause, message: str) -> None:
    run.agent = None
    end_last_try(state, run, Ending(Status.FAILURE, cause, message))


def end_last_try(state: Night, run: Run, ending: Ending) -> None:
    ending = hand_on(state, run, ending)
    if not run.definition.is_box:
        record_try(state, run, ending)
    end_run(state, run, ending)


def end_wait(state: Night, run: Run, ending: Ending) -> None:
    """Of a WAITING run. Its try gets the run's result, and keeps the end and the exit code of its process."""
    ending = hand_on(state, run, replace(ending, exit_code=run.exit_code))
    record_try(state, run, replace(ending, at=run.try_ended_at))
    end_run(state, run, ending)


def end_run(state: Night, run: Run, ending: Ending, phase: Status | None = None) -> None:
    if ending.status is Status.FAILURE and run.definition.stop_on_error:
        # Before the release, which would let the job's other runs start.
        for other in state.runs.of_job(run.job):
            if other is not run and other.stage is Stage.IN_LINE:
                state.send(topics.LOCKS, Withdraw(run=other.id))
    if run.stage is not Stage.PARKED and run.submissions:
        kept = run.definition.keep_resources.items()
        keep = tuple(name for name, when in kept if when == "always" or ending.status is not Status.SUCCESS)
        state.send(topics.LOCKS, Release(run=run.id, keep=keep))
    finish(state, run, ending, phase=phase)


def stop(state: Night, run: Run, cause: Cause, message: str) -> None:
    """The status changes when the agent reports that the processes are gone."""
    if run.stage is Stage.WAITING:
        end_wait(state, run, Ending(Status.TERMINATED, cause, message))
    elif run.stage is Stage.RESTING or (run.whole and run.stage is Stage.PARKED):
        end_run(state, run, Ending(Status.TERMINATED, cause, message))
    elif run.stage is Stage.ITEMS:
        state.runs.put(run).stopping, run.message = cause, message
        state.agenda.lists[run.id] = None
        # Those in line first, or they would be granted what the others give back.
        for item in sorted(state.at_work([run]), key=lambda item: item.stage is not Stage.IN_LINE):
            stop(state, item, cause, message)
    else:
        state.runs.put(run)
        run.stopping, run.message = cause, message
        state.send(topics.LOCKS, Stop(run=run.id))


def record_try(state: Night, run: Run, ending: Ending | None = None) -> None:
    row = Try(try_id_of(run), run.job, run.id, run.try_number, run.agent, run.try_started_at, run.status, run.again)
    row.date = run.date
    if run.whole:
        row.whole, row.item, row.item_number = run.whole, state.items[run.id].text, state.items[run.id].number
    if ending:
        row.status, row.cause, row.message = ending.status, ending.cause, ending.message
        row.ended_at, row.exit_code = ending.at or state.now, ending.exit_code
    state.tries.archive(row)
    whole = state.runs.get(run.whole or 0) or run
    may_send = not run.definition.for_each and (whole.order or run.definition.on_exit)  # A list has no process.
    if ending and ending.cause in (Cause.EXIT, Cause.TIMEOUT) and may_send:
        ended = replace(ending, exit_code=ending.exit_code or _KILLED) if ending.cause is Cause.TIMEOUT else ending
        state.agenda.orders.exits.append((run, ended, whole.order, is_backdated(state, whole)))


def overrun(job: Job) -> Ending:
    """What it means that a job has passed its time limit."""
    limit = time_limit(job) or timedelta(0)
    message = f"it ran for longer than {format_duration(limit)}"
    if limit == job.terminate_after:
        return Ending(Status.TERMINATED, Cause.TERM_RUN_TIME, message)
    return Ending(Status.FAILURE, Cause.TIMEOUT, message)
