"""Chooses the timeline's rows, and finds the runs, windows and deadlines that go with them."""

import asyncio
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from nightrun import rel
from nightrun.model.deadlines import deadline
from nightrun.model.job import Job
from nightrun.model.nesting import zone_of
from nightrun.model.status import FAILED, IN_LINE, RESULTS, RUNNING, Status
from nightrun.reports.timeline import Bar, Deadline, Lane, Timeline
from nightrun.runtime.postgres.database import Connection, Pool
from nightrun.windows.algebra import Unusable, Windows
from nightrun.windows.spans import Span
from nightrun_calendar.rules.spans import windows_of
from nightrun_queries.graphs.outline import Outline
from nightrun_queries.snapshot import load_calendar
from nightrun_queries.sql import one_moment, one_of

PAGE, MAX_MONITORED, MAX_RUNS, MAX_DUE, MAX_OPENINGS = 100, 50, 60, 30, 200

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
_MET = f"""
    SELECT least(ran.start, marked.ended) AS must_start, least(ran."end", marked.ended) AS must_complete, marked.iced
    FROM unnest($1::text[], $2::timestamptz[]) WITH ORDINALITY AS asked (name, due, place),
    LATERAL (
        SELECT min(start) FILTER (WHERE start >= due) AS start, min("end") AS "end" FROM dependencies.runs_view
        WHERE job = name AND start IS NOT NULL AND ("end" >= due OR "end" IS NULL)
    ) ran,
    LATERAL (
        SELECT min(time) FILTER (WHERE status IN {one_of(RESULTS)}) AS ended,
               min(time) FILTER (WHERE status = 'ON_ICE') AS iced
        FROM dependencies.events_view WHERE job = name AND time >= due AND (status = 'ON_ICE' OR cause = 'set-status')
    ) marked
    ORDER BY place
"""


class Standing(NamedTuple):
    status: Status
    monitor: bool
    end: datetime | None
    next_start: datetime | None


async def read_timeline(
    pool: Pool, outline: Outline, zone: str, *, back: timedelta, ahead: timedelta, search: str, offset: int
) -> Timeline:
    now = datetime.now(UTC)
    since, until = now - back, now + ahead
    async with one_moment(pool) as connection:
        standings = {job: Standing(*rest) for job, *rest in await connection.fetch(_STANDINGS)}
        names = await asyncio.to_thread(ordered, outline, standings, search, since)
        page, monitored = names[offset : offset + PAGE], [name for name in names if standings[name].monitor]
        shown = list({*page, *monitored[:MAX_MONITORED]})
        jobs = await _definitions(connection, outline, shown)
        runs, left_out = defaultdict(list), {}
        for job, run, status, start, end, _, total in await connection.fetch(_RUNS, shown, since, MAX_RUNS):
            runs[job].append(Bar(run=run, status=status, start=start, end=end))
            left_out[job] = max(0, total - MAX_RUNS)
        deadlines = await _deadlines(connection, shown, since)
        has_windows = any(job.window for job in jobs.values())
        calendar = await load_calendar(connection, zone) if has_windows else None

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
                deadlines=[*deadlines[name], *coming_deadlines(job, standings[name].next_start, zone)],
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


async def _definitions(connection: Connection, outline: Outline, names: list[str]) -> dict[str, Job]:
    """Each has the zone that its boxes give it."""
    rows = await connection.fetch(_DEFINITIONS, list(set(names).union(*map(outline.around, names))))
    jobs = {name: Job.model_validate_json(body) for name, body in rows}
    return {name: jobs[name].model_copy(update={"zone": zone_of(jobs[name], jobs.get)}) for name in jobs.keys() & names}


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


def ordered(outline: Outline, standings: Mapping[str, Standing], search: str, since: datetime) -> list[str]:
    """Each box is followed by its members, and goes by the most urgent of them. A box that matches brings them all."""

    def urgency(name: str) -> tuple[int, float]:
        status, _, end, next_start = standings[name]
        is_recent = end is not None and end >= since
        if status in (Status.OVERDUE, Status.UNKNOWN) or (status in FAILED and is_recent):
            return 0, 0
        if status in RUNNING or status in IN_LINE:
            return 1, 0
        return (2, 0) if is_recent else (3, next_start.timestamp()) if next_start else (4, 0)

    wanted, groups = search.casefold(), []
    for top in outline.members.get(None, ()):
        names = [name for name in outline.within(top) if name in standings]
        if wanted:
            found = {name for name in names if wanted in name.casefold()}
            kept = found.union(*map(outline.around, found), *map(outline.within, found))
            names = [name for name in names if name in kept]
        if names:
            groups.append(names)
    groups.sort(key=lambda names: min(map(urgency, names)))
    return [name for names in groups for name in names]


def coming_deadlines(job: Job, due: datetime | None, zone: str) -> Iterator[Deadline]:
    if job.warn and due:
        if at := deadline(job, job.warn.must_start, due, zone):
            yield Deadline(kind="must_start", due=due, at=at)
        if at := deadline(job, job.warn.must_complete, due, zone):
            yield Deadline(kind="must_complete", due=due, at=at)


def openings(job: Job, windows: Windows, within: Span) -> list[Span] | None:
    """None without a window of its own, or with one that is only known once a run is submitted."""
    if job.window is None or rel.is_expression(job.window):
        return None
    with suppress(Unusable):
        return windows.spans(job.window, job.zone, within)[:MAX_OPENINGS]
    return []
