"""An order that needs what its sender holds, while the sender waits for the order, would never end."""

from collections.abc import Iterator, Mapping
from typing import Literal

from nightrun.errors import Refused
from nightrun.model.job import Job
from nightrun_dependencies.rules.state.night import Night
from nightrun_dependencies.rules.state.rows import Run

_Locks = Mapping[str, int | Literal["all"]]


def refuse_if_it_waits_for_its_sender(state: Night, chain: str, sender: Run) -> None:
    run: Run | None = sender
    while run and run.definition.completion == "external_wait_children":
        if needed := next(_needed_from(state, chain, run), None):
            raise Refused(f"the order could never end: it needs {needed}, which {run.job} keeps while it waits for it")
        run = state.runs.get(run.parent or 0)


def _needed_from(state: Night, name: str, run: Run) -> Iterator[str]:
    chain, lineage = state.chain(name), state.orders.lineage(state.orders[run.order]) if run.order else []
    held = [_locks_of(run.definition), *(hold.locks for order in lineage for hold in order.holds)]
    held += [_locks_of(box.definition) for box in map(state.unfinished_run, state.boxes.around(run.job)) if box]
    if lineage and lineage[0].chain == name and chain.max_orders == 1:
        yield f"the only place in {name}"
    for step in chain.steps.values():
        job = state.job(step.job) if step.job and step.job in state.jobs else None
        if job and step.job == run.job and job.tasks == 1:
            yield f"the only task of {run.job}"
        for lock, share in (_locks_of(job) if job else step.locks).items():
            if any(lock in each and "all" in (share, each[lock]) for each in held):
                yield f"lock {lock}"


def _locks_of(job: Job) -> _Locks:
    return {**dict.fromkeys(job.shared_locks, 1), **dict.fromkeys(job.locks, "all")}
