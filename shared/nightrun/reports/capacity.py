"""Who holds and who awaits each lock, queue, resource and agent."""

from typing import Literal

from nightrun.model.status import Status
from nightrun.model.values import Frozen
from nightrun.reports.access import ReadOnly


class User(Frozen):
    job: str
    """For an order, its chain."""
    order: str | None = None
    """The id of the order that holds or awaits a lock for several steps."""
    run: int | None
    """None for what a job has kept since its last run."""
    agent: str | None = None
    priority: int | None = None
    status: Status | None = None
    """Of a waiter."""
    mode: Literal["exclusive", "shared"] | None = None
    amount: int | Literal["all"] | None = None
    """Of a resource, of an order's share of a lock, or of an agent's load."""
    units: tuple[str, ...] = ()
    read_only: ReadOnly = False


class Contended(Frozen):
    defined: bool
    holders: tuple[User, ...]
    waiters: tuple[User, ...]
    """By priority, then arrival."""


class LockReport(Contended):
    lock: str
    max_shared: int | None


class Use(Frozen):
    used: int
    limit: int | None


class QueueReport(Contended):
    queue: str
    used: int
    limit: int | None
    providers: dict[str, Use]


class ResourceReport(Contended):
    resource: str
    kind: str | None
    used: int
    amount: int | None
    """What is in service: neither down nor used up."""
    units: dict[str, Literal["free", "held", "down"]]
    agents: dict[str, Use]
    read_only: ReadOnly = False


class AgentReport(Contended):
    agent: str
    state: Literal["online", "offline", "silent", "absent"]
    used: int
    slots: int
    load: int
    max_load: int | None
    answers_to: tuple[str, ...]
    version: str | None
    """Of Nightrun, when the agent last connected."""
    read_only: ReadOnly = False
