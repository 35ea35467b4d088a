"""Runs whose result someone else gives."""

from dataclasses import replace

from nightrun import topics
from nightrun.errors import Refused
from nightrun.messages.arbiter import Idle
from nightrun.model.status import Cause, Status
from nightrun_dependencies.rules import tries
from nightrun_dependencies.rules.rows import Ending, Mark, Run, Stage
from nightrun_dependencies.rules.state import Night
from nightrun_dependencies.rules.statuses import advance

_EXTERNAL = ("external", "external_wait_children")


def process_ended_well(state: Night, run: Run, ending: Ending) -> None:
    if run.definition.completion not in _EXTERNAL:
        tries.end_last_try(state, run, ending)
        return
    tries.record_try(state, run, ending)
    if run.stopping:
        tries.end_run(state, run, Ending(Status.TERMINATED, run.stopping, run.message, ending.exit_code))
        return
    state.runs.put(run).stage = Stage.WAITING
    run.exit_code, run.values = ending.exit_code, dict(ending.values)
    if not _is_complete(state, run):
        state.send(topics.LOCKS, Idle(run=run.id))
        advance(state, run, Status.WAITING, Cause.EXIT)
    end_if_complete(state, run.id)


def complete(state: Night, run: Run, status: Status, mark: Mark) -> str:
    """It may come before the process has ended, as the job itself or the system that it called can be quick."""
    if run.definition.completion not in _EXTERNAL:
        raise Refused(f"{run.job} does not have external completion: its exit code decides")
    if run.stage not in (Stage.GRANTED, Stage.WAITING):
        raise Refused(f"{run.job} is {run.status}, and has nothing to complete yet")
    state.runs.put(run).completion = Ending(status, Cause.COMPLETE, f"completed {mark}")
    end_if_complete(state, run.id)
    if run.id not in state.runs:
        return f"run {run.id} of {run.job} is {status}"
    awaited = "its children have ended" if run.stage is Stage.WAITING else "its process has ended well"
    return f"run {run.id} of {run.job} will be {status} once {awaited}"


def end_if_complete(state: Night, number: int) -> None:
    if (run := state.runs.get(number)) and run.completion and _is_complete(state, run):
        ending = replace(run.completion, exit_code=run.exit_code, values=tuple(run.values.items()))
        tries.end_run(state, run, ending)


def _is_complete(state: Night, run: Run) -> bool:
    has_children = state.children.get(run.id) or run.id in state.sent_orders
    awaits_children = run.definition.completion == "external_wait_children" and has_children
    return run.stage is Stage.WAITING and run.completion is not None and not awaits_children
