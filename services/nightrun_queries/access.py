"""Lists the named tokens, and the audit trail of commands."""

from nightrun.model.patterns import is_pattern, matching
from nightrun.reports.access import AuditEntry, TokenReport
from nightrun.runtime.postgres.database import Pool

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


async def read_tokens(pool: Pool) -> list[TokenReport]:
    rows = await pool.fetch("SELECT name, role, created, by, comment, teams, expires FROM gateway.tokens ORDER BY name")
    return [TokenReport(**row) for row in rows]


async def read_audit(
    pool: Pool, job: str | None, actor: str | None, limit: int, before: int
) -> tuple[list[AuditEntry], int | None]:
    """With the last one's position, if there are earlier ones. Ids are as the gateway stores them."""
    rows = await pool.fetch(_PAGE, before, limit + 1, actor, await _names(pool, job) if job else None)
    return [AuditEntry(**row) for row in rows[:limit]], rows[limit - 1]["position"] if len(rows) > limit else None


async def _names(pool: Pool, job: str) -> list[str]:
    """What a command may have said to mean this job, or the jobs of this pattern."""
    if is_pattern(job):
        rows = await pool.fetch("SELECT DISTINCT name FROM gateway.commands, gateway.names_in(command, reply) name")
        return [job, *matching(job, [row[0] for row in rows])]
    rows = await pool.fetch(
        r"SELECT DISTINCT command ->> 'job' FROM gateway.commands WHERE command ->> 'job' ~ '[*?\[]'"
    )
    return [job, *(row[0] for row in rows if matching(row[0], [job]))]
