"""Reads the other services' views."""

import heapq
from datetime import date
from operator import itemgetter
from typing import Any

from nightrun.errors import Refused
from nightrun.model.patterns import is_pattern, matching, no_such_job
from nightrun.reports.jobs import GlobalReport, JobReport, RunReport, TryReport
from nightrun.runtime.postgres.database import Pool

_TRIES = """
    SELECT job, run, try, agent, start, "end", exit_code, status, cause, message, again, date
    FROM dependencies.tries_view
"""
# A booking's number leads to the run that it made, which may have another.
_RUN = """
    SELECT * FROM dependencies.runs_view
    WHERE run = coalesce((SELECT became FROM dependencies.bookings_view WHERE run = $1), $1)
    UNION ALL SELECT job, run, status, NULL, "end", NULL, message, parent, date, params
    FROM dependencies.bookings_view WHERE run = $1 AND became IS NULL
"""
_WITH_CONTENTS = """
    WITH RECURSIVE inside AS (
        SELECT unnest($1::text[]) AS name UNION SELECT job FROM dependencies.jobs_view JOIN inside ON box = name
    ) SELECT ARRAY(SELECT name FROM inside)
"""
_OLDEST_FIRST = 'coalesce(start, "end"), run, try'
_NUMBERS = itemgetter("run", "try")


async def names_for(pattern: str | None, pool: Pool, candidates: str, *values: object) -> list[str] | None:
    """None stands for all. The query `candidates` is asked only for a pattern with wildcards."""
    if pattern is None or not is_pattern(pattern):
        return None if pattern is None else [pattern]
    return matching(pattern, [row[0] for row in await pool.fetch(candidates, *values)])


class Reports:
    def __init__(self, pool: Pool) -> None:
        self._pool = pool

    async def jobs(
        self, pattern: str | None, limit: int | None = None, after: int | None = None, *, contents: bool = False
    ) -> tuple[list[JobReport], int | None]:
        """With the last one's position, if more follow."""
        query = """
            SELECT job, status, box, run, try, start, "end", exit_code, least(next, next_booked) AS next_start, type,
                   noexec, monitor, date, coalesce(booked, '[]') AS booked, position
            FROM dependencies.jobs_view LEFT JOIN calendar.next_starts_view USING (job)
            LEFT JOIN dependencies.booked_view USING (job)
            WHERE ($1::text[] IS NULL OR job = ANY($1)) AND ($3::bigint IS NULL OR position > $3)
            ORDER BY position LIMIT $2
        """
        if (names := await self._names(pattern, "jobs_view")) and contents:
            names = await self.with_contents(names)
        rows = await self._pool.fetch(query, names, limit and limit + 1, after)
        if not rows and after is None and pattern and not is_pattern(pattern):
            raise await self.unknown_job(pattern)
        found = [{key: value for key, value in row.items() if key != "position"} for row in rows[:limit]]
        last = rows[-2]["position"] if len(rows) > len(found) else None
        return list(map(JobReport.model_validate, found)), last

    async def with_contents(self, names: list[str]) -> list[str]:
        """These, and the members at every depth of those that are boxes."""
        found: list[str] = await self._pool.fetchval(_WITH_CONTENTS, names)
        return found

    async def tries(
        self, pattern: str | None, limit: int | None, day: date | None, before: tuple[int, int]
    ) -> tuple[list[TryReport], tuple[int, int] | None]:
        """With the lowest run and try among them, if there are earlier ones."""
        query = f"""
            SELECT * FROM (
                {_TRIES}
                WHERE ($1::text[] IS NULL OR job = ANY($1)) AND ($3::date IS NULL OR date = $3)
                AND (run, try) < ($4::bigint, $5::bigint)
                ORDER BY run DESC, try DESC LIMIT $2
            ) latest ORDER BY {_OLDEST_FIRST}
        """
        rows = await self._pool.fetch(
            query, await self._names(pattern, "tries_view"), limit and limit + 1, day, *before
        )
        if not rows and pattern and not is_pattern(pattern):
            await self.jobs(pattern)
        first = None
        if limit and len(rows) > limit:
            extra, first = heapq.nsmallest(2, map(_NUMBERS, rows))
            rows = [row for row in rows if _NUMBERS(row) != extra]
        return [TryReport.model_validate(dict(row)) for row in rows], first

    async def tries_of(self, job: str, run: int) -> list[TryReport]:
        rows = await self._pool.fetch(f"{_TRIES} WHERE job = $1 AND run = $2 ORDER BY try", job, run)
        return [TryReport.model_validate(dict(row)) for row in rows]

    async def run(self, number: int) -> RunReport:
        if row := await self._pool.fetchrow(_RUN, number):
            return RunReport.model_validate(dict(row))
        raise Refused(f"there is no run {number}")

    async def parent_of(self, number: int) -> int | None:
        parent: int | None = await self._pool.fetchval(f"SELECT parent FROM ({_RUN}) found", number)
        return parent

    async def last_try(self, job: str, run: int | None, number: int | None) -> dict[str, Any]:
        query = """
            SELECT id, agent, run, try, start, message FROM dependencies.tries_view
            WHERE job = $1 AND run = coalesce($2, run) AND try = coalesce($3, try) ORDER BY run DESC, try DESC LIMIT 1
        """
        if row := await self._pool.fetchrow(query, job, run, number):
            return dict(row)
        [defined] = (await self.jobs(job))[0] if not is_pattern(job) else [None]
        if defined and defined.type == "box":
            raise Refused(f"{job} is a box, and only its members have output")
        which = (f" in run {run}" if run else "") + (f" as try {number}" if number else "")
        raise Refused(f"{job} has not started a process{which}")

    async def globals(self) -> list[GlobalReport]:
        rows = await self._pool.fetch("SELECT * FROM dependencies.globals_view ORDER BY name")
        return [GlobalReport.model_validate(dict(row)) for row in rows]

    async def unknown_job(self, name: str) -> Refused:
        return no_such_job(name, await self._names("*", "jobs_view") or [])

    async def _names(self, pattern: str | None, view: str) -> list[str] | None:
        return await names_for(pattern, self._pool, f"SELECT DISTINCT job FROM dependencies.{view}")
