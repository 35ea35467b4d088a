"""Entries of the audit trail that are not commands: sign-ins, refused requests, and changes of agents' credentials."""

from nightrun.errors import Forbidden
from nightrun.messages.audit import Record
from nightrun.messages.replies import FullReply
from nightrun_gateway.rules.state import Audited, Gateway


def record(state: Gateway, entry: Record) -> None:
    code = None if entry.accepted else Forbidden.code
    reply = FullReply(id=entry.id, accepted=entry.accepted, message=entry.message, code=code)
    fields = {"command": entry.deed, **entry.fields}
    state.commands.archive(Audited(state.count("command"), entry.id, state.now, entry.by, fields, reply=reply))
