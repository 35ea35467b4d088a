"""The installation's vital signs, from which come both its metrics and `nightrun doctor`'s findings."""

from typing import Literal

from pydantic import AwareDatetime

from nightrun.model.status import Status
from nightrun.model.values import Frozen


class ServiceVitals(Frozen):
    service: str
    active: int
    frozen: bool
    """Whether the active instance has lost its heartbeat."""
    standbys: int
    overdue_timers: int
    timer_seconds: float
    """How late the oldest of them is."""
    dead_letters: int
    """In the last day."""


class LinkVitals(Frozen):
    sender: str
    receiver: str
    sent: int
    unacknowledged: int


class AgentVitals(Frozen):
    agent: str
    state: Literal["online", "offline", "silent", "absent"]
    version: str | None = None
    running: int
    clock_ahead: float | None
    """Seconds, judged by its recent starts. A report that is slow to arrive looks like a clock that is behind."""


class Awaited(Frozen):
    kind: Literal["lock", "resource", "queue", "agent", "window"]
    name: str
    waiters: int


class ChannelVitals(Frozen):
    channel: str
    delivered: int
    rejected: int
    backlog: int
    backlog_seconds: float
    failing: bool
    """Whether its latest try failed."""


class Vitals(Frozen):
    now: AwareDatetime
    """By PostgreSQL's clock."""
    paused: bool
    services: list[ServiceVitals]
    links: list[LinkVitals]
    agents: list[AgentVitals]
    awaited: list[Awaited]
    channels: list[ChannelVitals]
    runs: dict[Status, int]
    """Unfinished ones, but for running boxes."""
    start_delay: tuple[float, float, float, float] | None
    """Least, median, 95th percentile and most, of recent starts."""
    events: int
    unnotified: int
    unnotified_seconds: float
    junk_commands: int
    """In the last day."""
    command_seconds: float
    """The age of the oldest command that has no answer."""


class GatewayVitals(Vitals):
    version: str
    """Of Nightrun, on the gateway that answered."""
    gateway_ahead: float
    """Seconds by which the clock of the gateway that answered is ahead of PostgreSQL's, at least."""
    kafka_answers: bool
    forecaster_answers: bool
    """Whether each answered that gateway within 5 s."""
    stuck_seconds: dict[str, float]
    """For how long that gateway has seen each service take none of the messages that wait for it on a link."""
