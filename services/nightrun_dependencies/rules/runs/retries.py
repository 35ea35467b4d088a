"""Whether another try follows a failed one: a retry keeps what the run holds, and a requeue gives it back."""

from nightrun import topics
from nightrun.messages.agent import run_number
from nightrun.messages.locks import Release, Stop, Unavailable, UnitDown
from nightrun.model.status import Cause, Status
from nightrun_dependencies.rules.boxes import results
from nightrun_dependencies.rules.jobs.statuses import advance, timer_of
from nightrun_dependencies.rules.runs import completion, tries
from nightrun_dependencies.rules.state.night import Night
from nightrun_dependencies.rules.state.rows import Again, Ending, RetryIsDue, Run, Stage
from nightrun_dependencies.rules.state.runs import submission_number

MAX_RERUNS = 3
"""Of a resilient job whose process is lost."""


def end_try(state: Night, run: Run, ending: Ending) -> None:
    policy, job = run.definition.retry, state.jobs[run.job]
    if ending.status is Status.FAILURE and policy.per_period:
        began = [*job.failed_tries, run.try_started_at or state.now]
        state.jobs.put(job).failed_tries = sorted(began)[-policy.per_period :]
    if ending.status is Status.SUCCESS:
        completion.process_ended_well(state, run, ending)
        return
    if ending.cause is Cause.LOST:
        goes_on = run.definition.completion == "resilient" and run.reruns < MAX_RERUNS and not run.stopping
        run.reruns += goes_on
    else:
        goes_on = ending.status is Status.FAILURE and policy.allows_after(run.try_number - run.reruns)
    if state.is_in_doubt(run):
        # It may have been tried again since the backup, so another try needs an operator who has seen it.
        goes_on = goes_on and ending.cause is not Cause.LOST and state.restore is not None
        if state.restore and ending.cause is Cause.LOST:
            state.restores.put(state.restore).lost[run.id] = run.job
    if not goes_on or (run.no_unit_left and not policy.wait_in_queue):
        tries.end_last_try(state, run, ending)
        return
    tries.record_try(state, run, ending)
    run.stage, run.exit_code, run.again = Stage.RESTING, ending.exit_code, Again.RETRY
    advance(state, run, Status.RESTART, ending.cause, ending.message)
    run.exit_code = None
    due = state.now if run.unit_down else state.now + policy.delay_after(run.try_number)
    if (allowed := tries.next_try_allowed_at(state, run)) > due or (policy.requeue and not run.unit_down):
        _give_back(state, run)
        run.arrival = None
    elif run.unit_down:
        run.again = Again.REQUEUE
        try_again(state, run)
        return
    state.set_timer(timer_of(run), max(due, allowed), RetryIsDue(run=run.id))


def try_again(state: Night, run: Run) -> None:
    if state.pause and run.again is Again.RETRY:
        return  # It rests, with no timer, until `resume`.
    run.try_number += 1
    if run.definition.is_box:
        results.open_again(state, run)
    elif run.again is Again.RETRY and tries.next_try_allowed_at(state, run) <= state.now:
        tries.send_again(state, run)
    else:
        run.again, run.was_in_line = Again.REQUEUE, not run.unit_down
        tries.join_line(state, run, Cause.UNIT_DOWN if run.unit_down else Cause.WAITS)


def unit_went_down(state: Night, message: UnitDown) -> None:
    run = state.runs.get(run_number(message.try_id))
    if run is None or submission_number(message.try_id) < run.joined_as or run.unit_down:
        return  # The run has given that unit back since.
    if run.stage is Stage.GRANTED:
        state.runs.put(run).unit_down, run.no_unit_left = message.unit, message.was_last
        state.send(topics.LOCKS, Stop(run=run.id))
    elif run.stage is Stage.RESTING and run.again is Again.RETRY:
        state.runs.put(run).unit_down = message.unit
        _give_back(state, run)


def found_no_unit(state: Night, message: Unavailable) -> None:
    if (run := state.runs.of_try(message.try_id)) is None:
        return
    run.stage = Stage.PARKED
    if run.again is None:
        tries.fail_to_start(state, run, Cause.UNIT_DOWN, message.reason)
    else:
        run.try_number -= 1
        tries.end_run(state, run, Ending(Status.FAILURE, Cause.UNIT_DOWN, message.reason))


def _give_back(state: Night, run: Run) -> None:
    run.again = Again.REQUEUE
    state.send(topics.LOCKS, Release(run=run.id))
