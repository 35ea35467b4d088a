"""What there is, who holds it, and who waits."""

from collections import Counter
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any, NamedTuple, TypeVar

from nightrun import topics
from nightrun.core import State
from nightrun.model import capacity
from nightrun.tables import Table
from nightrun_locks.rules.rows import (
    Agent,
    Claim,
    Kept,
    Lock,
    Opening,
    Place,
    Queue,
    Resource,
    Semaphore,
    Share,
    Timeline,
    name_of,
    of_queues,
)

Holder = int | str
"""A run's number, or the name of a job that has kept something."""
K = TypeVar("K")
V = TypeVar("V")


class Verdict(IntEnum):
    CLEAR = 0
    BLOCKED = 1
    STALLED = 2
    """Blocked until a box ends, or a run that waits for its result."""


class Demand(NamedTuple):
    semaphore: Semaphore
    amount: int
    limit: int


class Stand(NamedTuple):
    """A waiter's reservation at a semaphore. Among equal stands, a later place never has the better verdict."""

    demand: Demand
    is_child: bool
    verdict: Verdict
    is_stalled: bool
    """Whether the waiter is stalled, here or at another semaphore."""


Cost = tuple[int, float, int]


@dataclass(slots=True)
class Pool:
    """The many sites that some claims may go to."""

    sites: list[capacity.Site]
    sites_at: dict[str, list[int]] = field(default_factory=dict)
    """Their indexes, by agent."""
    costs: dict[str, Cost] = field(default_factory=dict)
    ranking: list[tuple[Cost, int]] = field(default_factory=list)
    """The cheapest site first."""
    changed: set[str] = field(default_factory=set)
    """Agents whose place in the ranking may be out of date."""


def _unobserved(claim: Claim, found: object) -> None:
    pass


class Ledger(State):
    service = topics.LOCKS

    def __init__(self, zone: str, generation: int) -> None:
        super().__init__(zone, generation)
        self.agents: Table[str, Agent] = Table("agents", Agent, "name")
        self.locks: Table[str, Lock] = Table("locks", Lock, "name")
        self.queues: Table[str, Queue] = Table("queues", Queue, "name")
        self.resources: Table[str, Resource] = Table("resources", Resource, "name")
        self.claims: Table[int, Claim] = Table("claims", Claim, "run")
        self.kept: Table[str, Kept] = Table("kept", Kept, "job")
        self.timelines: Table[str, Timeline] = Table("timelines", Timeline, "key")
        self.openings: Table[str, Opening] = Table("openings", Opening, "name")
        self.observe: Callable[[Claim, Any], None] = _unobserved
        """Gets the `Assessment` of each claim that is granted or must wait. A forecast learns which runs compete."""
        self.clear_indexes()

    def clear_indexes(self) -> None:
        self.answering: dict[str, str] = {}
        """Connected agents, by their names and aliases in lower case."""
        self.defined: dict[str, str] = {}
        """Agents that have a definition, by their names in lower case."""
        self.scarcity: Counter[str] = Counter()
        """How many resources each agent offers that not all do."""
        self.pools: dict[Hashable, Pool] = {}
        """Made when first needed, by what decides a claim's sites."""
        self.pools_with: dict[str, list[Pool]] = {}
        """By agent."""

        self.holders: dict[Semaphore, dict[Holder, Share]] = {}
        self.used: Counter[Semaphore] = Counter()
        self.used_by_boxes: Counter[Semaphore] = Counter()
        self.used_by_jobs: Counter[Semaphore] = Counter()

        self.alike: dict[Hashable, list[Place]] = {}
        """Waiters that need the same, in order. None can pass the first, so it alone stands at semaphores."""
        self.wanting: dict[str, set[Hashable]] = {}
        """Keys of `alike`, by resource."""
        self.waiting_runs: dict[str, set[int]] = {}
        """By job."""
        self.lines: dict[Semaphore, dict[Stand, list[Place]]] = {}
        self.stands: dict[Place, frozenset[Stand]] = {}

        self.openings_of: dict[str, set[str]] = {}
        """By timeline."""
        self.runs_behind: dict[str, set[int]] = {}
        """Waiters, by the opening of their own or their chain's window."""
        self.queues_behind: dict[str, set[str]] = {}
        """By the opening of their own or a provider's window."""
        self.queueing: dict[str, set[Hashable]] = {}
        """Keys of `alike`, by each name of theirs that may be a queue's."""

        self.changed_semaphores: set[Semaphore] = set()
        self.to_assess: list[Place] = []
        """A heap. Like `changed_semaphores`, it is empty between messages."""

    def index_agents(self) -> None:
        self.answering, self.defined, self.pools, self.pools_with = {}, {}, {}, {}
        agents = [self.agents[name] for name in sorted(self.agents)]
        connected = [agent for agent in agents if agent.generation is not None]
        for name, agent in [*((a.name, a) for a in connected), *((n, a) for a in connected for n in a.answers_to)]:
            self.answering.setdefault(name.casefold(), agent.name)
        for agent in agents:
            if agent.definition:
                self.defined.setdefault(agent.name.casefold(), agent.name)
        self.scarcity = Counter(
            self.identity(name) for resource in self.resources.values() for name in resource.definition.offered_by
        )

    def listed_agents(self) -> list[str]:
        return sorted(agent.name for agent in self.agents.values() if agent.is_listed)

    def index_queues(self) -> None:
        self.queues_behind = {}
        for queue, use in of_queues({name: queue.definition for name, queue in self.queues.items()}):
            self.queues_behind.setdefault(name_of(use), set()).add(queue)

    def agent_for(self, machine: str) -> str | None:
        """The agent of that name, or else one that answers to it. Host names know no case."""
        if (named := self.agents.get(machine)) and named.generation is not None:
            return machine
        return self.answering.get(machine.casefold()) or self.answering.get("*")

    def identity(self, machine: str) -> str:
        return self.agent_for(machine) or machine.casefold()

    def queue_named(self, name: str) -> capacity.Queue | None:
        return self.queues[name].definition if name in self.queues else None


def discard(index: dict[K, set[V]], key: K, value: V) -> None:
    index[key].discard(value)
    if not index[key]:
        del index[key]
