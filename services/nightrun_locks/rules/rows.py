"""What the arbiter stores."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Annotated, Literal, NamedTuple

from pydantic import PlainSerializer

from nightrun.messages.agent import FIRST_VERSION, Specification
from nightrun.messages.arbiter import Needs
from nightrun.model import capacity
from nightrun.model.status import Status

EXCLUSIVE = 2**48
"""The amount of a lock that is taken exclusively."""
UNLIMITED = EXCLUSIVE - 1

Place = tuple[int, int, int]
"""Sorts by priority, then arrival. It ends with the run's number."""


class Gate(NamedTuple):
    """One thing of which there is only so much."""

    kind: Literal["lock", "resource", "queue", "provider", "load", "slot"]
    name: str
    machine: str = ""
    """Of a queue's provider, or of a resource that each agent has its own amount of."""


class Share(NamedTuple):
    gate: Gate
    amount: int
    units: tuple[str, ...] = ()


@dataclass(slots=True)
class Agent:
    name: str
    generation: int | None = None
    """None until it has said hello."""
    reported_slots: int = 0
    definition: capacity.Agent | None = None
    answers_to: tuple[str, ...] = ()
    silent: bool = False
    offline: bool = False
    draining: bool = False
    turn: int = 0
    """Higher for the agent that was last chosen among several."""
    version: str = FIRST_VERSION

    @property
    def slots(self) -> int:
        return self.definition.slots if self.definition and self.definition.slots is not None else self.reported_slots

    @property
    def max_load(self) -> int | None:
        return self.definition.max_load if self.definition else None


@dataclass(slots=True)
class Lock:
    name: str
    definition: capacity.Lock


@dataclass(slots=True)
class Queue:
    name: str
    definition: capacity.Queue


@dataclass(slots=True)
class Resource:
    name: str
    definition: capacity.Resource
    down: tuple[str, ...] = ()
    spent: dict[str, int] = field(default_factory=dict)
    """Of a depletable resource, by its gate's machine."""

    @property
    def units_up(self) -> list[str]:
        down = set(self.down)
        return [unit for unit in self.definition.units if unit not in down]

    def size(self, machine: str = "") -> int | None:
        """How much there is in service, whether taken or not. None if it is not counted."""
        if self.definition.units:
            return len(self.definition.units) - len(self.down)
        amount = self.definition.per_agent.get(machine) if machine else self.definition.amount
        return None if amount is None else max(0, amount - self.spent.get(machine, 0))


@dataclass(slots=True)
class Claim:
    """A run that waits for what it needs, or holds all of it."""

    run: int
    job: str
    try_id: str
    specification: Specification | None
    """None for a box."""
    needs: Annotated[Needs, PlainSerializer(lambda needs: needs.model_dump(mode="json", exclude_defaults=True))]
    arrival: int
    is_child: bool = False
    """Whether a box around it holds something."""
    status: Status | None = None
    """What dependencies was last told that it waits for."""
    granted: bool = False
    agent: str | None = None
    shares: tuple[Share, ...] = ()
    window: str | None = None
    """The name of its own window's opening, unless it is forced. So is `gate`, of its chain's."""
    gate: str | None = None
    since: datetime | None = None
    """It can yet miss only an opening that closes after this."""
    awaits_agent: bool = False
    """One that is silent, or has never connected."""

    @property
    def place(self) -> Place:
        return -self.needs.priority, self.arrival, self.run

    @property
    def is_box(self) -> bool:
        return self.specification is None

    @property
    def may_await_children(self) -> bool:
        """Of one that is granted: a box, or a run that has given back its slot and waits for its result."""
        return not any(share.gate.kind == "slot" for share in self.shares)


@dataclass(slots=True)
class Kept:
    """Resources that stay with a job between its runs."""

    job: str
    shares: tuple[Share, ...]
