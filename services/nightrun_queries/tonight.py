"""Sorts jobs into groups by how much attention they need, and reads all that a job's page shows."""

from collections.abc import Collection
from functools import partial
from typing import get_args

from nightrun.model.status import AT_REST, FAILURES, MARKED, ON_AGENT, Status
from nightrun.reports.tonight import Group, JobDetail, JobLine, JobResult, JobRevision, Tonight
from nightrun.runtime.postgres.database import Pool
from nightrun_queries import actions
from nightrun_queries.deadlines import JOBS_AT_RISK, read_most_urgent
from nightrun_queries.jobs import unknown_job
from nightrun_queries.lateness import LATE_JOBS
from nightrun_queries.live_snapshot import Snapshots
from nightrun_queries.sql import as_like, one_of

_GROUPED = f"""
WITH late AS MATERIALIZED ({LATE_JOBS}), grouped AS (
    SELECT *, CASE
        WHEN status IN {one_of(FAILURES)} THEN 'failed'
        WHEN status = 'OVERDUE' OR late IS NOT NULL THEN 'late'
        WHEN job IN ({JOBS_AT_RISK}) THEN 'at_risk'
        WHEN status IN {one_of(ON_AGENT - {Status.UNKNOWN})} THEN 'running'
        WHEN status IN {one_of(MARKED)} THEN 'held'
        WHEN status IN {one_of(AT_REST | {Status.CANCELED})} THEN 'other'
        ELSE 'waiting' END AS "group"
    FROM dependencies.jobs_view LEFT JOIN late USING (job)
)"""
_LINE = """
    job, status, box, run, try, start, "end", exit_code, type, noexec, monitor, date, "group", message, late,
    (SELECT next_start FROM dependencies.next_starts_view n WHERE n.job = shown.job) AS next_start,
    (SELECT delayed_start FROM dependencies.delayed_starts_view d WHERE d.job = shown.job) AS delayed_start,
    coalesce((SELECT booked FROM dependencies.booked_view b WHERE b.job = shown.job), '[]') AS booked,
    (SELECT coalesce(jsonb_agg(to_jsonb(m) - 'job' - 'through'), '[]') FROM dependencies.marks_view m
     WHERE m.job = shown.job) AS marks"""
_ORDER = """
    array_position($1::text[], "group"), status <> 'UNKNOWN', status = 'ACTIVATED',
    CASE WHEN "group" = 'failed' THEN "end" END DESC NULLS LAST, position"""
_TONIGHT = f"""{_GROUPED}, found AS (
    SELECT * FROM grouped
    WHERE job ILIKE $2 AND ($3::text[] IS NULL OR job IN (SELECT unnest($3))) AND (monitor OR NOT $4)
), page AS (
    SELECT * FROM found WHERE $5::text IS NULL OR "group" = $5 ORDER BY {_ORDER} LIMIT $6 OFFSET $7
)
SELECT (SELECT jsonb_object_agg("group", n) FROM (SELECT "group", count(*) AS n FROM found GROUP BY 1) c) AS counts,
       (SELECT jsonb_agg(line) FROM (SELECT {_LINE} FROM page shown ORDER BY {_ORDER}) line) AS jobs,
       (SELECT count(DISTINCT (chain, id)) FROM dependencies.stopped_orders_view) AS stopped_orders"""
_JOB = f"""{_GROUPED}
SELECT {_LINE}, body::jsonb AS definition, origin
FROM grouped shown JOIN gateway.definitions ON kind = 'jobs' AND name = job WHERE job = $1"""
_OUTWARDS = """
WITH RECURSIVE outwards (job, depth) AS (
    SELECT $1::text, 0
    UNION ALL SELECT box, depth + 1 FROM dependencies.jobs_view JOIN outwards USING (job) WHERE box IS NOT NULL
)
SELECT job, body -> 'schedule' IS NOT NULL AS is_scheduled
FROM outwards JOIN dependencies.jobs_view USING (job) JOIN gateway.definitions ON kind = 'jobs' AND name = job
ORDER BY depth DESC"""
_OVERRIDE = "SELECT override FROM dependencies.overrides_view WHERE job = $1"
_RESULTS = """
SELECT run, status, start, "end" FROM dependencies.results_view
WHERE job = $1 AND run IS NOT NULL AND start IS NOT NULL AND "end" IS NOT NULL ORDER BY time DESC LIMIT $2"""
# To find one job in a revision takes a pass over all of its text, so the latest is read from those in force.
_REVISIONS = """
SELECT number, r.at, actor AS by, command ->> 'comment' AS comment,
       CASE WHEN number = max(number) OVER ()
            THEN (SELECT body FROM gateway.definitions WHERE kind = 'jobs' AND name = $1)
            ELSE content #> ARRAY['put', 'jobs', $1] END::jsonb AS definition
FROM (
    SELECT * FROM gateway.revisions
    WHERE accepted AND changes @> jsonb_build_array(jsonb_build_object('kind', 'jobs', 'name', $1::text))
    ORDER BY number DESC LIMIT $2
) r JOIN gateway.commands ON revision = number ORDER BY number DESC"""


async def read_tonight(
    pool: Pool,
    among: Collection[str] | None,
    *,
    search: str,
    group: Group | None,
    monitored: bool,
    limit: int,
    offset: int,
) -> Tonight:
    like = as_like(search.strip())
    groups, names = get_args(Group), None if among is None else list(among)
    [(counts, jobs, stopped)] = await pool.fetch(_TONIGHT, groups, f"%{like}%", names, monitored, group, limit, offset)
    deadlines = await read_most_urgent(pool, [job["job"] for job in jobs or ()])
    lines = [JobLine(**job, deadline=deadlines.get(job["job"])) for job in jobs or ()]
    return Tonight(counts=dict.fromkeys(groups, 0) | (counts or {}), jobs=lines, stopped_orders=stopped)


async def read_job_detail(pool: Pool, live: Snapshots, job: str) -> JobDetail:
    row, inwards = await pool.fetchrow(_JOB, job), await pool.fetch(_OUTWARDS, job)
    if row is None:
        raise await unknown_job(pool, job)
    verbs, rerun_box = await live.ask(partial(actions.for_job, name=job))
    return JobDetail(
        **row,
        deadline=(await read_most_urgent(pool, [job])).get(job),
        boxes=[box["job"] for box in inwards[:-1]],
        rerun_box=rerun_box,
        is_scheduled=any(each["is_scheduled"] for each in inwards),
        actions=verbs,
        overridden=sorted(await pool.fetchval(_OVERRIDE, job) or ()),
    )


async def read_job_results(pool: Pool, job: str, limit: int) -> list[JobResult]:
    return [JobResult(**row) for row in await pool.fetch(_RESULTS, job, limit)]


async def read_job_revisions(pool: Pool, job: str, limit: int) -> list[JobRevision]:
    return [JobRevision(**row) for row in await pool.fetch(_REVISIONS, job, limit)]
