"""Errors that reach a user as one or two plain lines."""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError


class NightrunError(Exception):
    """The request was invalid or cannot be met. The text names the cause and, where there is one, the cure."""


class Refused(NightrunError):
    """A well-formed command that the rules do not allow now."""

    code = "refused"
    """Of the reply. Programs test this, and never the wording."""


class NotFound(Refused):
    """The command names something that does not exist."""

    code = "not_found"


class Forbidden(Refused):
    """The sender may not give the command."""

    code = "forbidden"


class Unable(Refused):
    """The rules allow the command, but it cannot be carried out, as with an agent that is too old."""

    code = "unable"


class Expired(Refused):
    """The command was not decided in time. It has done nothing, and never will."""

    code = "expired"


class Unreachable(NightrunError):
    """The scheduler, or a server that it needs, did not answer."""


class NameInUse(NightrunError):
    """An executor that asked again and again would get the name at the holder's first long silence."""


class NewerSchema(NightrunError):
    """No retry and no setting helps."""

    def __init__(self, holder: str, found: int, known: int) -> None:
        super().__init__(f"{holder} has schema {found}, but this Nightrun knows only {known}: upgrade Nightrun.")


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """A clause to append to a message about an unknown word; empty if nothing is near."""
    by_folded = {name.casefold(): name for name in known}
    near = get_close_matches(word.casefold(), by_folded, n=1)
    return f"; did you mean {by_folded[near[0]]}?" if near else ""


def in_plain_words(error: "ValidationError") -> str:
    faults = [
        ": ".join(filter(None, [".".join(map(str, fault["loc"])), fault["msg"].removeprefix("Value error, ")]))
        for fault in error.errors()[:3]
    ]
    return "; ".join(faults)
