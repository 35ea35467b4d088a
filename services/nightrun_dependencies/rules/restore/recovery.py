"""After a restore: brings the runs that were unfinished in the backup up to what the agents know of them."""

from nightrun import topics
from nightrun.messages.agent import Ended, Outcome, Started, generation_of, run_number
from nightrun.messages.locks import Release, Stop
from nightrun.messages.restores import Adopt, Asking, Recalled, Recollection, Restored
from nightrun.model.lists import quoted
from nightrun.model.status import Cause, Status
from nightrun_dependencies.rules.backfills import progress as backfills
from nightrun_dependencies.rules.jobs.obstacles import clock
from nightrun_dependencies.rules.jobs.statuses import advance, timer_of
from nightrun_dependencies.rules.runs import lists, outcomes, retries, tries
from nightrun_dependencies.rules.state.night import Night
from nightrun_dependencies.rules.state.rows import Again, Ending, Item, Recollected, Restore, Run, Stage
from nightrun_dependencies.rules.state.runs import submission_number, try_id_of


def restored(state: Night) -> None:
    for run in _sent_before(state):
        advance(state, run, Status.UNKNOWN, Cause.RESTORE)
        if run.stopping or run.unit_down:
            state.send(topics.LOCKS, Stop(run=run.id))  # What was on its way to agents has been dropped.
    backfills.restored(state)
    state.send(topics.LOCKS, Restored())


def caught_up(state: Night) -> None:
    if restore := state.restore:
        state.restores.put(restore).caught_up = True


def asking(state: Night, message: Asking) -> None:
    if restore := state.restore:
        state.restores.put(restore).asked = list(message.agents)


def recollect(state: Night, told: Recollection) -> None:
    item = state.items.get(run_number(told.try_id))
    if state.restore and not _ended_in_backup(state, state.restore, told):
        label = f"item {item.number}, {quoted(item.text)}" if item else None
        state.recollections.put(Recollected(told.try_id, told.job, told.agent, item=label))
    if item and item.status is Status.INACTIVE and item.job == told.job:
        _begin_item(state, item, told)
    if (run := state.runs.get(run_number(told.try_id))) and run.job == told.job and _is_news(state, run, told):
        _adopt(state, run, told)
    if told.ended:
        note_end(state, told.ended)


def note_end(state: Night, ended: Ended) -> None:
    if (row := state.recollections.get(ended.try_id)) and row.agent == ended.agent:
        how = f"exit code {ended.exit_code}" if ended.outcome is Outcome.EXITED else ended.outcome.replace("_", " ")
        state.recollections.put(row).result = f"{how}, at {clock(state, ended.at)}"


def recalled(state: Night, message: Recalled) -> None:
    if message.generation != state.generation:
        return
    if (restore := state.restore) and message.agent not in restore.answered:
        state.restores.put(restore).answered.append(message.agent)
    for run in _sent_before(state):
        if run.agent == message.agent:
            reason = f"the scheduler was restored from a backup, and agent {run.agent} cannot tell whether this has run"
            retries.end_try(state, run, Ending(Status.FAILURE, Cause.LOST, reason))


def confirm(state: Night, restore: Restore) -> None:
    """While the locks service is still paused. What has yet to start does so under an id that no agent can have had."""
    state.restores.delete(restore.name)
    for try_id in list(state.recollections):
        state.recollections.delete(try_id)
    for run in [run for run in state.runs.values() if run.generation < state.generation and run.definition.has_process]:
        if run.stage is Stage.IN_LINE and not run.leaving:
            tries.join_line(state, run, Cause.RESTORE)
        elif run.stage is Stage.RESTING and run.again is Again.RETRY:
            # It may have failed on a grant that the backup does not have.
            state.runs.put(run).again = Again.REQUEUE
            state.send(topics.LOCKS, Release(run=run.id))


def _begin_item(state: Night, item: Item, told: Recollection) -> None:
    """It began after the backup, and so may its list have. It gets a run that is in doubt, to be adopted."""
    if (whole := state.runs.get(item.whole)) is None:
        return
    if whole.stage is not Stage.ITEMS:
        if (job := state.jobs[whole.job]).held and job.held.with_run:
            state.jobs.put(job).held = None
        state.timers.delete(timer_of(whole))
        tries.park(state, whole)
        lists.open_list(state, whole)
    run = lists.begin(state, whole, item)
    run.generation = run.known_in = generation_of(told.try_id)


def _sent_before(state: Night) -> list[Run]:
    return [run for run in state.runs.values() if run.stage is Stage.GRANTED and state.is_in_doubt(run)]


def _ended_in_backup(state: Night, restore: Restore, told: Recollection) -> bool:
    """An agent also tells of the last try of a run that only waits, for `complete` or for a retry."""
    run = state.runs.get(run_number(told.try_id))
    if run is None or try_id_of(run) != told.try_id or run.stage not in (Stage.WAITING, Stage.RESTING):
        return False
    return told.ended is not None and told.ended.at < restore.backup_at


def _is_news(state: Night, run: Run, told: Recollection) -> bool:
    if not run.definition.has_process:
        return False
    if try_id_of(run) == told.try_id:
        return run.stage in (Stage.IN_LINE, Stage.GRANTED) and run.agent in (None, told.agent)
    if run.generation == state.generation:
        # It has joined the line since the restore, just as it did after the backup. Nothing is granted yet.
        return state.restore is not None and submission_number(told.try_id) >= run.submissions
    return state.is_in_doubt(run) and submission_number(told.try_id) > run.submissions


def _adopt(state: Night, run: Run, told: Recollection) -> None:
    if try_id_of(run) != told.try_id:
        if run.stage is Stage.GRANTED:
            reason = "its result went with a restore, and a later try followed"
            tries.record_try(state, run, Ending(Status.FAILURE, Cause.LOST, reason))
        if run.stage in (Stage.GRANTED, Stage.RESTING, Stage.WAITING):
            run.try_number, run.again = run.try_number + 1, Again.RETRY
        run.generation, run.submissions = generation_of(told.try_id), submission_number(told.try_id)
        run.try_started_at = run.try_ended_at = run.completion = None
        state.timers.delete(timer_of(run))
    # A try that has ended may have had a successor on another agent. One that runs has none.
    run.known_in = run.generation if told.ended else state.generation
    state.runs.put(run).stage, run.agent = Stage.GRANTED, told.agent
    state.runs.withdrawn.discard(run.id)
    state.send(topics.LOCKS, Adopt(ready=tries.ready(state, run), agent=told.agent))
    if told.ended:
        outcomes.ended(state, told.ended)
    elif told.started_at:
        outcomes.started(state, Started(agent=told.agent, try_id=told.try_id, at=told.started_at))
        if run.stopping:
            state.send(topics.LOCKS, Stop(run=run.id))
