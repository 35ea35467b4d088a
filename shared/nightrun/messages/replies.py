"""What a command is answered with."""

from typing import Any, Literal, Self

from pydantic import Field, model_validator

from nightrun.errors import Refused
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
    code: str = ""
    """`ok`, or why not: `refused`, `not_found`, `forbidden`, `unable`, `expired`, `invalid` or `fault`."""
    run: int | None = None
    """The run that a start submitted."""
    order: int | None = None
    """The number of the order that was sent."""
    backfill: int | None = Field(default=None, exclude_if=lambda number: number is None)
    """The number of the backfill that the command is about."""
    subscription: Subscribed | None = None

    @model_validator(mode="before")
    @classmethod
    def _plain_code(cls, fields: Any) -> Any:
        if isinstance(fields, dict) and not fields.get("code"):
            return fields | {"code": "ok" if fields.get("accepted") else Refused.code}
        return fields

    @classmethod
    def refusing(cls, command_id: str, refusal: Refused) -> Self:
        return cls(id=command_id, accepted=False, message=str(refusal), code=refusal.code)


class Changed(Frozen):
    kind: str
    name: str
    change: Literal["added", "changed", "removed"]
    keys: tuple[str, ...] = ()
    old: dict[str, Any] | None = Field(default=None, exclude_if=lambda values: values is None)
    new: dict[str, Any] | None = Field(default=None, exclude_if=lambda values: values is None)
    """In a dry run and a diff: the values of `keys`, or the whole of what is added or removed."""


class FullReply(Reply):
    """A reply over HTTP, which has room for all that a change of definitions did."""

    changes: tuple[Changed, ...] = ()
    problems: tuple[Problem, ...] = ()
    starts: tuple[str, ...] = ()
    """The jobs that the change itself starts."""
    moves_later: tuple[str, ...] = ()
    """Those whose change of box takes effect when the boxes concerned next start."""
