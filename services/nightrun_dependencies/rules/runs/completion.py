"""Runs whose result someone else gives."""

from dataclasses import replace

from nightrun import topics
from nightrun.errors import Refused
from nightrun.messages.commands import Complete
from nightrun.messages.locks import Idle
from nightrun.model.patterns import no_such_job
from nightrun.model.status import Cause, Status
from nightrun.model.values import format_duration
from nightrun_dependencies.rules.jobs.statuses import advance, timer_of
from nightrun_dependencies.rules.runs import tries
from nightrun_dependencies.rules.state.night import Night
from nightrun_dependencies.rules.state.rows import Ending, Mark, Run, Stage, WaitIsLimited

_EXTERNAL = ("external", "external_wait_children")
_CAN_BE_ANSWERED = (Stage.GRANTED, Stage.WAITING)


def process_ended_well(state: Night, run: Run, ending: Ending) -> None:
    if run.definition.completion not in _EXTERNAL:
        tries.end_last_try(state, run, ending)
        return
    if run.stopping:
        tries.end_last_try(
            state, run, replace(ending, status=Status.TERMINATED, cause=run.stopping, message=run.message)
        )
        return
    tries.record_try(state, run, replace(ending, status=Status.WAITING))
    state.runs.put(run).stage = Stage.WAITING
    run.exit_code, run.values = ending.exit_code, dict(ending.values)
    if not _is_complete(state, run):
        state.send(topics.LOCKS, Idle(run=run.id))
        advance(state, run, Status.WAITING, Cause.EXIT)
        limit_wait(state, run)
    end_if_complete(state, run.id)


def limit_wait(state: Night, run: Run) -> None:
    """`terminate_after` covers the wait for `complete`, when no agent is left to enforce it."""
    if not (limit := run.definition.terminate_after):
        return
    if (deadline := (run.try_started_at or state.now) + limit) > state.now:
        state.set_timer(timer_of(run), deadline, WaitIsLimited(run=run.id))
    else:
        tries.stop(state, run, Cause.TERM_RUN_TIME, f"it was not completed within {format_duration(limit)}")


def run_meant(state: Night, command: Complete, caller: Run | None) -> Run:
    if caller and command.job in (None, caller.job):
        if command.run not in (None, caller.id):
            raise Refused(f"this token is that of run {caller.id}, and cannot complete run {command.run}")
        return caller
    if command.job and command.job not in state.jobs:
        raise no_such_job(command.job, state.jobs)
    if command.run:
        if (run := state.runs.get(command.run)) is None:
            raise Refused(f"run {command.run} is not under way, so nothing was completed")
        if command.job not in (None, run.job):
            raise Refused(f"run {run.id} is a run of {run.job}, not of {command.job}")
        return run
    if command.job is None:
        raise Refused("name the job to complete, or give --run: only a job's own token may leave both out")
    if not (runs := state.at_work(state.runs.of_job(command.job))):
        raise Refused(f"{command.job} is {state.jobs[command.job].status}, and has no unfinished run")
    if len(begun := [run for run in runs if run.stage in _CAN_BE_ANSWERED and not run.completion]) > 1:
        numbers = ", ".join(str(run.id) for run in begun[:10])
        raise Refused(f"{command.job} has several runs that await an answer ({numbers}): name one with --run")
    return (begun or runs)[0]


def check_complete(run: Run) -> None:
    if run.definition.completion not in _EXTERNAL:
        raise Refused(f"{run.job} does not have external completion: its exit code decides")
    if run.stage not in _CAN_BE_ANSWERED:
        raise Refused(f"{run.job} is {run.status}, and has nothing to complete yet")


def complete(state: Night, run: Run, status: Status, mark: Mark) -> str:
    """It may come before the process has ended, as the job itself or the system that it called can be quick."""
    check_complete(run)
    state.runs.put(run).completion = Ending(status, Cause.COMPLETE, f"completed {mark}")
    end_if_complete(state, run.id)
    if run.id not in state.runs:
        return f"run {run.id} of {run.job} is {status}"
    awaited = "its children have ended" if run.stage is Stage.WAITING else "its process has ended well"
    return f"run {run.id} of {run.job} will be {status} once {awaited}"


def end_if_complete(state: Night, number: int) -> None:
    if (run := state.runs.get(number)) and run.completion and _is_complete(state, run):
        tries.end_wait(state, run, replace(run.completion, values=tuple(run.values.items())))


def _is_complete(state: Night, run: Run) -> bool:
    has_children = state.runs.children.get(run.id) or run.id in state.orders.by_sender
    awaits_children = run.definition.completion == "external_wait_children" and has_children
    return run.stage is Stage.WAITING and run.completion is not None and not awaits_children
