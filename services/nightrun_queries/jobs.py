"""Lists jobs and globals."""

from typing import Any

from nightrun.errors import Refused
from nightrun.garbage_collection import collections_put_off
from nightrun.model.patterns import MAX_SUGGESTED_FROM, is_pattern, no_such_job
from nightrun.model.status import MARKED
from nightrun.reports.jobs import BookedStart, GlobalReport, JobReport
from nightrun.runtime.postgres.database import Pool
from nightrun_queries.sql import names_for, one_of

_NAMED = "($1::text[] IS NULL OR job = ANY($1))"
_JOBS = f"""
    SELECT job, status, box, run, try, start, "end", exit_code, next_start, type, noexec, monitor, date, booked,
           CASE WHEN override IS NULL THEN '{{}}' ELSE ARRAY(SELECT jsonb_object_keys(override) ORDER BY 1) END
           AS override, delayed_start, position
    FROM dependencies.jobs_view LEFT JOIN dependencies.booked_view USING (job)
    LEFT JOIN (SELECT * FROM dependencies.next_starts_view WHERE {_NAMED}) next USING (job)
    LEFT JOIN (SELECT * FROM dependencies.overrides_view WHERE {_NAMED}) overrides USING (job)
    LEFT JOIN (SELECT * FROM dependencies.delayed_starts_view WHERE {_NAMED}) delayed USING (job)
    WHERE {_NAMED} ORDER BY position
"""
_NAMES = "SELECT job FROM dependencies.jobs_view"
_PAGE = f"SELECT ARRAY({_NAMES} WHERE {_NAMED} AND ($3::bigint IS NULL OR position > $3) ORDER BY position LIMIT $2)"
_WITH_CONTENTS = """
    WITH RECURSIVE inside AS (
        SELECT unnest($1::text[]) AS name UNION SELECT job FROM dependencies.jobs_view JOIN inside ON box = name
    ) SELECT ARRAY(SELECT name FROM inside)
"""


async def read_jobs(pool: Pool, pattern: str | None, *, contents: bool = False) -> list[JobReport]:
    return list(map(JobReport.model_validate, (await read_job_rows(pool, pattern, contents=contents))[0]))


async def read_job_rows(
    pool: Pool,
    pattern: str | None,
    limit: int | None = None,
    after: int | None = None,
    *,
    contents: bool = False,
    monitored: bool = False,
) -> tuple[list[dict[str, Any]], int | None]:
    """Each gives the same JSON as its `JobReport`, more cheaply. With the last one's position, if more follow."""
    names = await names_for(pattern, pool, _NAMES)
    if monitored:
        names = await pool.fetchval(f"SELECT ARRAY({_NAMES} WHERE monitor AND {_NAMED})", names)
    if names and contents:
        names = await with_contents(pool, names)
    if limit or after is not None:
        names = await pool.fetchval(_PAGE, names, limit and limit + 1, after)
    rows = await pool.fetch(_JOBS, names)
    with collections_put_off():
        columns = [column for column in rows[0].keys() if column != "position"] if rows else []  # noqa: SIM118
        found = [dict(zip(columns, row, strict=False)) for row in rows[:limit]]
    is_one = pattern and not is_pattern(pattern)
    if not rows and after is None and is_one and not await pool.fetchval(f"{_NAMES} WHERE job = $1", pattern):
        raise await unknown_job(pool, str(pattern))
    for row in found:
        row["booked"] = list(map(BookedStart.model_validate, row["booked"])) if row["booked"] else ()
    return found, rows[-2]["position"] if len(rows) > len(found) else None


async def with_contents(pool: Pool, names: list[str]) -> list[str]:
    """These, and the members at every depth of those that are boxes."""
    found: list[str] = await pool.fetchval(_WITH_CONTENTS, names)
    return found


async def unknown_job(pool: Pool, name: str) -> Refused:
    return no_such_job(name, await pool.fetchval(f"SELECT ARRAY({_NAMES} LIMIT {MAX_SUGGESTED_FROM})"))


async def read_marked(pool: Pool) -> set[str]:
    return {row["job"] for row in await pool.fetch(f"{_NAMES} WHERE status IN {one_of(MARKED)}")}


async def read_overrides(pool: Pool) -> dict[str, dict[str, Any]]:
    """By job, the keys that stand in for its own in its next run."""
    return {row[0]: row[1] for row in await pool.fetch("SELECT job, override FROM dependencies.overrides_view")}


async def read_globals(pool: Pool) -> list[GlobalReport]:
    return [GlobalReport(**row) for row in await pool.fetch("SELECT * FROM dependencies.globals_view ORDER BY name")]
