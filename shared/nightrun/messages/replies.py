"""What a command is answered with."""

from typing import Literal

from nightrun.model.estate import Problem
from nightrun.model.values import Frozen


class Subscribed(Frozen):
    group: str
    """What the names of its Kafka consumer groups begin with."""
    after: int
    """The id of the last notification from before it was made."""


class Reply(Frozen):
    id: str
    accepted: bool
    message: str
    run: int | None = None
    """The run that a start submitted."""
    order: int | None = None
    """The number of the order that was sent."""
    subscription: Subscribed | None = None


class Changed(Frozen):
    kind: str
    name: str
    change: Literal["added", "changed", "removed"]
    keys: tuple[str, ...] = ()


class FullReply(Reply):
    """A reply over HTTP, which has room for all that a change of definitions did."""

    changes: tuple[Changed, ...] = ()
    problems: tuple[Problem, ...] = ()
    starts: tuple[str, ...] = ()
    """The jobs that the change itself starts."""
    moves_later: tuple[str, ...] = ()
    """Those whose change of box takes effect when the boxes concerned next start."""
