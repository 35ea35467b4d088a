"""An entry of the audit trail that is not a command."""

from typing import Literal

from pydantic import Field

from nightrun.messages.base import Message

Deed = Literal["sign-in", "sign-out", "request", "test-channel", "add-agent", "revoke-agent", "authority"]


class Record(Message):
    id: str
    by: str
    deed: Deed
    fields: dict[str, str | int] = Field(default_factory=dict)
    accepted: bool
    message: str
