"""Notes which semaphores each part holds or waits for in a play, and when."""

from collections import defaultdict
from collections.abc import Hashable
from datetime import UTC, datetime
from itertools import accumulate
from sys import intern
from typing import Any, TypeVar

from nightrun_locks.rules.ledger import Ledger
from nightrun_locks.rules.queueing import pools
from nightrun_locks.rules.queueing.line import likeness
from nightrun_locks.rules.queueing.routes import sites_of, title
from nightrun_locks.rules.queueing.waits import Assessment
from nightrun_locks.rules.rows import Claim, Semaphore
from nightrun_simulator.forecast.parts import Parts
from nightrun_simulator.forecast.plans import Plan, Use
from nightrun_simulator.forecast.pools import Spread, is_local, spread_of

Value = TypeVar("Value")
_EVER, _NEVER = datetime.min.replace(tzinfo=UTC), datetime.max.replace(tzinfo=UTC)
_LASTING = Use(_EVER, _NEVER, 1, 0)
"""Of a resource that is used up or kept. All who want it compete, whenever they run."""
_SHARES = {"slot": "a slot on ", "load": "room for its load on "}
_CLOSED = {"pause": "`resume`", "agent": "its agent", "offer": "an agent with its resource"}


class Uses:
    def __init__(self, ledger: Ledger, parts: Parts, plans: dict[str, Plan]) -> None:
        self._ledger, self._parts, self._plans = ledger, parts, plans
        self._open: defaultdict[int, dict[Semaphore, tuple[datetime, int, int | None]]] = defaultdict(dict)
        self._choices: defaultdict[str, set[frozenset[Semaphore]]] = defaultdict(set)
        self._needs: defaultdict[str, set[str]] = defaultdict(set)
        self._values: dict[Any, Any] = {}
        self._machines: dict[object, list[str]] = {}
        self._spreads: dict[Hashable, Spread] = {}

    def begin(self) -> None:
        for claim in self._ledger.claims.values():
            for share in claim.shares:
                self._open[claim.run][share.semaphore] = self._ledger.now, share.amount, None
            for stand in self._ledger.stands.get(claim.place, ()):
                self._open[claim.run][stand.demand.semaphore] = self._ledger.now, *stand.demand[1:]

    def note(self, claim: Claim, found: Assessment) -> None:
        """A run counts at every agent that it might have gone to."""
        uses, now = self._open[claim.run], self._ledger.now
        asks: dict[Semaphore, tuple[int, int | None]] = {}
        for semaphore, amount in found.route.takes.items() if found.route else ():
            asks[semaphore] = amount, None
        for semaphore, amount, limit in found.verdicts:
            asks[semaphore] = amount, limit
        machines, choice = len(self._machines_of(claim)), frozenset[Semaphore]()
        if machines >= pools.LARGE and (local := set(filter(is_local, asks))):
            spread = self._spread_of(claim, local)
            asks, choice = {each: asks[each] for each in asks.keys() - spread.members} | spread.asks, spread.choice
        for semaphore, (amount, most) in asks.items():
            uses.setdefault(semaphore, (now, amount, most))
        if machines > 1:
            more = {each for each in uses if is_local(each) and each not in choice}
            self._choices[self._parts.of[claim.job]].add(choice | more if more else choice)

    def _spread_of(self, claim: Claim, seen: set[Semaphore]) -> Spread:
        """It is worked out again when an agent is seen that was not open before."""
        key = likeness(self._ledger, claim)
        if key not in self._spreads or not seen <= self._spreads[key].members:
            self._spreads[key] = spread_of(self._ledger, claim)
        return self._spreads[key]

    def end(self, claim: Claim, at: datetime = _NEVER) -> None:
        part, needs = self._parts.of[claim.job], claim.needs
        uses = self._plans[part].uses
        for semaphore, (since, amount, limit) in self._open.pop(claim.run, {}).items():
            uses.setdefault(self._shared(semaphore), []).append(Use(since, at, amount, limit))
        self._needs[part].update(self._machines_of(claim), needs.locks, needs.shared_locks, needs.lock_shares)
        self._needs[part].update(needs.agents, needs.resources, needs.box_resources, (needs.queue or "",))

    def finish(self) -> None:
        for claim in self._ledger.claims.values():
            self.end(claim)
        lasting = {name for name, row in self._ledger.resources.items() if row.definition.kind == "depletable"}
        lasting.update(self._parts.kept_resources)
        lasting.update(share.semaphore.name for kept in self._ledger.kept.values() for share in kept.shares)
        for part, names in self._needs.items():
            plan = self._plans[part]
            plan.needs = self._shared(frozenset(map(str.casefold, names)))
            plan.choices = self._shared(frozenset(self._choices.get(part, ())))
            for name in lasting & names:
                plan.uses.setdefault(Semaphore("resource", name), []).append(_LASTING)
            plan.peaks = {semaphore: _cover(uses) for semaphore, uses in plan.uses.items()}

    def _shared(self, value: Value) -> Value:
        """Equal values are kept once."""
        return self._values.setdefault(value, value)  # type: ignore[no-any-return]

    def _machines_of(self, claim: Claim) -> list[str]:
        needs = claim.needs
        if (key := (needs.agents, needs.queue, *needs.resources, *needs.box_resources)) not in self._machines:
            self._machines[key] = [site.machine for site in sites_of(self._ledger, needs)]
        return self._machines[key]


def _cover(uses: list[Use]) -> Use:
    if len(uses) == 1:
        return uses[0]
    edges = sorted(edge for use in uses for edge in ((use.since, False, use.amount), (use.until, True, -use.amount)))
    limit = min((use.limit for use in uses if use.limit is not None), default=None)
    return Use(edges[0][0], edges[-1][0], max(accumulate(amount for *_, amount in edges)), limit)


def awaited(found: Assessment) -> str | None:
    """What keeps a run in line, in words."""
    if found.blocked:
        semaphore = found.blocked[0].semaphore
        return intern(_SHARES.get(semaphore.kind, "") + title(semaphore))
    closed = found.closed[0]
    if closed.kind == "spans":
        return None
    return (
        closed.message.removesuffix(" is closed") if closed.kind == "window" else _CLOSED.get(closed.kind, closed.kind)
    )
