"""How a job with `for_each` goes through its list. Only the job's own run makes events, and has a result."""

from dataclasses import replace

from nightrun.model.lists import quoted
from nightrun.model.status import FAILED, Cause, Status
from nightrun_dependencies.rules.jobs.statuses import advance
from nightrun_dependencies.rules.runs import items, tries
from nightrun_dependencies.rules.state.items import Tally
from nightrun_dependencies.rules.state.night import Night
from nightrun_dependencies.rules.state.rows import Ending, Item, Run, Stage

_NAMED = 5
_OF_THE_WHOLE = {"for_each": None, "window": None, "run_window": None, "stop_on_error": False}


def open_list(state: Night, run: Run) -> None:
    """It is STARTING until an item has a process."""
    state.runs.put(run).stage = Stage.ITEMS
    if not state.items.tally(run.id).total:
        run.started_at = state.now
        tries.end_last_try(state, run, Ending(Status.SUCCESS, Cause.ITEMS, items.EMPTY, exit_code=0))
        return
    advance(state, run, Status.STARTING, run.cause)
    state.agenda.lists[run.id] = None


def review(state: Night, number: int) -> None:
    """After a change in an item."""
    if (run := state.runs.get(number)) is None or (for_each := run.definition.for_each) is None:
        return
    tally = state.items.tally(number)
    if tally.written > items.MOST_WRITTEN and not run.stopping:
        tries.stop(state, run, Cause.BAD_OUTPUT, "its items wrote more to $NIGHTRUN_OUTPUT than can be handed on")
        return
    _show(state, run, tally)
    if tally.waiting and not run.stopping and len(tally.begun) < for_each.parallel:
        state.agenda.lists[number] = None
        item = begin(state, run, state.items[tally.waiting[0]])
        tries.join_line(state, item, item.cause)
    elif not tally.begun:
        _end(state, run, tally)


def _show(state: Night, run: Run, tally: Tally) -> None:
    status = Status.UNKNOWN if tally.unknown else Status.RUNNING if run.started_at else Status.STARTING
    if status is run.status:
        return
    if tally.unknown:
        silent = state.runs[min(tally.unknown)]
        run.agent, cause = silent.agent, Cause.RESTORE if state.is_in_doubt(silent) else Cause.AGENT_SILENT
    else:
        cause = Cause.AGENT_BACK if run.status is Status.UNKNOWN else Cause.STARTED
    advance(state, run, status, cause)
    run.agent = None


def begin(state: Night, whole: Run, item: Item) -> Run:
    """Makes the item's run, which has yet to join the line."""
    assert whole.definition.for_each
    defined = items.shared_params(whole, whole.definition.params)
    definition = whole.definition.model_copy(update={**_OF_THE_WHOLE, "params": defined})
    params = items.shared_params(whole, whole.params) | {whole.definition.for_each.variable: item.text}
    is_paused_since = state.pause and whole.started_at and state.pause.at > whole.started_at
    cause = Cause.FORCE_START if whole.cause is Cause.FORCE_START and not is_paused_since else Cause.ITEMS
    run = Run(item.id, whole.job, definition, None, cause, state.now, whole.order, params, whole=whole.id)
    run.date, run.generation, run.known_in = whole.date, state.generation, state.generation
    state.runs.index(state.runs.put(run))
    state.items.replace(replace(item, status=Status.RUNNING))
    return run


def _end(state: Night, run: Run, tally: Tally) -> None:
    ended = state.items.of_run(run.id)
    run.stderr = sum(item.stderr or 0 for item in ended) or None
    if tally.succeeded == tally.total:
        highest = max((item.exit_code or 0 for item in ended), key=abs)
        # Only a run through the whole list is a measure of how long the job takes.
        ending = Ending(
            Status.SUCCESS, Cause.ITEMS if run.reopened else Cause.EXIT, None, highest, values=items.gathered(ended)
        )
    elif run.stopping:
        status = Status.FAILURE if run.stopping is Cause.BAD_OUTPUT else Status.TERMINATED
        ending = Ending(status, run.stopping, f"{run.message}; {tally.succeeded:,} of {tally.total:,} items succeeded")
    else:
        failed = [item for item in ended if item.status in FAILED]
        cause, code = failed[0].cause or Cause.ITEMS, failed[0].exit_code
        if any((item.cause, item.exit_code) != (cause, code) for item in failed):
            cause, code = Cause.ITEMS, None
        ending = Ending(Status.FAILURE, cause, failures(state, tally), code)
    tries.end_last_try(state, run, ending)


def failures(state: Night, tally: Tally) -> str:
    first = (state.items[number] for number in sorted(tally.failed)[:_NAMED])
    named = ", ".join(f"{quoted(item.text)} ({(item.message or item.status)[:200]})" for item in first)
    more = f" and {len(tally.failed) - _NAMED:,} more" if len(tally.failed) > _NAMED else ""
    return f"{len(tally.failed):,} of {tally.total:,} items failed: {named}{more}"
