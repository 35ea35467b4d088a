"""What dependencies stores between a restore and the `resume` that confirms it."""

from dataclasses import dataclass, field
from datetime import datetime


@dataclass(slots=True)
class Restore:
    name: str
    backup_at: datetime
    caught_up: bool = False
    """Whether the calendar has announced the times since the backup."""
    asked: list[str] | None = None
    """The agents that the backup knows. None until the arbiter has said."""
    answered: list[str] = field(default_factory=list)
    lost: dict[int, str] = field(default_factory=dict)
    """The jobs of the runs that no agent can account for."""
    code: str | None = None
    """Of the latest review, which listed `shown`."""
    shown: list[str] = field(default_factory=list)
    shown_at: datetime | None = None


@dataclass(slots=True)
class Recollected:
    """A try that an agent had after the backup."""

    id: str
    job: str
    agent: str
    result: str | None = None
    """In words. None while it runs."""
