"""The rows and timers of chains and their orders."""

from dataclasses import dataclass, field
from datetime import date as Day
from datetime import datetime
from typing import Literal

from nightrun.messages.base import Message
from nightrun.model.chain import Chain, FileSource, StandingOrder
from nightrun.model.status import OrderStatus
from nightrun_dependencies.rules.rows import Mark, Outage


@dataclass(slots=True)
class DefinedChain:
    name: str
    chain: Chain


@dataclass(slots=True)
class Standing:
    name: str
    definition: StandingOrder
    due: list[datetime] = field(default_factory=list)
    outage: Outage | None = None
    ended_at: datetime | None = None


@dataclass(slots=True)
class Hold:
    """The locks of one step, which an order has or waits for."""

    step: str
    locks: dict[str, int | Literal["all"]]
    claim: int
    granted: bool = False


@dataclass(slots=True)
class Order:
    number: int
    chain: str
    id: str
    step: str
    submitted_at: datetime
    params: dict[str, str] = field(default_factory=dict)
    """Given when it was sent, or written by its jobs."""
    standing_params: dict[str, str] = field(default_factory=dict)
    priority: int | None = None
    end_step: str | None = None
    due_at: datetime | None = None
    scheduled_for: datetime | None = None
    status: OrderStatus = OrderStatus.WAITING
    entered: bool = False
    """Whether it counts against the chain's `max_orders`."""
    awaits: str | None = None
    """The job in whose line it stands."""
    arrival: int = 0
    run: int | None = None
    has_run: bool = False
    setbacks: int = 0
    failed_steps: list[str] = field(default_factory=list)
    suspended: Mark | None = None
    canceled: Mark | None = None
    ended_at: datetime | None = None
    message: str | None = None
    exit_code: int = 0
    """Of its latest job."""
    tries: dict[str, int] = field(default_factory=dict)
    """By `attempt` step, once there has been more than one."""
    hold: Hold | None = None
    parent: int | None = None
    """The order of which it is a branch."""
    branch_failure: str | None = None
    date: Day | None = None
    """The business date of all its steps."""
    backdated: bool = False
    sender: int | None = None
    """The run that sent it, whose child it is."""
    given: list[str] = field(default_factory=list)
    """The names of the parameters that it was sent with."""
    overruled: dict[str, str] = field(default_factory=dict)
    """What its jobs wrote in vain, as its chain has `params_win`."""
    told: bool = False
    """Whether an ERROR has told of its failure, so that its own end needs none."""


@dataclass(slots=True)
class OrderedFile:
    """A file that has made its order. It makes no other until it has been gone."""

    chain: str
    path: str
    source: FileSource
    version: str
    """As it was when a step came to take it."""
    seen: str
    taken: bool = False


class StepIsDue(Message):
    order: int
