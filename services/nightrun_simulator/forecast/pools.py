"""A run counts at every agent that it might go to. In a large pool, one shared semaphore of each kind says that."""

import hashlib
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from nightrun_locks.rules.ledger import Ledger
from nightrun_locks.rules.queueing.routes import Closed, route_to, sites_of
from nightrun_locks.rules.rows import Claim, Semaphore

_EVERY_AGENT = "*"
"""As a semaphore's machine. No machine has this name."""


class Spread(NamedTuple):
    """What a run asks of a pool's agents."""

    members: frozenset[Semaphore]
    asks: dict[Semaphore, tuple[int, int | None]]
    """The largest amount and the smallest limit at any agent. All that one agent has is put under the shared ones."""
    choice: frozenset[Semaphore]
    """The members, with the shared semaphores."""


def is_local(semaphore: Semaphore) -> bool:
    return bool(semaphore.machine) or semaphore.kind in ("slot", "load")


def spread_of(ledger: Ledger, claim: Claim) -> Spread:
    """Over the agents that are open to it now."""
    routes = []
    for site in sites_of(ledger, claim.needs):
        with suppress(Closed):
            routes.append(route_to(ledger, claim, site))
    members = frozenset(each for route in routes for each in route.takes if is_local(each))
    name = hashlib.sha256(repr(sorted(members)).encode()).hexdigest()

    def shared(semaphore: Semaphore) -> Semaphore:
        return Semaphore(semaphore.kind, name, _EVERY_AGENT) if is_local(semaphore) else semaphore

    amounts, limits = dict[Semaphore, int](), dict[Semaphore, int]()
    for route in routes:
        here = Counter[Semaphore]()
        for semaphore, amount in route.takes.items():
            here[shared(semaphore)] += amount
        amounts |= {semaphore: max(amount, amounts.get(semaphore, 0)) for semaphore, amount in here.items()}
        for semaphore, _, limit in (demand for step in route.steps for demand in step):
            limits[shared(semaphore)] = min(limit, limits.get(shared(semaphore), limit))
    asks = {semaphore: (amount, limits.get(semaphore)) for semaphore, amount in amounts.items()}
    return Spread(members, asks, members.union(filter(is_local, asks)))


def counted_at(semaphore: Semaphore, beside: Iterable[Semaphore]) -> frozenset[Semaphore]:
    """Itself, and the shared ones of the pools that it is in. `beside` has all that is in those pools."""
    pooled = (each for each in beside if each.machine == _EVERY_AGENT and each.kind == semaphore.kind)
    return frozenset((semaphore, *pooled))
