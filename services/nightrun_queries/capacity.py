"""Reports on the locks service's state."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, Literal

from nightrun.reports.capacity import AgentReport, LockReport, QueueReport, ResourceReport, Use, User
from nightrun.runtime.postgres.database import Pool
from nightrun_locks.rules.queueing.routes import sites_of
from nightrun_locks.rules.queueing.waits import assess
from nightrun_locks.rules.rows import Agent, Claim, Semaphore, Share
from nightrun_locks.rules.state import LocksState

Uses = Iterable[tuple[str, dict[str, Any]]]
"""The names that a claim uses, each with what to say of that use."""


async def read_order_claims(pool: Pool) -> dict[int, str]:
    return {row["run"]: row["id"] for row in await pool.fetch("SELECT * FROM dependencies.order_claims_view")}


def locks(ledger: LocksState, orders: Mapping[int, str]) -> Iterator[LockReport]:
    """`orders` has the id of each order that has a claim."""

    def uses(claim: Claim) -> Uses:
        order = orders.get(claim.run)
        yield from ((name, {"mode": "exclusive", "order": order}) for name in claim.needs.locks)
        for name, amount in (dict.fromkeys(claim.needs.shared_locks) | claim.needs.lock_shares).items():
            yield name, {"mode": "shared", "order": order, "amount": amount}

    for name, users in _users(ledger, ledger.locks, uses):
        lock = ledger.locks.get(name)
        yield LockReport(
            lock=name, defined=bool(lock), max_shared=lock.definition.max_shared if lock else None, **users
        )


def queues(ledger: LocksState) -> Iterator[QueueReport]:
    def uses(claim: Claim) -> Uses:
        if claim.granted:
            return [(share.semaphore.name, {}) for share in claim.shares if share.semaphore.kind == "queue"]
        pools = (queue for site in sites_of(ledger, claim.needs) for queue, _ in site.providers)
        return [(name, {}) for name in {claim.needs.queue, *pools} if name]

    for name, users in _users(ledger, ledger.queues, uses):
        queue = ledger.queue_named(name)
        providers = {
            machine: Use(used=ledger.used[Semaphore("provider", name, machine)], limit=provider.limit)
            for machine, provider in (queue.providers.items() if queue else ())
        }
        used, limit = len(users["holders"]), queue.limit if queue else None
        yield QueueReport(queue=name, defined=bool(queue), used=used, limit=limit, providers=providers, **users)


def resources(ledger: LocksState) -> Iterator[ResourceReport]:
    def uses(claim: Claim) -> Uses:
        if not claim.granted:
            return [(name, {"amount": amount}) for name, amount in claim.needs.resources.items()]
        taken = {share.semaphore.name: _held(share) for share in claim.shares if share.semaphore.kind == "resource"}
        return [(name, taken.get(name, {})) for name in claim.needs.resources]

    kept_by: defaultdict[str, list[User]] = defaultdict(list)
    for kept in ledger.kept.values():
        for share in kept.shares:
            kept_by[share.semaphore.name].append(
                User(job=kept.job, run=None, agent=share.semaphore.machine or None, **_held(share))
            )
    for name, users in _users(ledger, [*ledger.resources, *kept_by], uses):
        users["holders"] += kept_by[name]
        held = {unit for user in users["holders"] for unit in user.units}
        units: dict[str, Literal["free", "held", "down"]] = {}
        agents, amount, used = {}, None, ledger.used[Semaphore("resource", name)]
        if resource := ledger.resources.get(name):
            amount = resource.size()
            for unit in resource.definition.units:
                units[unit] = "down" if unit in resource.down else "held" if unit in held else "free"
            for machine in resource.definition.offered_by:
                agents[machine] = Use(
                    used=ledger.used[Semaphore("resource", name, machine)], limit=resource.size(machine)
                )
            if resource.definition.per_agent:
                used, amount = sum(use.used for use in agents.values()), sum(use.limit or 0 for use in agents.values())
        kind = resource.definition.kind if resource else None
        yield ResourceReport(
            resource=name,
            defined=bool(resource),
            kind=kind,
            used=used,
            amount=amount,
            units=units,
            agents=agents,
            **users,
        )


def agents(ledger: LocksState) -> Iterator[AgentReport]:
    """A waiter is listed at each agent that it could go to, once nothing else stands in its way."""

    def uses(claim: Claim) -> Uses:
        load = {"amount": claim.needs.load or None}
        if claim.granted or claim.is_box:
            return [(share.semaphore.name, load) for share in claim.shares if share.semaphore.kind == "slot"]
        found = assess(ledger, claim)
        kinds: set[str] = {str(each.semaphore.kind) for each in found.blocked} or {each.kind for each in found.closed}
        if kinds.isdisjoint(("slot", "load", "agent")):
            return []
        machines = (site.machine for site in sites_of(ledger, claim.needs))
        return [(name, load) for name in {ledger.agent_for(machine) or machine for machine in machines}]

    for name, users in _users(ledger, ledger.listed_agents(), uses):
        agent = ledger.agents.get(name) or Agent(name)
        yield AgentReport(
            agent=name,
            defined=agent.definition is not None,
            state=_state_of(agent),
            used=ledger.used[Semaphore("slot", name)],
            slots=agent.slots,
            load=ledger.used[Semaphore("load", name)],
            max_load=agent.max_load,
            answers_to=agent.answers_to,
            version=None if agent.generation is None else agent.version,
            **users,
        )


def _state_of(agent: Agent) -> Literal["online", "offline", "silent", "absent"]:
    if agent.offline or (agent.draining and not agent.silent):
        return "offline"
    return "absent" if agent.generation is None else "silent" if agent.silent else "online"


def _held(share: Share) -> dict[str, Any]:
    return {"amount": share.amount, "units": share.units}


def _users(ledger: LocksState, known: Iterable[str], uses: Callable[[Claim], Uses]) -> list[tuple[str, dict[str, Any]]]:
    users: dict[str, dict[str, list[User]]] = {name: {"holders": [], "waiters": []} for name in known}
    for claim in sorted(ledger.claims.values(), key=lambda claim: claim.place):
        for name, use in uses(claim):
            status = None if claim.granted else claim.status
            user = User(
                job=claim.job, run=claim.run, agent=claim.agent, priority=claim.needs.priority, status=status, **use
            )
            users.setdefault(name, {"holders": [], "waiters": []})["holders" if claim.granted else "waiters"].append(
                user
            )
    return sorted(users.items())
