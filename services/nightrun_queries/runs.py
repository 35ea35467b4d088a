"""Reads the history of runs and their tries."""

import heapq
from collections import defaultdict
from collections.abc import Collection
from datetime import date
from operator import itemgetter
from typing import NamedTuple

from nightrun.errors import Refused
from nightrun.model.lists import quoted
from nightrun.model.patterns import is_pattern
from nightrun.reports.jobs import MemberRun, RunReport, RunWithTries, TryReport
from nightrun.runtime.postgres.database import Connection, Pool
from nightrun_queries.durations import History, history_of
from nightrun_queries.jobs import read_jobs
from nightrun_queries.sql import names_for

_TRIES = """
    SELECT job, run, try, agent, start, "end", exit_code, status, cause, message, again, date,
           whole, item, item_number
    FROM dependencies.tries_view
"""
_PAGE = f"""
    SELECT * FROM (
        {_TRIES}
        WHERE ($1::text[] IS NULL OR job = ANY($1)) AND ($3::date IS NULL OR date = $3)
        AND (run, try) < ($4::bigint, $5::bigint)
        ORDER BY run DESC, try DESC LIMIT $2
    ) latest ORDER BY coalesce(start, "end"), run, try
"""
_LAST_TRY = """
    SELECT id, agent, run, try, start, message, whole FROM dependencies.tries_view
    WHERE job = $1 AND run = coalesce($2, run) AND try = coalesce($3, try) ORDER BY run DESC, try DESC LIMIT 1
"""
# Of items that read alike, one that has not succeeded comes first. Items' runs have higher numbers than their job's.
_TRY_OF_ITEM = """
    SELECT id, agent, run, try, start, message, item, item_number FROM dependencies.tries_view
    WHERE job = $1 AND run >= coalesce($2::bigint, 0) AND coalesce($2, run) IN (run, whole) AND try = coalesce($3, try)
    AND whole IS NOT NULL AND item = coalesce($4, item) AND item_number = coalesce($5, item_number)
    ORDER BY whole DESC, bool_or(status = 'SUCCESS') OVER (PARTITION BY run), run DESC, try DESC LIMIT 1
"""
# A booking's number leads to the run that it made, which may have another.
_RUN = """
    SELECT job, run, status, start, "end", exit_code, message, parent, date, params FROM dependencies.all_runs_view
    WHERE run = coalesce((SELECT became FROM dependencies.bookings_view WHERE run = $1), $1)
    UNION ALL SELECT job, run, status, NULL, "end", NULL, message, parent, date, params
    FROM dependencies.bookings_view WHERE run = $1 AND became IS NULL
"""
# In two halves, as each has its index.
_RUN_OF_JOB = """
    SELECT * FROM (
        SELECT * FROM dependencies.runs_view WHERE job = $1 AND "end" IS NULL
        UNION ALL SELECT * FROM dependencies.runs_view WHERE job = $1 AND "end" IS NOT NULL
    ) own WHERE $2::bigint <= 0 OR run = $2
    ORDER BY run DESC OFFSET greatest(-$2::bigint, 0) LIMIT 1
"""
# A rerun has a number of its own, and goes on with the runs of that box since the last that was no rerun.
_MEMBER_RUNS = """
    WITH own AS (SELECT * FROM dependencies.box_runs_view WHERE run = $1),
    earlier AS (
        SELECT e.run, e.reopened FROM own JOIN dependencies.box_runs_view e USING (job, date)
        WHERE own.reopened AND e."end" IS NOT NULL AND e.run < own.run
    ),
    parts AS (
        SELECT $1 || ARRAY(
            SELECT run FROM earlier WHERE run >= (SELECT max(run) FROM earlier WHERE NOT reopened)
        ) AS runs
    ),
    members AS (
        SELECT job, run FROM dependencies.box_runs_view, parts WHERE box_run = ANY(runs) AND "end" IS NOT NULL
        UNION ALL SELECT job, run FROM dependencies.box_runs_view, parts WHERE box_run = ANY(runs) AND "end" IS NULL
    )
    SELECT * FROM dependencies.runs_view WHERE run IN (SELECT max(run) FROM members GROUP BY job) ORDER BY run
"""
# A try that an operator ended, or that was bypassed, says nothing of how long the work takes.
_SAMPLES = """
    SELECT job, dates, seconds FROM unnest($1::text[]) asked (job), LATERAL (
        SELECT array_agg(date ORDER BY run, start) AS dates, array_agg(seconds ORDER BY run, start) AS seconds
        FROM (
            (
                SELECT run, start, date, date_part('epoch', "end" - start) AS seconds FROM dependencies.tries_view t
                WHERE t.job = asked.job AND status = 'SUCCESS' AND cause IN ('exit', 'complete') AND "end" >= start
                AND whole IS NULL
                ORDER BY run DESC LIMIT 100
            ) UNION ALL (
                SELECT 0, start, date, seconds FROM dependencies.imported_durations_view i
                WHERE i.job = asked.job ORDER BY start DESC LIMIT 100
            ) ORDER BY run DESC, start DESC LIMIT 100
        ) latest
    ) samples WHERE dates IS NOT NULL
"""
_NUMBERS = itemgetter("run", "try")


class StartedTry(NamedTuple):
    id: str
    agent: str
    run: int
    number: int
    item_number: int | None = None


async def read_tries(
    pool: Pool, pattern: str | None, limit: int | None, day: date | None, before: tuple[int, int]
) -> tuple[list[TryReport], tuple[int, int] | None]:
    """With the lowest run and try among them, if there are earlier ones."""
    names = await names_for(pattern, pool, "SELECT DISTINCT job FROM dependencies.tries_view")
    rows = await pool.fetch(_PAGE, names, limit and limit + 1, day, *before)
    if not rows and pattern and not is_pattern(pattern):
        await read_jobs(pool, pattern)  # It refuses a name that no job has.
    first = None
    if limit and len(rows) > limit:
        extra, first = heapq.nsmallest(2, map(_NUMBERS, rows))
        rows = [row for row in rows if _NUMBERS(row) != extra]
    return [TryReport(**row) for row in rows], first


async def read_run(pool: Pool, number: int) -> RunReport:
    if row := await pool.fetchrow(_RUN, number):
        return RunReport(**row)
    raise Refused(f"there is no run {number}")


async def read_run_of_job(pool: Pool, job: str, run: int) -> RunWithTries | None:
    """`run` is a run's number, or 0 for the latest, or -1 for the one before."""
    if (row := await pool.fetchrow(_RUN_OF_JOB, job, run)) is None:
        return None
    tries = await pool.fetch(f"{_TRIES} WHERE job = $1 AND run = $2 ORDER BY try", job, row["run"])
    return RunWithTries(run=RunReport(**row), tries=[TryReport(**each) for each in tries])


async def read_member_runs(pool: Pool, box: str, run: int, depth: int = 1) -> list[MemberRun]:
    """The latest run of each job that took part in that run of the box. An inner box is followed by its own."""
    rows, found = [dict(row) for row in await pool.fetch(_MEMBER_RUNS, run)], []
    tries = defaultdict(list)
    for each in await pool.fetch(f"{_TRIES} WHERE run = ANY($1) ORDER BY try", [row["run"] for row in rows]):
        tries[each["run"]].append(TryReport(**each))
    for row in rows:
        found.append(MemberRun(run=RunReport(**row), tries=tries[row["run"]], depth=depth, box=box))
        if not tries[row["run"]]:
            found += await read_member_runs(pool, row["job"], row["run"], depth + 1)
    return found


async def read_parent(pool: Pool, number: int) -> int | None:
    parent: int | None = await pool.fetchval(f"SELECT parent FROM ({_RUN}) found", number)
    return parent


async def read_started_try(
    pool: Pool, job: str, run: int | None, number: int | None, item: str | None = None, item_number: int | None = None
) -> StartedTry:
    """The latest that fits. If it has no output to show, the refusal says why."""
    if item is not None or item_number:
        if (row := await pool.fetchrow(_TRY_OF_ITEM, job, run, number, item, item_number)) is None:
            which = f"number {item_number}" if item is None else quoted(item)
            raise Refused(f"{job} has not started a process for an item {which}: see `nightrun runs {job}`")
    elif (row := await pool.fetchrow(_LAST_TRY, job, run, number)) is None or row["agent"] is None:
        row = (run and await pool.fetchrow(_TRY_OF_ITEM, job, run, number, None, None)) or row
    elif row["whole"]:
        row = await pool.fetchrow(_TRY_OF_ITEM, job, run or row["whole"], number, None, None)
    if row:
        if row["start"] is None or row["agent"] is None:
            raise Refused(f"run {row['run']} of {job} started no process: {row['message']}")
        return StartedTry(row["id"], row["agent"], row["run"], row["try"], row.get("item_number"))
    [defined] = await read_jobs(pool, job) if not is_pattern(job) else [None]
    if defined and defined.type == "box":
        raise Refused(f"{job} is a box, and only its members have output")
    which = (f" in run {run}" if run else "") + (f" as try {number}" if number else "")
    raise Refused(f"{job} has not started a process{which}")


async def read_histories(connection: Connection, jobs: Collection[str]) -> dict[str, History]:
    """From each job's latest 100 successes, of which imported ones count as the oldest.

    A job that has had none is left out.
    """
    rows = await connection.fetch(_SAMPLES, list(jobs))
    return {job: history_of(zip(dates, seconds, strict=True)) for job, dates, seconds in rows}
