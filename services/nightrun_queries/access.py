"""Lists the named tokens, and the audit trail of commands."""

from collections.abc import AsyncIterator, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from nightrun.model.patterns import is_pattern, matching
from nightrun.reports.access import AuditEntry, TokenReport
from nightrun.runtime.postgres.database import Pool
from nightrun_queries.visibility.audit import TeamsAudit

_ENTRIES = """
    SELECT position, id, at, actor, command ->> 'command' AS command, command ->> 'job' AS job,
           command - '{command,job,comment,load}'::text[] AS fields, command ->> 'comment' AS comment,
           (reply ->> 'accepted')::boolean AS accepted, reply ->> 'message' AS message
"""
# $3 onwards are what `_values` gives.
_WANTED = """
    FROM gateway.commands
    WHERE position > $1 AND position < $2 AND ($3::text IS NULL OR lower(actor) = lower($3))
    AND ($4::text[] IS NULL OR EXISTS (
        SELECT FROM gateway.names_in(command, reply) name WHERE name IN (SELECT unnest($4))
    )) AND ($5::timestamptz IS NULL OR at >= $5) AND ($6::timestamptz IS NULL OR at < $6)
"""
_CHANGED = """,
    (SELECT ARRAY[array_agg(kind), array_agg(name)]
     FROM jsonb_to_recordset(reply -> 'changes') AS (kind text, name text)) AS changed
"""
_AT_A_TIME = 500


class AuditFilter(NamedTuple):
    job: str | None = None
    actor: str | None = None
    since: datetime | None = None
    until: datetime | None = None
    team: TeamsAudit | None = None


async def read_tokens(pool: Pool) -> list[TokenReport]:
    rows = await pool.fetch("SELECT name, role, created, by, comment, teams, expires FROM gateway.tokens ORDER BY name")
    return [TokenReport(**row) for row in rows]


async def read_audit(pool: Pool, wanted: AuditFilter, limit: int, before: int) -> tuple[list[AuditEntry], int | None]:
    """With the last one's position, if there are earlier ones. Ids are as the gateway stores them."""
    values, found = await _values(pool, wanted), list[AuditEntry]()
    size = max(limit + 1, _AT_A_TIME) if wanted.team else limit + 1
    query = f"{_select(wanted)} ORDER BY position DESC LIMIT {size:d}"
    while len(found) <= limit:
        rows = await pool.fetch(query, 0, before, *values)
        found += _entries(rows, wanted)
        if len(rows) < size:
            break
        before = rows[-1]["position"]
    return found[:limit], found[limit - 1].position if len(found) > limit else None


async def read_whole_audit(
    pool: Pool, wanted: AuditFilter, last: int | None, before: int
) -> AsyncIterator[list[AuditEntry]]:
    """Page after page, oldest first, as the trail was at the outset. It holds no connection between pages."""
    values, after = await _values(pool, wanted), 0
    before = min(before, await pool.fetchval("SELECT coalesce(max(position), 0) + 1 FROM gateway.commands"))
    if last and wanted.team:
        oldest = (await read_audit(pool, wanted, last, before))[1]
        after = oldest - 1 if oldest else 0
    elif last:
        query = f"SELECT position {_WANTED} ORDER BY position DESC OFFSET {last:d} LIMIT 1"
        after = await pool.fetchval(query, 0, before, *values) or 0
    query = f"{_select(wanted)} ORDER BY position LIMIT {_AT_A_TIME}"
    while rows := await pool.fetch(query, after, before, *values):
        yield _entries(rows, wanted)
        after = rows[-1]["position"]


def _select(wanted: AuditFilter) -> str:
    return f"{_ENTRIES} {_CHANGED if wanted.team else ''} {_WANTED}"


def _entries(rows: Sequence[Any], wanted: AuditFilter) -> list[AuditEntry]:
    found = []
    for row in map(dict, rows):
        changed = zip(*row.pop("changed", ()), strict=True)
        found.append(wanted.team.shown(AuditEntry(**row), changed) if wanted.team else AuditEntry(**row))
    return [entry for entry in found if entry]


async def _values(pool: Pool, wanted: AuditFilter) -> tuple[object, ...]:
    return wanted.actor, await _names(pool, wanted.job) if wanted.job else None, wanted.since, wanted.until


async def _names(pool: Pool, job: str) -> list[str]:
    """What a command may have said to mean this job, or the jobs of this pattern."""
    if is_pattern(job):
        rows = await pool.fetch("SELECT DISTINCT name FROM gateway.commands, gateway.names_in(command, reply) name")
        return [job, *matching(job, [row[0] for row in rows])]
    rows = await pool.fetch(
        r"SELECT DISTINCT command ->> 'job' FROM gateway.commands WHERE command ->> 'job' ~ '[*?\[]'"
    )
    return [job, *(row[0] for row in rows if matching(row[0], [job]))]
