"""The part of the HTTP API that puts runs, windows and deadlines on a time axis."""

import asyncio
from collections import defaultdict
from datetime import UTC, datetime, timedelta
from typing import Annotated

from fastapi import APIRouter, Query, Request

from nightrun.model.job import Job
from nightrun.model.status import Status
from nightrun.model.values import Frozen, Text
from nightrun.runtime.postgres.database import Connection
from nightrun.windows.spans import Span
from nightrun_queries.calendars import load_calendar, windows_of
from nightrun_queries.graphs.outline import Current
from nightrun_queries.timeline import Deadline, Standing, coming_deadlines, openings, ordered

PAGE, MAX_MONITORED, MAX_RUNS, MAX_DUE = 100, 50, 60, 30

_STANDINGS = """
    SELECT job, status, monitor, "end", least(next, next_booked) AS next FROM dependencies.jobs_view
    LEFT JOIN calendar.next_starts_view USING (job) LEFT JOIN dependencies.booked_view USING (job)
"""
_DEFINITIONS = "SELECT name, body::text FROM gateway.definitions WHERE kind = 'jobs' AND name = ANY($1)"
_RUNS = """
    SELECT * FROM (
        SELECT job, run, status, start, "end", row_number() OVER (PARTITION BY job ORDER BY run DESC) AS back,
               count(*) OVER (PARTITION BY job) AS total
        FROM dependencies.runs_view WHERE job = ANY($1) AND start IS NOT NULL AND ("end" >= $2 OR "end" IS NULL)
    ) runs WHERE back <= $3 ORDER BY run
"""
_DUE = """
    SELECT due.* FROM unnest($1::text[]) AS shown (name), LATERAL (
        SELECT job, due_at, must_start, must_complete FROM dependencies.events_view
        WHERE type = 'due' AND job = name ORDER BY id DESC LIMIT $2
    ) due ORDER BY due_at
"""
_MET = """
    SELECT least(ran.start, marked.ended) AS must_start, least(ran."end", marked.ended) AS must_complete, marked.iced
    FROM unnest($1::text[], $2::timestamptz[]) WITH ORDINALITY AS asked (name, due, place),
    LATERAL (
        SELECT min(start) FILTER (WHERE start >= due) AS start, min("end") AS "end" FROM dependencies.runs_view
        WHERE job = name AND start IS NOT NULL AND ("end" >= due OR "end" IS NULL)
    ) ran,
    LATERAL (
        SELECT min(time) FILTER (WHERE status IN ('SUCCESS', 'FAILURE', 'TERMINATED')) AS ended,
               min(time) FILTER (WHERE status = 'ON_ICE') AS iced
        FROM dependencies.events_view WHERE job = name AND time >= due AND (status = 'ON_ICE' OR cause = 'set-status')
    ) marked
    ORDER BY place
"""

router = APIRouter()
Hours = Annotated[float, Query(ge=0, le=24 * 7)]


class Bar(Frozen):
    run: int
    status: Status
    start: datetime
    end: datetime | None


class Lane(Frozen):
    job: str
    boxes: list[str]
    """Those around it, from the innermost."""
    is_box: bool
    status: Status
    next_start: datetime | None
    runs: list[Bar]
    runs_left_out: int
    deadlines: list[Deadline]
    """Those of its latest due times, and of its next."""
    openings: list[Span] | None
    """Of its own window."""


class Timeline(Frozen):
    since: datetime
    now: datetime
    until: datetime
    monitored: list[Lane]
    monitored_total: int
    lanes: list[Lane]
    total: int


@router.get("/timeline")
async def timeline(
    request: Request,
    outline: Current,
    back: Hours = 6,
    ahead: Hours = 6,
    search: Text = "",
    offset: Annotated[int, Query(ge=0)] = 0,
) -> Timeline:
    """100 jobs from `offset`, and up to 50 monitored ones, each with its latest 60 runs of the last `back` hours."""
    backend, now = request.app.state.backend, datetime.now(UTC)
    since, until = now - timedelta(hours=back), now + timedelta(hours=ahead)
    async with backend.pool.acquire() as connection, connection.transaction(isolation="repeatable_read", readonly=True):
        standings = {job: Standing(*rest) for job, *rest in await connection.fetch(_STANDINGS)}
        names = await asyncio.to_thread(ordered, outline, standings, search, since)
        page, monitored = names[offset : offset + PAGE], [name for name in names if standings[name].monitor]
        shown = list({*page, *monitored[:MAX_MONITORED]})
        jobs = {name: Job.model_validate_json(body) for name, body in await connection.fetch(_DEFINITIONS, shown)}
        runs, left_out = defaultdict(list), {}
        for job, run, status, start, end, _, total in await connection.fetch(_RUNS, shown, since, MAX_RUNS):
            runs[job].append(Bar(run=run, status=status, start=start, end=end))
            left_out[job] = max(0, total - MAX_RUNS)
        deadlines = await _deadlines(connection, shown, since)
        has_windows = any(job.window for job in jobs.values())
        calendar = await load_calendar(connection, backend.zone) if has_windows else None

    def lanes() -> dict[str, Lane]:
        windows = windows_of(calendar) if calendar else None
        return {
            name: Lane(
                job=name,
                boxes=list(outline.around(name)),
                is_box=job.is_box,
                status=standings[name].status,
                next_start=standings[name].next_start,
                runs=runs[name],
                runs_left_out=left_out.get(name, 0),
                deadlines=[*deadlines[name], *coming_deadlines(job, standings[name].next_start, backend.zone)],
                openings=openings(job, windows, (since, until)) if windows else None,
            )
            for name, job in jobs.items()
        }

    found = await asyncio.to_thread(lanes)
    return Timeline(
        since=since,
        now=now,
        until=until,
        monitored=[found[name] for name in monitored[:MAX_MONITORED] if name in found],
        monitored_total=len(monitored),
        lanes=[found[name] for name in page if name in found],
        total=len(names),
    )


async def _deadlines(connection: Connection, jobs: list[str], since: datetime) -> defaultdict[str, list[Deadline]]:
    """A job's latest due time counts however old it is, as the job may still be late for it."""
    every = await connection.fetch(_DUE, jobs, MAX_DUE)
    latest = {row["job"]: row for row in every}
    rows = [row for row in every if row is latest[row["job"]] or max(filter(None, tuple(row)[1:])) >= since]
    met = await connection.fetch(_MET, [row["job"] for row in rows], [row["due_at"] for row in rows])
    found = defaultdict(list)
    for row, times in zip(rows, met, strict=True):
        for kind in ("must_start", "must_complete"):
            is_called_off = times["iced"] and not (times[kind] and times[kind] <= times["iced"])
            if row[kind] and not is_called_off:
                found[row["job"]].append(Deadline(kind=kind, due=row["due_at"], at=row[kind], met=times[kind]))
    return found
