"""An order holds locks across steps as a box does: by one claim, under a run's number, for all of a step's at once."""

from nightrun import topics
from nightrun.messages.locks import Needs, Ready, Release
from nightrun.model.capacity import DEFAULT_PRIORITY
from nightrun.model.chain import Shares
from nightrun_dependencies.rules.runs.specification import claims_above
from nightrun_dependencies.rules.state.night import Night
from nightrun_dependencies.rules.state.rows import LockClaim, Order

Wanted = list[tuple[str, Shares]]
"""Steps with their locks, outermost first."""


def _holds_around(state: Night, order: Order) -> list[LockClaim]:
    """A branch works under the locks of the order that forked it."""
    return [hold for each in reversed(state.orders.lineage(order)) for hold in each.holds]


def _held(state: Night, order: Order) -> Wanted:
    return [(hold.step, hold.locks) for hold in _holds_around(state, order)]


def keep_only(state: Night, order: Order, wanted: Wanted) -> None:
    """A step may have been given other locks since they were asked for."""
    while order.hold and (held := _held(state, order)) != wanted[: len(held)]:
        give_up_last(state, order)


def is_missing_any(state: Night, order: Order, wanted: Wanted) -> bool:
    return bool(wanted) and _held(state, order)[: len(wanted)] != wanted


def ask_for_next(state: Night, order: Order, wanted: Wanted) -> bool:
    """False if it is a branch under locks that the wanted ones are not within."""
    if (held := _held(state, order)) != wanted[: len(held)]:
        return False
    (step, locks), chain, number = wanted[len(held)], state.chain(order.chain), state.count("run")
    above = claims_above(state, state.orders.lineage(order)[-1].sender)
    needs = Needs(
        priority=order.priority or chain.priority or DEFAULT_PRIORITY,
        locks=tuple(name for name, share in locks.items() if share == "all"),
        lock_shares={name: share for name, share in locks.items() if share != "all"},
        within=(*above, *(hold.claim for hold in _holds_around(state, order))),
    )
    order.hold = LockClaim(step, dict(locks), number, outer=order.hold)
    order.message = f"waits for lock {', '.join(locks)}"
    state.orders.by_claim[number] = order.number
    try_id, arrival = f"{state.generation}-{number}-1", state.count("arrival")
    state.send(topics.LOCKS, Ready(run=number, job=order.chain, try_id=try_id, needs=needs, arrival=arrival))
    return True


def give_up(state: Night, order: Order) -> None:
    while order.hold:
        give_up_last(state, order)


def give_up_last(state: Night, order: Order) -> None:
    assert order.hold
    state.send(topics.LOCKS, Release(run=order.hold.claim))
    del state.orders.by_claim[order.hold.claim]
    order.hold = order.hold.outer
