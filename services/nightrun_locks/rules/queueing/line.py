"""Keeps waiters indexed by what they wait for, and finds the few whose lot a change may have altered."""

from bisect import bisect_left, insort
from collections.abc import Hashable
from heapq import heappop, heappush

from nightrun_locks.rules.ledger import Ledger, Stand, discard
from nightrun_locks.rules.queueing.waits import verdict
from nightrun_locks.rules.rows import Claim, Place, Semaphore


def likeness(state: Ledger, claim: Claim) -> Hashable:
    """All that `assess` reads of a claim, but for its place."""
    needs = claim.needs
    return (
        *(needs.agents, needs.queue, needs.locks, needs.shared_locks, tuple(needs.resources.items())),
        *(needs.box_resources, needs.load, needs.load_check, needs.forced, claim.is_child, claim.is_box),
        *(needs.takes_slot, claim.window, claim.gate, tuple(needs.lock_shares.items())),
        claim.job if claim.job in state.kept else None,
    )


def enter(state: Ledger, claim: Claim) -> None:
    key = likeness(state, claim)
    alike = state.alike.setdefault(key, [])
    for queue in () if alike else _queues(claim):
        state.queueing.setdefault(queue, set()).add(key)
    if not alike or claim.place < alike[0]:
        if alike:
            take_stands(state, alike[0], frozenset())
        heappush(state.to_assess, claim.place)
    insort(alike, claim.place)
    state.waiting_runs.setdefault(claim.job, set()).add(claim.run)
    for resource in claim.needs.resources:
        state.wanting.setdefault(resource, set()).add(key)
    for opening in _openings(claim):
        state.runs_behind.setdefault(opening, set()).add(claim.run)


def leave(state: Ledger, claim: Claim) -> None:
    key = likeness(state, claim)
    alike = state.alike[key]
    del alike[at := bisect_left(alike, claim.place)]
    take_stands(state, claim.place, frozenset())
    discard(state.waiting_runs, claim.job, claim.run)
    for opening in _openings(claim):
        discard(state.runs_behind, opening, claim.run)
    if not alike:
        del state.alike[key]
        for queue in _queues(claim):
            discard(state.queueing, queue, key)
        for resource in claim.needs.resources:
            discard(state.wanting, resource, key)
    elif at == 0:
        heappush(state.to_assess, alike[0])


def take_stands(state: Ledger, place: Place, stands: frozenset[Stand]) -> None:
    before = state.stands.pop(place, frozenset())
    if stands:
        state.stands[place] = stands
    for stand in before ^ stands:
        semaphore = stand.demand.semaphore
        state.changed_semaphores.add(semaphore)
        lines = state.lines.setdefault(semaphore, {})
        if stand in stands:
            insort(lines.setdefault(stand, []), place)
        elif len(places := lines[stand]) > 1:
            del places[bisect_left(places, place)]
        elif len(lines) > 1:
            del lines[stand]
        else:
            del state.lines[semaphore]


def assess_again(state: Ledger, place: Place) -> None:
    take_stands(state, place, frozenset())
    heappush(state.to_assess, place)


def next_to_assess(state: Ledger) -> Claim | None:
    """The first in order that is out of date. So all that are ahead of it have their true reservations."""
    while state.changed_semaphores:
        _review(state, state.changed_semaphores.pop())
    while state.to_assess:
        place = heappop(state.to_assess)
        while state.to_assess and state.to_assess[0] == place:
            heappop(state.to_assess)
        claim = state.claims.get(place[2])
        if claim and not claim.granted and state.alike[likeness(state, claim)][0] == place:
            return claim
    return None


def _queues(claim: Claim) -> set[str]:
    return {name for name in (claim.needs.queue, *claim.needs.agents) if name}


def _openings(claim: Claim) -> set[str]:
    return {name for name in (claim.window, claim.gate) if name}


def _review(state: Ledger, semaphore: Semaphore) -> None:
    """If any in a line has a better verdict now, the first has; if any has a worse, the last has."""
    for stand, places in list(state.lines.get(semaphore, {}).items()):
        if verdict(state, stand.demand, places[0], stand.is_child) < stand.verdict:
            heappush(state.to_assess, places[0])
        while (
            stand in state.lines.get(semaphore, ())
            and verdict(state, stand.demand, places[-1], stand.is_child) > stand.verdict
        ):
            assess_again(state, places[-1])
