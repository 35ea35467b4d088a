"""What the locks service stores."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from hashlib import sha256
from typing import Annotated, Literal, NamedTuple

from pydantic import PlainSerializer

from nightrun.messages.agent import FIRST_VERSION, Specification
from nightrun.messages.base import Message
from nightrun.messages.locks import Needs
from nightrun.model import capacity
from nightrun.model.capacity import Queue as QueueDefinition
from nightrun.model.status import Status
from nightrun.model.times.window import WindowReference
from nightrun.windows.common import Use, of_provider, of_queue
from nightrun.windows.spans import Span

EXCLUSIVE = 2**48
"""The amount of a lock that is taken exclusively."""
UNLIMITED = EXCLUSIVE - 1

Place = tuple[int, int, int]
"""Sorts by priority, then arrival. It ends with the run's number."""


class Semaphore(NamedTuple):
    """One thing of which there is only so much."""

    kind: Literal["lock", "resource", "queue", "provider", "load", "slot"]
    name: str
    machine: str = ""
    """Of a queue's provider, or of a resource that each agent has its own amount of."""


class Share(NamedTuple):
    semaphore: Semaphore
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
    removed_generation: int | None = None
    """The generation that it had when it was removed. An executor that was only cut off says no new hello."""

    @property
    def is_listed(self) -> bool:
        return self.removed_generation is None or self.definition is not None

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
    """Of a depletable resource, by its semaphore's machine."""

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
    kill_at: datetime | None = None
    """When its window closes, if no try may outlast that."""

    @property
    def place(self) -> Place:
        return -self.needs.priority, self.arrival, self.run

    @property
    def is_box(self) -> bool:
        return self.specification is None

    @property
    def may_await_children(self) -> bool:
        """Of one that is granted: a box, or a run that has given back its slot and waits for its result."""
        return not any(share.semaphore.kind == "slot" for share in self.shares)


@dataclass(slots=True)
class Kept:
    """Resources that stay with a job between its runs."""

    job: str
    shares: tuple[Share, ...]


@dataclass(slots=True)
class Timeline:
    """What the calendar has said of one window in one zone."""

    key: str
    window: WindowReference
    zone: str | None
    question: int | None = None
    """The one that is yet to be answered."""
    spans: tuple[Span, ...] = ()
    until: datetime | None = None
    names: tuple[str, ...] = ()
    uses_calendars: bool = False
    changed_at: datetime | None = None
    """No run has missed an opening that only a later definition puts in the past."""
    used: bool = True
    """Since the spans were last renewed."""


@dataclass(slots=True)
class Opening:
    """Whether a timeline lets runs with one `min_open` start. It is stored, so that assessing a run reads no clock."""

    name: str
    key: str
    min_open: timedelta
    is_known: bool = False
    closes: datetime | None = None
    """None unless it is open."""
    missed: dict[int, datetime] = field(default_factory=dict)
    """By run, a closing that it has missed already for its `min_open`. It may leave the line and return before then."""


class EdgeHasCome(Message):
    opening: str


class SpansRunLow(Message):
    key: str


def key_of(use: Use) -> str:
    if isinstance(use.window, str):
        return f"{use.zone or '-'} named {use.window}"
    return f"{use.zone or '-'} inline {sha256(use.window.model_dump_json().encode()).hexdigest()}"


def name_of(use: Use) -> str:
    return f"{use.min_open.total_seconds()} {key_of(use)}"


def of_queues(queues: Mapping[str, QueueDefinition]) -> Iterator[tuple[str, Use]]:
    for name, queue in queues.items():
        yield from ((name, use) for use in of_queue(name, queue))
        yield from ((name, use) for machine in queue.providers for use in of_provider(name, queue, machine))
