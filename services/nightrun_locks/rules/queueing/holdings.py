"""Counts what runs hold, and what jobs have kept."""

from collections import Counter
from collections.abc import Iterable

from nightrun_locks.rules.ledger import Holder, Ledger
from nightrun_locks.rules.rows import Gate, Share


def hold(state: Ledger, holder: Holder, shares: Iterable[Share]) -> None:
    for share in shares:
        state.holders.setdefault(share.gate, {})[holder] = share
        _count(state, holder, share.gate, in_service(state, share))


def let_go(state: Ledger, holder: Holder, shares: Iterable[Share]) -> None:
    for share in shares:
        del state.holders[share.gate][holder]
        if not state.holders[share.gate]:
            del state.holders[share.gate]
        _count(state, holder, share.gate, -in_service(state, share))


def recount(state: Ledger, resource: str) -> None:
    """After its units have changed."""
    gate = Gate("resource", resource)
    for totals in (state.used, state.used_by_boxes, state.used_by_jobs):
        totals.pop(gate, None)
    for holder, share in state.holders.get(gate, {}).items():
        _count(state, holder, gate, in_service(state, share))


def in_service(state: Ledger, share: Share) -> int:
    """A unit that is down or has been removed is no part of the limit, so holding it keeps nobody out."""
    if share.units and (resource := state.resources.get(share.gate.name)) and resource.definition.units:
        return len(set(share.units).intersection(resource.units_up))
    return share.amount


def kept_at(state: Ledger, job: str, gate: Gate) -> Share | None:
    return state.holders.get(gate, {}).get(job)


def free_units(state: Ledger, gate: Gate) -> list[str]:
    taken = {unit for share in state.holders.get(gate, {}).values() for unit in share.units}
    return [unit for unit in state.resources[gate.name].units_up if unit not in taken]


def _count(state: Ledger, holder: Holder, gate: Gate, amount: int) -> None:
    _add(state.used, gate, amount)
    if isinstance(holder, str):
        _add(state.used_by_jobs, gate, amount)
    elif state.claims[holder].may_await_children:
        _add(state.used_by_boxes, gate, amount)
    if gate in state.lines:
        state.changed_gates.add(gate)


def _add(totals: Counter[Gate], gate: Gate, amount: int) -> None:
    totals[gate] += amount
    if not totals[gate]:
        del totals[gate]
