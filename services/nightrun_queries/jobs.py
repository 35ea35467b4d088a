"""Lists jobs and globals."""

from typing import Any

from nightrun.errors import Refused
from nightrun.model.patterns import is_pattern, no_such_job
from nightrun.model.status import MARKED
from nightrun.reports.jobs import GlobalReport, JobReport
from nightrun.runtime.postgres.database import Pool
from nightrun_queries.sql import names_for, one_of

_JOBS = """
    SELECT job, status, box, run, try, start, "end", exit_code, type,
           (SELECT next_start FROM dependencies.next_starts_view n WHERE n.job = shown.job) AS next_start,
           noexec, monitor, date, coalesce(booked, '[]') AS booked, position,
           ARRAY(SELECT jsonb_object_keys(override) ORDER BY 1) AS override, delayed_start
    FROM dependencies.jobs_view shown LEFT JOIN dependencies.booked_view USING (job)
    LEFT JOIN dependencies.overrides_view USING (job) LEFT JOIN dependencies.delayed_starts_view USING (job)
    WHERE ($1::text[] IS NULL OR job = ANY($1)) AND ($3::bigint IS NULL OR position > $3)
    ORDER BY position LIMIT $2
"""
_NAMES = "SELECT job FROM dependencies.jobs_view"
_WITH_CONTENTS = """
    WITH RECURSIVE inside AS (
        SELECT unnest($1::text[]) AS name UNION SELECT job FROM dependencies.jobs_view JOIN inside ON box = name
    ) SELECT ARRAY(SELECT name FROM inside)
"""


async def read_jobs(
    pool: Pool, pattern: str | None, limit: int | None = None, after: int | None = None, *, contents: bool = False
) -> tuple[list[JobReport], int | None]:
    """With the last one's position, if more follow."""
    if (names := await names_for(pattern, pool, _NAMES)) and contents:
        names = await with_contents(pool, names)
    rows = await pool.fetch(_JOBS, names, limit and limit + 1, after)
    if not rows and after is None and pattern and not is_pattern(pattern):
        raise await unknown_job(pool, pattern)
    found = [{key: value for key, value in row.items() if key != "position"} for row in rows[:limit]]
    last = rows[-2]["position"] if len(rows) > len(found) else None
    return list(map(JobReport.model_validate, found)), last


async def with_contents(pool: Pool, names: list[str]) -> list[str]:
    """These, and the members at every depth of those that are boxes."""
    found: list[str] = await pool.fetchval(_WITH_CONTENTS, names)
    return found


async def unknown_job(pool: Pool, name: str) -> Refused:
    return no_such_job(name, await names_for("*", pool, _NAMES) or [])


async def read_marked(pool: Pool) -> set[str]:
    return {row["job"] for row in await pool.fetch(f"{_NAMES} WHERE status IN {one_of(MARKED)}")}


async def read_overrides(pool: Pool) -> dict[str, dict[str, Any]]:
    """By job, the keys that stand in for its own in its next run."""
    return {row[0]: row[1] for row in await pool.fetch("SELECT job, override FROM dependencies.overrides_view")}


async def read_globals(pool: Pool) -> list[GlobalReport]:
    return [GlobalReport(**row) for row in await pool.fetch("SELECT * FROM dependencies.globals_view ORDER BY name")]
