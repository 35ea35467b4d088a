"""Counts what runs hold, and what jobs have kept."""

from collections import Counter
from collections.abc import Iterable

from nightrun_locks.rules.ledger import Holder, Ledger
from nightrun_locks.rules.rows import Semaphore, Share


def hold(state: Ledger, holder: Holder, shares: Iterable[Share]) -> None:
    for share in shares:
        state.holders.setdefault(share.semaphore, {})[holder] = share
        _count(state, holder, share.semaphore, in_service(state, share))


def let_go(state: Ledger, holder: Holder, shares: Iterable[Share]) -> None:
    for share in shares:
        del state.holders[share.semaphore][holder]
        if not state.holders[share.semaphore]:
            del state.holders[share.semaphore]
        _count(state, holder, share.semaphore, -in_service(state, share))


def recount(state: Ledger, resource: str) -> None:
    """After its units have changed."""
    semaphore = Semaphore("resource", resource)
    for totals in (state.used, state.used_by_boxes, state.used_by_jobs):
        totals.pop(semaphore, None)
    for holder, share in state.holders.get(semaphore, {}).items():
        _count(state, holder, semaphore, in_service(state, share))


def in_service(state: Ledger, share: Share) -> int:
    """A unit that is down or has been removed is no part of the limit, so holding it keeps nobody out."""
    if share.units and (resource := state.resources.get(share.semaphore.name)) and resource.definition.units:
        return len(set(share.units).intersection(resource.units_up))
    return share.amount


def kept_at(state: Ledger, job: str, semaphore: Semaphore) -> Share | None:
    return state.holders.get(semaphore, {}).get(job)


def free_units(state: Ledger, semaphore: Semaphore) -> list[str]:
    taken = {unit for share in state.holders.get(semaphore, {}).values() for unit in share.units}
    return [unit for unit in state.resources[semaphore.name].units_up if unit not in taken]


def _count(state: Ledger, holder: Holder, semaphore: Semaphore, amount: int) -> None:
    _add(state.used, semaphore, amount)
    if isinstance(holder, str):
        _add(state.used_by_jobs, semaphore, amount)
    elif state.claims[holder].may_await_children:
        _add(state.used_by_boxes, semaphore, amount)
    if state.pools and semaphore.kind in ("slot", "load"):
        for pool in state.pools_with.get(semaphore.name, ()):
            pool.changed.add(semaphore.name)
    if semaphore in state.lines:
        state.changed_semaphores.add(semaphore)


def _add(totals: Counter[Semaphore], semaphore: Semaphore, amount: int) -> None:
    totals[semaphore] += amount
    if not totals[semaphore]:
        del totals[semaphore]
