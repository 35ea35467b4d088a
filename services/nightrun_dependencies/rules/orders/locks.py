"""An order holds locks across steps as a box does: by one claim, under a run's number, for all of them at once."""

from nightrun import topics
from nightrun.messages.locks import Needs, Ready, Release
from nightrun.model.capacity import DEFAULT_PRIORITY
from nightrun_dependencies.rules.runs.specification import claims_above
from nightrun_dependencies.rules.state.night import Night
from nightrun_dependencies.rules.state.rows import LockClaim, Order


def has_locks_of(state: Night, order: Order, step: str) -> bool:
    """A branch works under the locks of the order that forked it."""
    holds = (each.hold for each in state.orders.lineage(order))
    return any(hold and hold.granted and is_for(state, order.chain, hold, step) for hold in holds)


def is_for(state: Night, chain: str, hold: LockClaim, step: str | None) -> bool:
    """The step may have been given other locks since they were asked for."""
    return hold.step == step and hold.locks == state.chain(chain).steps[hold.step].locks


def ask(state: Night, order: Order, step: str) -> None:
    chain, number = state.chain(order.chain), state.count("run")
    locks = chain.steps[step].locks
    needs = Needs(
        priority=order.priority or chain.priority or DEFAULT_PRIORITY,
        locks=tuple(name for name, share in locks.items() if share == "all"),
        lock_shares={name: share for name, share in locks.items() if share != "all"},
        within=tuple(claims_above(state, state.orders.lineage(order)[-1].sender)),
    )
    order.hold = LockClaim(step, dict(locks), number)
    order.message = f"waits for lock {', '.join(locks)}"
    state.orders.by_claim[number] = order.number
    try_id, arrival = f"{state.generation}-{number}-1", state.count("arrival")
    state.send(topics.LOCKS, Ready(run=number, job=order.chain, try_id=try_id, needs=needs, arrival=arrival))


def give_up(state: Night, order: Order) -> None:
    if order.hold:
        state.send(topics.LOCKS, Release(run=order.hold.claim))
        del state.orders.by_claim[order.hold.claim]
        order.hold = None
