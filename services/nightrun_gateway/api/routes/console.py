"""The part of the HTTP API behind the console's overview and its page for a job."""

import re
from typing import Annotated, Any, Literal, get_args

from fastapi import APIRouter, Query
from pydantic import AwareDatetime

from nightrun.messages.commands import JobReference
from nightrun.model.estate import Origin
from nightrun.model.status import Status
from nightrun.model.values import Frozen
from nightrun.reports.jobs import JobReport
from nightrun_gateway.api.backend import Uses
from nightrun_queries import actions

Group = Literal["failed", "late", "waiting", "running", "held", "other"]
Words = Annotated[str, Query(max_length=1000, pattern=r"^[^\x00]*$")]


class JobMark(Frozen):
    kind: str
    by: str
    at: AwareDatetime
    comment: str | None


class JobLine(JobReport):
    group: Group
    message: str | None
    late: str | None
    """The warning that it is late, if that still stands."""
    marks: list[JobMark]


class Tonight(Frozen):
    counts: dict[Group, int]
    """Of the jobs that pass all filters but `group`."""
    jobs: list[JobLine]


class JobDetail(JobLine):
    definition: dict[str, Any]
    origin: Origin
    boxes: list[str]
    """Those around it, outermost first."""
    rerun_box: str | None
    """The outermost of those that has a run to reopen."""
    is_scheduled: bool
    """It or a box around it."""
    actions: list[str]
    """The verbs that it allows now."""


class JobResult(Frozen):
    run: int
    status: Status
    start: AwareDatetime
    end: AwareDatetime


class JobRevision(Frozen):
    number: int
    at: AwareDatetime
    by: str
    comment: str | None
    definition: dict[str, Any] | None
    """Null where the revision removed the job."""


router = APIRouter()

# A deadline's warning names no run, so it stands until the job's next result, or for a day if the job is idle.
_GROUPED = """
WITH warned AS (
    SELECT DISTINCT ON (job) job, time, reason, run, message FROM notifier.lateness_view ORDER BY job, time DESC
), late AS MATERIALIZED (
    SELECT job, w.message AS late FROM warned w JOIN dependencies.jobs_view j USING (job)
    WHERE CASE WHEN reason = 'longer_than' THEN w.run = j.run AND j."end" IS NULL
        ELSE status <> 'ON_ICE' AND (status NOT IN ('INACTIVE', 'SUCCESS') OR w.time > now() - interval '1 day')
            AND (j."end" IS NULL OR j."end" < w.time)
            AND NOT EXISTS (SELECT FROM dependencies.results_view r WHERE r.job = w.job AND r.time >= w.time) END
), grouped AS (
    SELECT *, CASE
        WHEN status IN ('FAILURE', 'TERMINATED') THEN 'failed'
        WHEN status = 'OVERDUE' OR late IS NOT NULL THEN 'late'
        WHEN status IN ('STARTING', 'RUNNING') THEN 'running'
        WHEN status IN ('ON_HOLD', 'ON_ICE', 'ON_NOEXEC') THEN 'held'
        WHEN status IN ('INACTIVE', 'SUCCESS', 'CANCELED') THEN 'other'
        ELSE 'waiting' END AS "group"
    FROM dependencies.jobs_view LEFT JOIN late USING (job)
)"""
_LINE = """
    job, status, box, run, try, start, "end", exit_code, type, noexec, monitor, date, "group", message, late,
    least((SELECT next FROM calendar.next_starts_view n WHERE n.job = shown.job),
          (SELECT next_booked FROM dependencies.booked_view b WHERE b.job = shown.job)) AS next_start,
    coalesce((SELECT booked FROM dependencies.booked_view b WHERE b.job = shown.job), '[]') AS booked,
    (SELECT coalesce(jsonb_agg(to_jsonb(m) - 'job' - 'through'), '[]') FROM dependencies.marks_view m
     WHERE m.job = shown.job) AS marks"""
_ORDER = """
    array_position($1::text[], "group"), status <> 'UNKNOWN', status = 'ACTIVATED',
    CASE WHEN "group" = 'failed' THEN "end" END DESC NULLS LAST, position"""
_TONIGHT = f"""{_GROUPED}, found AS (
    SELECT * FROM grouped WHERE job ILIKE $2 AND ($3 = '' OR box = $3) AND (monitor OR NOT $4)
), page AS (
    SELECT * FROM found WHERE $5::text IS NULL OR "group" = $5 ORDER BY {_ORDER} LIMIT $6 OFFSET $7
)
SELECT (SELECT jsonb_object_agg("group", n) FROM (SELECT "group", count(*) AS n FROM found GROUP BY 1) c) AS counts,
       (SELECT jsonb_agg(line) FROM (SELECT {_LINE} FROM page shown ORDER BY {_ORDER}) line) AS jobs"""
_JOB = f"""{_GROUPED}
SELECT {_LINE}, body::jsonb AS definition, origin
FROM grouped shown JOIN gateway.definitions ON kind = 'jobs' AND name = job WHERE job = $1"""
_OUTWARDS = """
WITH RECURSIVE outwards (job, depth) AS (
    SELECT $1::text, 0
    UNION ALL SELECT box, depth + 1 FROM dependencies.jobs_view JOIN outwards USING (job) WHERE box IS NOT NULL
)
SELECT job, start, body -> 'schedule' IS NOT NULL AS is_scheduled
FROM outwards JOIN dependencies.jobs_view USING (job) JOIN gateway.definitions ON kind = 'jobs' AND name = job
ORDER BY depth DESC"""
_RESULTS = """
SELECT run, status, start, "end" FROM dependencies.results_view
WHERE job = $1 AND run IS NOT NULL AND start IS NOT NULL AND "end" IS NOT NULL ORDER BY time DESC LIMIT $2"""
_REVISIONS = """
SELECT number, r.at, actor AS by, command ->> 'comment' AS comment,
       (content -> 'put' -> 'jobs' -> $1)::jsonb AS definition
FROM (
    SELECT * FROM gateway.revisions
    WHERE accepted AND changes @> jsonb_build_array(jsonb_build_object('kind', 'jobs', 'name', $1::text))
    ORDER BY number DESC LIMIT $2
) r JOIN gateway.commands ON revision = number ORDER BY number DESC"""

Limit = Annotated[int, Query(ge=1, le=500)]


@router.get("/tonight")
async def tonight(
    backend: Uses,
    search: Words = "",
    group: Group | None = None,
    box: Words = "",
    monitored: bool = False,
    limit: Limit = 100,
    offset: Annotated[int, Query(ge=0, lt=2**31)] = 0,
) -> Tonight:
    """Jobs, the most urgent first. `search` is a part of the name, in any case, and may hold `*` and `?`."""
    like = re.sub(r"[\\%_]", r"\\\g<0>", search.strip()).replace("*", "%").replace("?", "_")
    groups = get_args(Group)
    [(counts, jobs)] = await backend.pool.fetch(_TONIGHT, groups, f"%{like}%", box, monitored, group, limit, offset)
    return Tonight(counts=dict.fromkeys(groups, 0) | (counts or {}), jobs=jobs or [])


@router.get("/job")
async def job_detail(backend: Uses, job: JobReference) -> JobDetail:
    row, inwards = await backend.pool.fetchrow(_JOB, job), await backend.pool.fetch(_OUTWARDS, job)
    if row is None:
        raise await backend.reports.unknown_job(job)
    boxes = inwards[:-1]
    return JobDetail(
        **row,
        boxes=[box["job"] for box in boxes],
        rerun_box=next((box["job"] for box in boxes if box["start"]), None),
        is_scheduled=any(each["is_scheduled"] for each in inwards),
        actions=await actions.for_job(backend.snapshot, job),
    )


@router.get("/job/results")
async def job_results(backend: Uses, job: JobReference, limit: Limit = 40) -> list[JobResult]:
    """The latest runs of a job or box that started and ended, newest first."""
    return [JobResult(**row) for row in await backend.pool.fetch(_RESULTS, job, limit)]


@router.get("/job/revisions")
async def job_revisions(backend: Uses, job: JobReference, limit: Limit = 10) -> list[JobRevision]:
    """Newest first."""
    return [JobRevision(**row) for row in await backend.pool.fetch(_REVISIONS, job, limit)]
