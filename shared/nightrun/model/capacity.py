"""What runs compete for."""

from collections.abc import Callable, Collection, Sequence
from typing import Annotated, Literal, NamedTuple, Self

from pydantic import Field, model_validator

from nightrun.model.kept import Kept
from nightrun.model.times.window import WindowName
from nightrun.model.values import AgentName, Frozen, Name, Text, Zone

DEFAULT_PRIORITY = 50
Priority = Annotated[int, Field(ge=1, le=100)]
Count = Annotated[int, Field(ge=0, le=1_000_000_000)]


class Agent(Frozen):
    slots: Count | None = None
    """Overrides the number that the agent itself reports."""
    max_load: Count | None = None
    """The most that its runs' `load` may add up to."""
    jil: Kept = ()


class Lock(Frozen):
    description: Text | None = None
    max_shared: Count | None = None


class Provider(Frozen):
    """One agent's service to one queue."""

    limit: Count | None = None
    window: WindowName | None = None
    zone: Zone | None = None
    """For a window that has none."""
    jil: Kept = ()


class Queue(Frozen):
    description: Text | None = None
    limit: Count | None = None
    window: WindowName | None = None
    zone: Zone | None = None
    providers: dict[AgentName, Provider] = Field(default_factory=dict)
    """With none, each job runs where it would without the queue."""
    jil: Kept = ()


class Resource(Frozen):
    description: Text | None = None
    amount: Count | None = None
    units: tuple[Name, ...] = ()
    agents: tuple[AgentName, ...] = ()
    """Only these offer it."""
    per_agent: dict[AgentName, Count] = Field(default_factory=dict)
    """Only these offer it, and each has an amount of its own."""
    kind: Literal["renewable", "depletable", "threshold"] = "renewable"
    """A run borrows its share, uses it up, or only requires that the amount is that large."""

    @model_validator(mode="after")
    def _is_of_one_kind(self) -> Self:
        if self.units and self.amount is not None:
            raise ValueError("a resource has units or an amount, not both")
        if self.per_agent and (self.units or self.agents or self.amount is not None):
            raise ValueError("a resource with per_agent has no amount, units or agents beside it")
        if not (self.units or self.offered_by) and self.amount is None:
            raise ValueError("a resource needs an amount, units or agents")
        if self.kind != "renewable" and self.amount is None and not self.per_agent:
            raise ValueError(f"a {self.kind} resource needs an amount")
        if len(set(self.units)) < len(self.units):
            raise ValueError("a name stands twice in units")
        return self

    @property
    def offered_by(self) -> tuple[str, ...]:
        """Empty if every agent offers it."""
        return self.agents or tuple(self.per_agent)


class Site(NamedTuple):
    """A machine that a job may run on."""

    machine: str
    providers: tuple[tuple[str, str], ...] = ()
    """The queues through which it does, each with its own spelling of the machine's name."""


def sites(
    agents: Sequence[str],
    queue: str | None,
    queue_named: Callable[[str], Queue | None],
    identity: Callable[[str], str] = str.casefold,
) -> list[Site]:
    """Where a job's agents and its queue's providers agree. A name among `agents` may be a queue's, as a pool is."""
    found: list[Site] = []
    for name in agents:
        if (pool := queue_named(name)) and pool.providers and name not in pool.providers:
            found += [Site(machine, ((name, machine),)) for machine in pool.providers]
        else:
            found.append(Site(name))
    if not (queue and (definition := queue_named(queue)) and definition.providers):
        return found
    if not agents:
        return [Site(machine, ((queue, machine),)) for machine in definition.providers]
    return [
        Site(site.machine, (*site.providers, (queue, provider)))
        for site in found
        if (provider := listed_as(site.machine, definition.providers, identity))
    ]


def listed_as(machine: str, names: Collection[str], identity: Callable[[str], str] = str.casefold) -> str | None:
    """The one of `names` that means this machine."""
    if machine in names:
        return machine
    return next((name for same in (str.casefold, identity) for name in names if same(name) == same(machine)), None)
