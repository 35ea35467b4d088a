"""What is said after a restore, to find out what has happened since the backup."""

from typing import Final

from pydantic import AwareDatetime

from nightrun.messages.agent import Ended, FromAgent, TryId
from nightrun.messages.base import Message
from nightrun.messages.locks import Ready
from nightrun.model.values import Text

UNCONFIRMED_RESTORE: Final = "restored"
"""A counter of locks. While it is not 0, but the restore's generation, no agent is told to start anything."""
BACKUP_AT: Final = "backup at"
"""A counter of locks, in seconds since 1970."""
ITEMS_FROM: Final = "items from "
"""With the run number of a list's first unfinished item, a counter of locks that holds the number of its last."""
RESTORED_AT: Final = "restored at"
"""A counter of the gateway, in milliseconds since 1970."""
CAUGHT_UP: Final = "~restored"
"""The id of the `Sync` that the calendar answers once it has announced the times since the backup."""


class Restored(Message):
    """A timer that the restore has left for dependencies, which passes it on to locks."""


class Asking(Message):
    """From locks to dependencies, in answer to `Restored`: the agents that the backup knows."""

    agents: tuple[str, ...]


class Recall(Message):
    """From locks to an agent: tell what became of these tries, and what else has run since."""

    since: AwareDatetime
    tries: tuple[TryId, ...]
    generation: int
    """Tries of this one were started after the restore."""


class Recollection(FromAgent):
    """To dependencies: a run's latest try on this agent. With no `ended`, its process still runs."""

    try_id: TryId
    job: Text
    started_at: AwareDatetime | None = None
    ended: Ended | None = None


class Recalled(FromAgent):
    """It follows the agent's last `Recollection`."""

    generation: int


class Adopt(Message):
    """From dependencies to locks: this run has a process, which was started after the backup."""

    ready: Ready
    agent: str


class Confirmed(Message):
    """From dependencies to locks. One that was on its way when the backup was taken names an earlier generation."""

    generation: int
