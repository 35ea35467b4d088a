"""Turns what a run needs into the semaphores that it must pass, whoever else holds or awaits them.

Whatever no run's end can bring about raises `Closed`. A claim, or one of its agents, that is closed reserves nothing.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime

from nightrun.messages.locks import Needs
from nightrun.model.capacity import Site, listed_as, sites
from nightrun.model.job import DEFAULT_AGENT
from nightrun.model.status import Status
from nightrun.windows.common import Use, of_queue, of_site
from nightrun_locks.rules.ledger import Demand, Ledger
from nightrun_locks.rules.queueing.holdings import in_service, kept_at
from nightrun_locks.rules.rows import EXCLUSIVE, UNLIMITED, Claim, Resource, Semaphore, name_of


class Closed(Exception):
    def __init__(self, status: Status, kind: str, message: str, clears: tuple[str, ...] = ()) -> None:
        self.status, self.kind, self.message, self.clears = status, kind, message, clears


class Absent(Closed):
    """An agent is not there, and no operator has said that it should not be."""

    def __init__(self, agent: str, message: str) -> None:
        super().__init__(Status.PEND_MACH, "agent", message)
        self.agent = agent


@dataclass(slots=True)
class Route:
    agent: str | None = None
    steps: list[list[Demand]] = field(default_factory=list)
    """A waiter reserves each step up to the first that blocks it. So one that waits for a lock keeps no slot idle."""
    takes: dict[Semaphore, int] = field(default_factory=dict)
    """Also what it need not wait for."""
    was_chosen: bool = False
    """Whether another route was clear too."""
    closings: list[datetime] = field(default_factory=list)
    """Of its windows, less `min_open`."""


def common_route(state: Ledger, claim: Claim) -> Route:
    """What the run needs wherever it goes."""
    needs, route = claim.needs, Route()
    _in_windows(state, claim, route, common_windows(state, needs))
    if state.counted("paused") and not needs.forced:
        raise Closed(Status.QUE_WAIT, "pause", "the scheduler is paused")
    first = [_lock(state, route, name, EXCLUSIVE) for name in needs.locks]
    first += [_lock(state, route, name, 1) for name in needs.shared_locks]
    first += [_lock(state, route, name, share) for name, share in needs.lock_shares.items()]
    for name in needs.resources:
        if name not in state.resources:
            raise Closed(Status.RESWAIT, "resource", f"resource {name} is not defined")
        first += _resource(state, claim, route, state.resources[name], "")
    if first:
        route.steps.append(first)
    if needs.queue:
        if (queue := state.queue_named(needs.queue)) is None:
            raise Closed(Status.QUE_WAIT, "queue", f"queue {needs.queue} is not defined")
        if not claim.is_box:
            _limited(route, Semaphore("queue", needs.queue), 1, None if needs.forced else queue.limit)
    return route


def own_window(needs: Needs) -> Use | None:
    return Use(needs.window, needs.zone, needs.min_open) if needs.window else None


def chain_window(needs: Needs) -> Use | None:
    return Use(needs.gate, needs.zone, owner="its chain") if needs.gate else None


def common_windows(state: Ledger, needs: Needs) -> Iterator[Use]:
    yield from filter(None, (own_window(needs), chain_window(needs)))
    if needs.queue:
        yield from of_queue(needs.queue, state.queue_named(needs.queue))


def sites_of(state: Ledger, needs: Needs) -> list[Site]:
    found = sites(needs.agents, needs.queue, state.queue_named, state.identity)
    if found or needs.agents:
        return found
    offering = next((resource.definition.offered_by for resource in _local_resources(state, needs)), None)
    return [Site(machine) for machine in offering or (DEFAULT_AGENT,)]


def route_to(state: Ledger, claim: Claim, site: Site) -> Route:
    """What the run needs on one machine."""
    needs, machine = claim.needs, site.machine
    offers = [(resource, _offer(state, resource, machine)) for resource in _local_resources(state, needs)]
    route = Route()
    _in_windows(state, claim, route, of_site(site, state.queue_named))
    name = state.agent_for(machine)
    # An agent that stands in for a machine is bound by that machine's definition as well as by its own.
    hosts = [state.agents[each] for each in dict.fromkeys((state.defined.get(machine.casefold()), name)) if each]
    is_silent = name is not None and state.agents[name].silent
    for host in hosts:
        if host.offline:
            message = f"agent {host.name} is offline" + (", and its executor is silent" if is_silent else "")
            raise Closed(Status.PEND_MACH, "agent", message, ("agent", "online", host.name))
    if name is None:
        cure = f"start one, or try the job here with `nightrun up --answer-to {machine}`"
        raise Absent(machine, f"no agent named {machine} has connected: {cure}")
    if is_silent:
        raise Absent(name, f"agent {name} is silent")
    if state.agents[name].draining:
        raise Closed(Status.PEND_MACH, "agent", f"agent {name} is draining, as its executor was asked to stop")
    route.agent = name
    for resource, offer in offers:
        if resource.definition.per_agent and resource.name in needs.resources:
            route.steps.append(_resource(state, claim, route, resource, offer))
    for queue_name, provider in site.providers:
        queue = state.queues[queue_name].definition
        if queue_name != needs.queue:
            _limited(route, Semaphore("queue", queue_name), 1, None if needs.forced else queue.limit)
        limit = None if needs.forced else queue.providers[provider].limit
        _limited(route, Semaphore("provider", queue_name, provider), 1, limit)
    for host in hosts if needs.load else ():
        limit = host.max_load if needs.load_check and not needs.forced else None
        _limited(route, Semaphore("load", host.name), needs.load, limit)
    if needs.takes_slot:
        _limited(route, Semaphore("slot", name), 1, state.agents[name].slots)
    else:
        route.takes[Semaphore("slot", name)] = 0  # The holders of slots are whom an agent can lose.
    return route


def title(semaphore: Semaphore) -> str:
    if semaphore.kind == "provider":
        return f"provider {semaphore.machine} of queue {semaphore.name}"
    if semaphore.kind in ("slot", "load"):
        return f"agent {semaphore.name}"
    return f"{semaphore.kind} {semaphore.name}" + (f" on {semaphore.machine}" if semaphore.machine else "")


def _in_windows(state: Ledger, claim: Claim, route: Route, uses: Iterable[Use]) -> None:
    for use in () if claim.needs.forced else uses:
        opening = state.openings[name_of(use)]
        if not opening.is_known:
            message = f"the calendar service has yet to say when {use} is open"
            raise Closed(claim.status or Status.QUE_WAIT, "spans", message)
        if opening.closes is None:
            raise Closed(Status.WINDOW_WAIT, "window", f"{use} is closed")
        route.closings.append(opening.closes)


def _local_resources(state: Ledger, needs: Needs) -> list[Resource]:
    named = (state.resources.get(name) for name in (*needs.resources, *needs.box_resources))
    return [resource for resource in named if resource and resource.definition.offered_by]


def _offer(state: Ledger, resource: Resource, machine: str) -> str:
    if offer := listed_as(machine, resource.definition.offered_by, state.identity):
        return offer
    raise Closed(Status.RESWAIT, "offer", f"agent {machine} does not offer resource {resource.name}")


def _lock(state: Ledger, route: Route, name: str, amount: int) -> Demand:
    if name not in state.locks:
        raise Closed(Status.LOCK_WAIT, "lock", f"lock {name} is not defined")
    semaphore, cap = Semaphore("lock", name), state.locks[name].definition.max_shared
    if cap is not None and cap < amount < EXCLUSIVE:
        raise Closed(Status.LOCK_WAIT, "lock", f"lock {name} has a max_shared of {cap}")
    route.takes[semaphore] = amount
    return Demand(semaphore, amount, UNLIMITED if cap is None else cap)


def _resource(state: Ledger, claim: Claim, route: Route, resource: Resource, machine: str) -> list[Demand]:
    if (size := resource.size(machine)) is None:
        return []
    semaphore, asked = Semaphore("resource", resource.name, machine), claim.needs.resources[resource.name]
    amount = max(size, 1) if asked == "all" else asked
    if amount > size:
        down = f", with {', '.join(resource.down)} down" if resource.down else ""
        raise Closed(
            Status.RESWAIT,
            "resource",
            f"it needs {amount} of {title(semaphore)}, which has {size}{down}",
            ("resource", "up", f"{resource.name}/{resource.down[0]}") if resource.down else (),
        )
    if resource.definition.kind == "threshold":
        return []
    own = in_service(state, kept) if (kept := kept_at(state, claim.job, semaphore)) else 0
    if amount > max(own, size - state.used_by_jobs[semaphore] + own):
        kept_by = min(job for job in state.holders[semaphore] if isinstance(job, str) and job != claim.job)
        message = f"job {kept_by} has kept {title(semaphore)}, until its next run or `nightrun release {kept_by}`"
        raise Closed(Status.RESWAIT, "resource", message, ("release", kept_by))
    route.takes[semaphore] = amount
    return [Demand(semaphore, amount - own, size)] if amount > own else []


def _limited(route: Route, semaphore: Semaphore, amount: int, limit: int | None) -> None:
    route.takes[semaphore] = amount
    if limit is None:
        return
    if amount > limit:
        what = {"slot": "no slots", "load": f"a max_load of {limit}, below the job's {amount}"}
        raise Closed(
            Status.QUE_WAIT, semaphore.kind, f"{title(semaphore)} has {what.get(semaphore.kind, 'a limit of 0')}"
        )
    route.steps.append([Demand(semaphore, amount, limit)])
