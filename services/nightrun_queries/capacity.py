"""Reports on the arbiter's state."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Literal

from nightrun.reports.capacity import AgentReport, LockReport, QueueReport, ResourceReport, Use, User
from nightrun_locks.rules.queueing.routes import sites_of
from nightrun_locks.rules.queueing.waits import assess
from nightrun_locks.rules.rows import Agent, Claim, Gate, Share
from nightrun_locks.rules.state import Arbiter

Uses = Iterable[tuple[str, dict[str, Any]]]
"""The names that a claim uses, each with what to say of that use."""


def locks(arbiter: Arbiter) -> Iterator[LockReport]:
    def uses(claim: Claim) -> Uses:
        yield from ((name, {"mode": "exclusive"}) for name in claim.needs.locks)
        yield from ((name, {"mode": "shared"}) for name in claim.needs.shared_locks)

    for name, users in _users(arbiter, arbiter.locks, uses):
        lock = arbiter.locks.get(name)
        yield LockReport(
            lock=name, defined=bool(lock), max_shared=lock.definition.max_shared if lock else None, **users
        )


def queues(arbiter: Arbiter) -> Iterator[QueueReport]:
    def uses(claim: Claim) -> Uses:
        if claim.granted:
            return [(share.gate.name, {}) for share in claim.shares if share.gate.kind == "queue"]
        pools = (queue for site in sites_of(arbiter, claim.needs) for queue, _ in site.providers)
        return [(name, {}) for name in {claim.needs.queue, *pools} if name]

    for name, users in _users(arbiter, arbiter.queues, uses):
        queue = arbiter.queue_named(name)
        providers = {
            machine: Use(used=arbiter.used[Gate("provider", name, machine)], limit=provider.limit)
            for machine, provider in (queue.providers.items() if queue else ())
        }
        used, limit = len(users["holders"]), queue.limit if queue else None
        yield QueueReport(queue=name, defined=bool(queue), used=used, limit=limit, providers=providers, **users)


def resources(arbiter: Arbiter) -> Iterator[ResourceReport]:
    def uses(claim: Claim) -> Uses:
        if not claim.granted:
            return [(name, {"amount": amount}) for name, amount in claim.needs.resources.items()]
        taken = {share.gate.name: _held(share) for share in claim.shares if share.gate.kind == "resource"}
        return [(name, taken.get(name, {})) for name in claim.needs.resources]

    keepers: defaultdict[str, list[User]] = defaultdict(list)
    for kept in arbiter.kept.values():
        for share in kept.shares:
            keepers[share.gate.name].append(
                User(job=kept.job, run=None, agent=share.gate.machine or None, **_held(share))
            )
    for name, users in _users(arbiter, [*arbiter.resources, *keepers], uses):
        users["holders"] += keepers[name]
        held = {unit for user in users["holders"] for unit in user.units}
        units: dict[str, Literal["free", "held", "down"]] = {}
        agents, amount, used = {}, None, arbiter.used[Gate("resource", name)]
        if resource := arbiter.resources.get(name):
            amount = resource.size()
            for unit in resource.definition.units:
                units[unit] = "down" if unit in resource.down else "held" if unit in held else "free"
            for machine in resource.definition.offered_by:
                agents[machine] = Use(used=arbiter.used[Gate("resource", name, machine)], limit=resource.size(machine))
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


def agents(arbiter: Arbiter) -> Iterator[AgentReport]:
    """A waiter is listed at each agent that it could go to, once nothing else stands in its way."""

    def uses(claim: Claim) -> Uses:
        load = {"amount": claim.needs.load or None}
        if claim.granted or claim.is_box:
            return [(share.gate.name, load) for share in claim.shares if share.gate.kind == "slot"]
        found = assess(arbiter, claim)
        kinds: set[str] = {str(each.gate.kind) for each in found.blocked} or {each.kind for each in found.closed}
        if kinds.isdisjoint(("slot", "load", "agent")):
            return []
        machines = (site.machine for site in sites_of(arbiter, claim.needs))
        return [(name, load) for name in {arbiter.agent_for(machine) or machine for machine in machines}]

    for name, users in _users(arbiter, arbiter.agents, uses):
        agent = arbiter.agents.get(name) or Agent(name)
        yield AgentReport(
            agent=name,
            defined=agent.definition is not None,
            state=_state_of(agent),
            used=arbiter.used[Gate("slot", name)],
            slots=agent.slots,
            load=arbiter.used[Gate("load", name)],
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


def _users(arbiter: Arbiter, known: Iterable[str], uses: Callable[[Claim], Uses]) -> list[tuple[str, dict[str, Any]]]:
    users: dict[str, dict[str, list[User]]] = {name: {"holders": [], "waiters": []} for name in known}
    for claim in sorted(arbiter.claims.values(), key=lambda claim: claim.place):
        for name, use in uses(claim):
            status = None if claim.granted else claim.status
            user = User(
                job=claim.job, run=claim.run, agent=claim.agent, priority=claim.needs.priority, status=status, **use
            )
            users.setdefault(name, {"holders": [], "waiters": []})["holders" if claim.granted else "waiters"].append(
                user
            )
    return sorted(users.items())
