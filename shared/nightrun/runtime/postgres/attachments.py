"""The parts of a message that are too large to send, which the receiver reads from PostgreSQL."""

from typing import Any

from pydantic import TypeAdapter
from pydantic_core import from_json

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


async def with_attachment(connection: Connection, message: Message, job_key: str | None = None) -> Message:
    """With `job_key`, a revision has only the jobs that have that key."""
    if isinstance(message, NamesRevision):
        fields = await read_revision(connection, message)
        if job_key and (jobs := fields.get("put", {}).get("jobs")):
            fields["put"]["jobs"] = {name: body for name, body in jobs.items() if job_key in body}
        return message.model_copy(update={"content": Revision.model_validate(fields)})
    if isinstance(message, Perform) and (past := await past_run_for(connection, message.action)):
        return message.model_copy(update={"past_run": past})
    return message


async def read_revision(connection: Connection, message: NamesRevision) -> dict[str, Any]:
    query = f"SELECT {message.column}::text FROM gateway.revisions_view WHERE number = $1"
    fields: dict[str, Any] = from_json(await connection.fetchval(query, message.revision))
    return fields


async def past_run_for(connection: Connection, action: Action) -> PastRun | None:
    if not (isinstance(action, Rerun) and (action.date or action.run_of_items)):
        return None
    query, key = (_PAST_RUN, action.date) if action.date else (_BY_NUMBER, action.run_of_items)
    found = await connection.fetchval(query, key, action.job)
    return TypeAdapter(PastRun).validate_json(found) if found else None
