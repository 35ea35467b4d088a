"""Resources that stay with a job after its run."""

from collections.abc import Container, Sequence

from nightrun_locks.rules.ledger import Ledger
from nightrun_locks.rules.queueing import holdings, line
from nightrun_locks.rules.rows import Kept, Semaphore, Share


def kept_by(state: Ledger, job: str) -> tuple[Share, ...]:
    return state.kept[job].shares if job in state.kept else ()


def keep(state: Ledger, job: str, shares: Sequence[Share]) -> None:
    merged = {share.semaphore: share for share in kept_by(state, job)}
    for share in shares:
        before = merged.get(share.semaphore, Share(share.semaphore, 0))
        merged[share.semaphore] = Share(share.semaphore, before.amount + share.amount, before.units + share.units)
    set_kept(state, job, tuple(merged.values()))


def hand_to_run(state: Ledger, job: str, semaphores: Container[Semaphore]) -> dict[Semaphore, tuple[str, ...]]:
    """Frees what the job kept at these semaphores, for its run to take at once. Returns the units that it had."""
    shares = kept_by(state, job)
    set_kept(state, job, tuple(share for share in shares if share.semaphore not in semaphores))
    return {share.semaphore: share.units for share in shares}


def set_kept(state: Ledger, job: str, shares: tuple[Share, ...]) -> None:
    if shares == (before := kept_by(state, job)):
        return
    waiters = [state.claims[run] for run in state.waiting_runs.get(job, ())]
    for claim in waiters:
        line.leave(state, claim)
    holdings.let_go(state, job, before)
    if shares:
        state.kept.put(Kept(job, shares))
    else:
        state.kept.delete(job)
    holdings.hold(state, job, shares)
    for claim in waiters:
        line.enter(state, claim)
    for share in {*before} ^ {*shares}:
        assess_those_wanting(state, share.semaphore.name)


def assess_those_wanting(state: Ledger, resource: str) -> None:
    for key in state.wanting.get(resource, ()):
        line.assess_again(state, state.alike[key][0])
