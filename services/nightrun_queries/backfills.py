"""Reads the view of backfills."""

from nightrun.errors import NotFound
from nightrun.reports.backfills import BackfillReport
from nightrun.rights.ownership import Scope
from nightrun.runtime.postgres.database import Pool


async def read_backfills(pool: Pool, job: str | None, limit: int | None, scope: Scope) -> list[BackfillReport]:
    """Oldest first. `limit` is on those that have ended."""
    query = "SELECT * FROM dependencies.backfills_view WHERE $1::text IS NULL OR job = $1 ORDER BY number"
    found = [BackfillReport(**row) for row in await pool.fetch(query, job) if scope.has("jobs", row["job"])]
    too_old = {each.number for each in [each for each in found if each.end][:-limit]} if limit else set()
    return [each for each in found if each.number not in too_old]


async def read_backfill(pool: Pool, number: int) -> BackfillReport:
    if row := await pool.fetchrow("SELECT * FROM dependencies.backfills_view WHERE number = $1", number):
        return BackfillReport(**row)
    raise NotFound(f"there is no backfill {number}")
