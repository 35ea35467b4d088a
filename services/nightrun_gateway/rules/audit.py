"""Entries of the audit trail that are not commands: sign-ins, sign-outs, and requests that were turned away."""

from typing import Literal

from pydantic import Field

from nightrun.errors import Forbidden
from nightrun.messages.base import Message
from nightrun.messages.replies import FullReply
from nightrun_gateway.rules.state import Audited, Gateway

Deed = Literal["sign-in", "sign-out", "request"]


class Record(Message):
    id: str
    by: str
    deed: Deed
    fields: dict[str, str | int] = Field(default_factory=dict)
    accepted: bool
    message: str


def record(state: Gateway, entry: Record) -> None:
    code = None if entry.accepted else Forbidden.code
    reply = FullReply(id=entry.id, accepted=entry.accepted, message=entry.message, code=code)
    fields = {"command": entry.deed, **entry.fields}
    state.commands.archive(Audited(state.count("command"), entry.id, state.now, entry.by, fields, reply=reply))
