"""What the executor knows about a try. Times are seconds since the epoch."""

from dataclasses import dataclass, field
from typing import Annotated, Literal, NamedTuple

from pydantic import Field

from nightrun.messages.agent import Outcome

Stream = Literal["stdout", "stderr"]


class CannotStartError(Exception):
    """Its text is the reason that the operator sees."""


class Identity(NamedTuple):
    """Names one process for ever, which a process id alone does not."""

    boot: str
    pid: int
    born: int


@dataclass(slots=True)
class Stop:
    outcome: Outcome
    force_at: float
    warned: bool = False
    """Whether TERM has been sent."""


@dataclass(slots=True)
class Launch:
    keeper: Identity
    tag: Annotated[int, Field(alias="mark")]
    """A random number that every process of the try inherits. The journal stores it as `mark`."""
    at: float
    owner: str | None
    """None for the agent's own account."""
    uid: int
    scratch: str
    """What the names of its scratch files begin with."""
    timeout: float | None
    grace: float
    reports_stderr: bool = False
    announced: bool = False
    stop: Stop | None = None
    pipes: str | None = None
    """The name of its keeper's pipes. A try that version 0.1 began has none, and writes straight to its files."""


@dataclass(frozen=True, slots=True)
class Try:
    id: str
    job: str
    run: int


@dataclass(frozen=True, slots=True)
class LaunchedTry(Try):
    """A try that has been given a keeper."""

    launch: Launch


@dataclass(frozen=True, slots=True)
class Part:
    """What one try wrote to a file that its job names."""

    path: str
    start: int
    end: int | None = None
    fingerprint: int | None = None


@dataclass(frozen=True, slots=True)
class Output:
    """A stream without a part is in the spool."""

    owner: str | None = None
    parts: dict[Stream, Part] = field(default_factory=dict)


class Ending(NamedTuple):
    outcome: Outcome
    at: float
    started_at: float | None = None
    exit_code: int | None = None
    detail: str | None = None
    values: dict[str, str] | None = None
    stderr: int | None = None
