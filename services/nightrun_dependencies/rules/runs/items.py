"""Keeps the items of a run: from its list, through their own runs, to what a rerun needs of them."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

from nightrun.errors import did_you_mean
from nightrun.messages.past_runs import Leftover
from nightrun.model.conditions import JobTest
from nightrun.model.lists import items_of
from nightrun.model.parameters import MAX_PARAMETER_BYTES, as_json_list, with_long_lists_marked
from nightrun.model.status import Status
from nightrun_dependencies.rules.jobs.dates import boxes_it_belongs_to
from nightrun_dependencies.rules.state.night import Night
from nightrun_dependencies.rules.state.rows import Ending, Item, Run

MOST_WRITTEN = 20 * MAX_PARAMETER_BYTES
"""Beyond this, the values of a list's items could never be handed on, and only fill the memory."""
EMPTY = "its list is empty"


def load(state: Night, run: Run, leftover: Leftover | None) -> str | None:
    """Returns what is wrong with the list, if anything."""
    if (for_each := run.definition.for_each) is None:
        return None
    params, name = run.definition.params | run.params, for_each.source
    if leftover:
        run.reopened = True
        add(state, run.id, run.job, leftover.items, leftover.values)
    elif name in params:
        try:
            texts = items_of(params[name])
        except ValueError as error:
            return f"for_each: the parameter {name} {error}"
        add(state, run.id, run.job, texts, {})
    elif state.is_forecast and (run.box_run or run.order):
        add(state, run.id, run.job, [""], {})
    elif not _follows_an_empty_list(state, run):
        ways = "in params or with --param, or let an earlier job write it to $NIGHTRUN_OUTPUT"
        return f"for_each: the parameter {name} is not set{did_you_mean(name, params) or f': give it {ways}'}"
    return None


def _follows_an_empty_list(state: Night, run: Run) -> bool:
    """Such a job has no item to write the list that this one goes through."""
    if run.order or not (boxes := boxes_it_belongs_to(state, run.job)):
        return False
    tests = (test for name in (run.job, *(box.name for box in boxes[1:])) for test in state.job(name).all_tests())
    named = {test.subject for test in tests if isinstance(test, JobTest) and test.kind != "n"} & state.jobs.rows.keys()
    return any(
        (job.phase, job.message) == (Status.SUCCESS, EMPTY) and boxes[0].name in state.boxes.around(job.name)
        for name in named
        for job in (state.jobs[each] for each in (name, *state.boxes.contents(name)))
    )


def add(state: Night, whole: int, job: str, texts: Iterable[str | None], values: dict[int, dict[str, str]]) -> None:
    for number, text in enumerate(texts, 1):
        status = Status.SUCCESS if text is None else Status.INACTIVE
        item = Item(state.count("run"), whole, job, number, text or "", status, values=values.get(number, {}))
        state.items.index(state.items.put(item))


def shared_params(run: Run, params: dict[str, str]) -> dict[str, str]:
    """Those that each item gets. The list is not among them, as its copies would grow with its square."""
    assert run.definition.for_each
    return with_long_lists_marked(
        {name: value for name, value in params.items() if name != run.definition.for_each.source}
    )


def advanced(state: Night, run: Run) -> None:
    item = state.items[run.id]
    status = Status.UNKNOWN if run.status is Status.UNKNOWN else Status.RUNNING
    if status is not item.status:
        state.items.replace(replace(item, status=status))
        state.agenda.lists[item.whole] = None
    if (whole := state.runs[item.whole]).started_at is None and run.started_at:
        state.runs.put(whole).started_at = whole.try_started_at = run.started_at
        state.agenda.lists[item.whole] = None


def ended(state: Night, run: Run, ending: Ending) -> None:
    item = replace(state.items[run.id], status=ending.status, cause=ending.cause, message=ending.message)
    item.exit_code, item.stderr = ending.exit_code, run.stderr
    if ending.status is Status.SUCCESS:
        item.values = dict(ending.values) if run.order or run.definition.box else {}
        if run.ended_at and run.started_at:
            item.seconds = max((run.ended_at - run.started_at).total_seconds(), 0)
    state.items.replace(item)
    state.agenda.lists[item.whole] = None


def gathered(items: list[Item]) -> tuple[tuple[str, str], ...]:
    """Each name that items wrote has a list of their values."""
    written: defaultdict[str, list[str]] = defaultdict(list)
    for item in items:
        for name, value in item.values.items():
            written[name].append(value)
    return tuple((name, as_json_list(values)) for name, values in written.items())


def leftover_of(state: Night, run: Run) -> Leftover | None:
    """Takes the items of a run that has ended. An order goes through its list anew, so its run leaves nothing."""
    items = state.items.take_all(run.id)
    texts = tuple(None if item.status is Status.SUCCESS else item.text for item in items)
    if run.order or run.status is Status.SUCCESS or texts.count(None) == len(texts):
        return None
    return Leftover(texts, {item.number: item.values for item in items if item.values}, shared_params(run, run.params))


def run_to_warn_of(state: Night, run: Run, kind: str) -> Run | None:
    """An item's trouble is its job's, and None if another item has had the same."""
    if not run.whole:
        return run
    if kind in (first := state.items[state.items.tally(run.whole).first]).warned:
        return None
    state.items.put(first).warned += (kind,)
    return state.runs[run.whole]
