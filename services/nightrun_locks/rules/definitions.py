"""Definitions change. Whoever holds something goes on holding it."""

from nightrun.messages.services import Revised
from nightrun.model import capacity
from nightrun_locks.rules.ledger import Ledger
from nightrun_locks.rules.queueing import allocation, holdings, kept_resources
from nightrun_locks.rules.rows import Agent, Lock, Queue, Resource
from nightrun_locks.rules.windows import spans

_KINDS = ("agents", "locks", "queues", "resources")


def revise(state: Ledger, message: Revised) -> None:
    put, removed = message.content.put, message.content.removed
    spans.revise(state, message)
    for job in removed.get("jobs", ()):
        kept_resources.set_kept(state, job, ())
    for name in removed.get("agents", ()):
        _define_agent(state, name, None)
    for name in removed.get("locks", ()):
        state.locks.delete(name)
    for name in removed.get("queues", ()):
        state.queues.delete(name)
    for name in removed.get("resources", ()):
        state.resources.delete(name)
        holdings.recount(state, name)
    for name, agent in put.agents.items():
        _define_agent(state, name, agent)
    for name, lock in put.locks.items():
        state.locks.put(Lock(name, lock))
    for name, queue in put.queues.items():
        state.queues.put(Queue(name, queue))
    for name, resource in put.resources.items():
        _define_resource(state, name, resource)
    if any(put.of_kind(kind) or removed.get(kind) for kind in _KINDS):
        state.index_queues()
        allocation.reconsider(state)
    else:
        allocation.serve(state)


def _define_agent(state: Ledger, name: str, definition: capacity.Agent | None) -> None:
    agent = state.agents.put(state.agents.get(name) or Agent(name))
    agent.definition = definition
    if definition is None and agent.generation is None and agent.removed_generation is None:
        state.agents.delete(name)


def _define_resource(state: Ledger, name: str, definition: capacity.Resource) -> None:
    resource = Resource(name, definition)
    if before := state.resources.get(name):
        old = Resource(name, before.definition)
        resource.down = tuple(unit for unit in before.down if unit in definition.units)
        if definition.kind == "depletable":
            # A new amount is a new stock.
            resource.spent = {at: n for at, n in before.spent.items() if old.size(at) == resource.size(at)}
    state.resources.put(resource)
    holdings.recount(state, name)
