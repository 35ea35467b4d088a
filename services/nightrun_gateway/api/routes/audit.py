"""The part of the HTTP API that shows who asked for what."""

from datetime import datetime
from typing import Annotated, Any

from fastapi import APIRouter, Query

from nightrun.model.patterns import is_pattern, matching
from nightrun.model.values import Frozen, Text
from nightrun.runtime.postgres.database import Pool
from nightrun_gateway.api.backend import Pattern, Uses
from nightrun_gateway.api.paging import LAST, Cursor, Pages
from nightrun_gateway.rules.ids import given_id

router = APIRouter()

_PAGE = """
    SELECT position, id, at, actor, command ->> 'command' AS command, command ->> 'job' AS job,
           command - '{command,job,comment,load}'::text[] AS fields, command ->> 'comment' AS comment,
           (reply ->> 'accepted')::boolean AS accepted, reply ->> 'message' AS message
    FROM gateway.commands
    WHERE position < $1 AND ($3::text IS NULL OR actor = $3) AND ($4::text[] IS NULL OR EXISTS (
        SELECT FROM gateway.names_in(command, reply) name WHERE name IN (SELECT unnest($4))
    ))
    ORDER BY position DESC LIMIT $2
"""


class AuditEntry(Frozen):
    position: int
    id: str
    at: datetime
    actor: str
    command: str
    job: str | None
    fields: dict[str, Any]
    comment: str | None
    accepted: bool | None
    """Null until it is decided."""
    message: str | None


@router.get("/audit")
async def audit(
    backend: Uses,
    pages: Pages,
    limit: Annotated[int, Query(ge=1, le=10_000)] = 100,
    before: Cursor = LAST,
    job: Pattern = None,
    actor: Text | None = None,
) -> list[AuditEntry]:
    """Every command, accepted or refused, newest first. `before` is a position."""
    names = await _names(backend.pool, job) if job else None
    rows = await backend.pool.fetch(_PAGE, before, limit + 1, actor, names)
    if len(rows) > limit:
        pages.next(before=rows[limit - 1]["position"])
    return [AuditEntry(**dict(row) | {"id": given_id(row["id"])}) for row in rows[:limit]]


async def _names(pool: Pool, job: str) -> list[str]:
    """What a command may have said to mean this job, or the jobs of this pattern."""
    if is_pattern(job):
        rows = await pool.fetch("SELECT DISTINCT name FROM gateway.commands, gateway.names_in(command, reply) name")
        return [job, *matching(job, [row[0] for row in rows])]
    rows = await pool.fetch(
        r"SELECT DISTINCT command ->> 'job' FROM gateway.commands WHERE command ->> 'job' ~ '[*?\[]'"
    )
    return [job, *(row[0] for row in rows if matching(row[0], [job]))]
