"""The parts of a message that are too large to send, which the receiver reads from PostgreSQL."""

from pydantic import TypeAdapter

from nightrun.messages.base import Message
from nightrun.messages.commands import Action, Rerun
from nightrun.messages.past_runs import PastRun
from nightrun.messages.services import NamesRevision, Perform
from nightrun.model.estate import Revision
from nightrun.runtime.postgres.database import Connection

_PAST_RUN = """
    SELECT to_json(p)::text FROM dependencies.past_runs p WHERE date = $1 AND results ? $2 ORDER BY run DESC LIMIT 1
"""
_BY_NUMBER = "SELECT to_json(p)::text FROM dependencies.past_runs p WHERE run = $1 AND box = $2"


async def with_attachment(connection: Connection, message: Message) -> Message:
    if isinstance(message, NamesRevision):
        content = await read_revision(connection, message)
        return message.model_copy(update={"content": Revision.model_validate_json(content)})
    if isinstance(message, Perform) and (past := await past_run_for(connection, message.action)):
        return message.model_copy(update={"past_run": past})
    return message


async def read_revision(connection: Connection, message: NamesRevision) -> str:
    query = f"SELECT {message.column}::text FROM gateway.revisions_view WHERE number = $1"
    content: str = await connection.fetchval(query, message.revision)
    return content


async def past_run_for(connection: Connection, action: Action) -> PastRun | None:
    if not (isinstance(action, Rerun) and (action.date or action.run_of_items)):
        return None
    query, key = (_PAST_RUN, action.date) if action.date else (_BY_NUMBER, action.run_of_items)
    found = await connection.fetchval(query, key, action.job)
    return TypeAdapter(PastRun).validate_json(found) if found else None
