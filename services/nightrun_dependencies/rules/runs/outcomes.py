"""What the locks service's and the agents' reports mean for a run."""

from dataclasses import replace
from datetime import datetime

from nightrun.messages.agent import Ended, HandedBack, Outcome, Started
from nightrun.messages.locks import AgentTooOld, Granted, Lost, Waits, Withdrawn
from nightrun.model.status import Cause, Status
from nightrun_dependencies.rules.boxes import results
from nightrun_dependencies.rules.jobs.statuses import advance
from nightrun_dependencies.rules.runs import retries, tries
from nightrun_dependencies.rules.runs.specification import time_limit
from nightrun_dependencies.rules.state.night import Night
from nightrun_dependencies.rules.state.rows import Again, Ending, Run, SilentAgent, Stage

_MAX_HAND_BACKS = 10


def waits(state: Night, message: Waits) -> None:
    if (run := state.runs.of_try(message.try_id)) and run.stage is Stage.IN_LINE and run.status is not message.status:
        advance(state, run, message.status, Cause.WAITS)


def granted(state: Night, message: Granted) -> None:
    if (run := _live_try(state, message.try_id, message.agent)) and run.try_started_at is None:
        _grant(state, run, message.agent)


def withdrawn(state: Night, message: Withdrawn) -> None:
    if run := state.runs.of_try(message.try_id):
        state.runs.put(run).stage = Stage.PARKED
        if run.leaving:
            results.drop_member_run(state, run)
        elif run.whole and run.stopping:
            tries.end_run(state, run, Ending(Status.TERMINATED, run.stopping, run.message))
        elif state.undecided and not run.whole:
            state.runs.withdrawn.add(run.id)
        else:
            tries.may_join_line(state, run)


def started(state: Night, message: Started) -> None:
    if run := _live_try(state, message.try_id, message.agent):
        _start(state, run, message.agent, message.at)


def ended(state: Night, message: Ended) -> None:
    if run := _live_try(state, message.try_id, message.agent):
        if message.started_at and run.try_started_at is None:
            _start(state, run, message.agent, message.started_at)
        run.agent, run.try_ended_at, run.stderr = message.agent, message.at, message.stderr
        ending = replace(
            _meaning(run, message), at=message.at, exit_code=message.exit_code, values=tuple(message.values.items())
        )
        retries.end_try(state, run, ending)


def _meaning(run: Run, message: Ended) -> Ending:
    job = run.definition
    if message.outcome is Outcome.EXITED and message.exit_code is not None and job.succeeds_with(message.exit_code):
        if job.fail_on_stderr and message.stderr:
            return Ending(Status.FAILURE, Cause.BAD_OUTPUT, f"it wrote {message.stderr:,} bytes to standard error")
        return Ending(Status.SUCCESS, Cause.EXIT)  # Also if a kill came too late: the work is done.
    if message.outcome is Outcome.LOST:
        return Ending(Status.FAILURE, Cause.LOST, message.detail or "its process is gone, and left no exit code")
    if run.unit_down and not run.stopping:
        return Ending(Status.FAILURE, Cause.UNIT_DOWN, f"its unit {run.unit_down} went down")
    if run.stopping or message.outcome is Outcome.KILLED:
        return Ending(Status.TERMINATED, run.stopping or Cause.KILL, run.message)
    if message.outcome is Outcome.TIMED_OUT:
        limit = time_limit(job)
        if job.kill_at_close and not (limit and message.at - (run.try_started_at or message.at) >= limit):
            return Ending(Status.FAILURE, Cause.TIMEOUT, "it still ran when its window closed")
        return tries.overrun(job)
    if message.outcome is Outcome.BAD_OUTPUT:
        return Ending(Status.FAILURE, Cause.BAD_OUTPUT, message.detail)
    if message.outcome is Outcome.NOT_STARTED:
        return Ending(Status.FAILURE, Cause.NOT_STARTED, message.detail)
    return Ending(Status.FAILURE, Cause.EXIT, f"exit code {message.exit_code}")


def handed_back(state: Night, message: HandedBack) -> None:
    if (run := _live_try(state, message.try_id, message.agent)) is None:
        return
    run.hand_backs += 1
    if run.stopping:
        tries.end_run(state, run, Ending(Status.TERMINATED, run.stopping, run.message))
    elif run.hand_backs >= _MAX_HAND_BACKS:
        reason = f"agent {message.agent} found {run.hand_backs} starts in a row too late: check its clock"
        tries.fail_to_start(state, run, Cause.NOT_STARTED, reason)
    elif run.again is Again.RETRY and not run.unit_down and not state.pause:
        tries.send_again(state, run)
    elif run.leaving:
        tries.park(state, run)
        results.drop_member_run(state, run)
    else:
        run.again, run.stage = run.again and Again.REQUEUE, Stage.GRANTED
        tries.join_line(state, run, Cause.HANDED_BACK)


def agent_too_old(state: Night, message: AgentTooOld) -> None:
    """As if the agent had refused it."""
    try_id, agent = message.try_id, message.agent
    granted(state, Granted(try_id=try_id, agent=agent))
    ended(state, Ended(agent=agent, try_id=try_id, outcome=Outcome.NOT_STARTED, at=state.now, detail=message.advice))


def lost(state: Night, message: Lost) -> None:
    if (run := state.runs.of_try(message.try_id)) and run.stage is Stage.GRANTED:
        ending = Ending(Status.FAILURE, Cause.LOST, f"agent {run.agent} came back without its journal")
        retries.end_try(state, run, ending)


def agent_changed(state: Night, agent: str, *, silent: bool) -> None:
    if silent:
        state.silent_agents.put(SilentAgent(agent))
    else:
        state.silent_agents.delete(agent)
    for run in [run for run in state.runs.values() if run.agent == agent and run.stage is Stage.GRANTED]:
        _show(state, run, Cause.AGENT_SILENT if silent else Cause.AGENT_BACK)


def _live_try(state: Night, try_id: str, agent: str) -> Run | None:
    """An agent's report may overtake the locks service's, so a run that is still in line here may be running."""
    run = state.runs.of_try(try_id)
    return run if run and run.stage in (Stage.IN_LINE, Stage.GRANTED) and run.agent in (None, agent) else None


def _grant(state: Night, run: Run, agent: str) -> None:
    run.stage, run.agent = Stage.GRANTED, agent
    _show(state, run, Cause.GRANTED)


def _start(state: Night, run: Run, agent: str, at: datetime) -> None:
    if run.status not in (Status.STARTING, Status.UNKNOWN):
        _grant(state, run, agent)
    run.try_started_at, run.started_at, run.hand_backs = at, run.started_at or at, 0
    _show(state, run, Cause.STARTED)


def _show(state: Night, run: Run, cause: Cause) -> None:
    if run.agent in state.silent_agents:
        advance(state, run, Status.UNKNOWN, Cause.AGENT_SILENT)
    elif state.is_in_doubt(run):
        advance(state, run, Status.UNKNOWN, Cause.RESTORE)
    else:
        advance(state, run, Status.RUNNING if run.try_started_at else Status.STARTING, cause)
    if run.try_started_at:
        tries.record_try(state, run)
