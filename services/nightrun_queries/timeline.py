"""Chooses the timeline's rows, and finds the runs, windows and deadlines that go with them."""

import asyncio
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Set
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from nightrun import rel
from nightrun.garbage_collection import collections_put_off
from nightrun.model.deadlines import BusinessDays, deadline
from nightrun.model.job import Job
from nightrun.model.nesting import boxes_around, zone_of
from nightrun.model.status import FAILED, IN_LINE, RESULTS, RUNNING, Status
from nightrun.model.warnings import DEADLINE_KINDS
from nightrun.reports.timeline import Bar, Deadline, Lane, Timeline
from nightrun.runtime.postgres.database import Connection, Pool
from nightrun.windows.algebra import Unusable, Windows
from nightrun.windows.spans import Span
from nightrun_calendar.rules.spans import windows_of
from nightrun_queries.graphs.outline import Outline
from nightrun_queries.snapshot import load_windows
from nightrun_queries.sql import one_moment, one_of

PAGE, MAX_MONITORED, MAX_RUNS, MAX_DUE, MAX_OPENINGS = 100, 50, 60, 30, 200

_STANDINGS = """
    SELECT job, status, monitor, "end", next_start FROM dependencies.jobs_view
    LEFT JOIN dependencies.next_starts_view USING (job)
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
        SELECT job, due_at, must_start, must_complete, id, business_date, started_at, ended_at
        FROM dependencies.events_view
        WHERE type = 'due' AND job = name ORDER BY id DESC LIMIT $2
    ) due ORDER BY due_at, id
"""
# Only a deadline that is a time of day has a date. No run for an earlier one meets it, and no failure completes it.
_MET = f"""
    SELECT least(ran.start, marked.result) AS must_start, least(ran."end", marked."end") AS must_complete,
           least(marked.iced, called_off.must_start) AS must_start_off,
           least(marked.iced, called_off.must_complete) AS must_complete_off
    FROM unnest($1::text[], $2::timestamptz[], $3::date[], $4::bigint[])
        WITH ORDINALITY AS asked (name, due, day, armed_in, place),
    LATERAL (
        SELECT min(start) FILTER (WHERE start >= due) AS start,
               min("end") FILTER (WHERE day IS NULL OR status = 'SUCCESS') AS "end"
        FROM dependencies.runs_view
        WHERE job = name AND start IS NOT NULL AND ("end" >= due OR "end" IS NULL) AND (day IS NULL OR date >= day)
    ) ran,
    LATERAL (
        SELECT min(time) FILTER (WHERE status IN {one_of(RESULTS)}) AS result,
               min(time) FILTER (WHERE status IN {one_of(RESULTS)} AND (day IS NULL OR status = 'SUCCESS')) AS "end",
               min(time) FILTER (WHERE status = 'ON_ICE' AND id > armed_in) AS iced
        FROM dependencies.events_view WHERE job = name AND time >= due AND (status = 'ON_ICE' OR cause = 'set-status')
    ) marked,
    LATERAL (
        SELECT min(time) FILTER (WHERE warn ->> 'must_start' IS NOT NULL) AS must_start,
               min(time) FILTER (WHERE warn ->> 'must_complete' IS NOT NULL) AS must_complete
        FROM dependencies.events_view WHERE type = 'called_off' AND job = name AND id > armed_in
    ) called_off
    ORDER BY place
"""
_STUCK, _UNDER_WAY = {Status.OVERDUE, Status.UNKNOWN}, {*RUNNING, *IN_LINE}
_MET_BEFORE = {"must_start": "started_at", "must_complete": "ended_at"}


class Standing(NamedTuple):
    status: Status
    monitor: bool
    end: datetime | None
    next_start: datetime | None


async def read_timeline(
    pool: Pool,
    outline: Outline,
    zone: str,
    *,
    back: timedelta,
    ahead: timedelta,
    search: str,
    offset: int,
    among: Set[str] | None,
) -> Timeline:
    now = datetime.now(UTC)
    since, until = now - back, now + ahead
    async with one_moment(pool) as connection:
        rows = await connection.fetch(_STANDINGS)
        with collections_put_off():
            chosen = standings = {row[0]: Standing._make(row[1:]) for row in rows}
        if among is not None:
            chosen = {
                name: standings[name] for name in standings.keys() & set(among).union(*map(outline.around, among))
            }
        names = await asyncio.to_thread(ordered, outline, chosen, search, since)
        page, monitored = names[offset : offset + PAGE], [name for name in names if standings[name].monitor]
        shown = list({*page, *monitored[:MAX_MONITORED]})
        jobs = await _definitions(connection, outline, shown)
        runs, left_out = defaultdict(list), {}
        for job, run, status, start, end, _, total in await connection.fetch(_RUNS, shown, since, MAX_RUNS):
            runs[job].append(Bar(run=run, status=status, start=start, end=end))
            left_out[job] = max(0, total - MAX_RUNS)
        deadlines = await _deadlines(connection, shown, since)
        has_windows = any(job.window for job in jobs.values())
        calendar = await load_windows(connection, zone) if has_windows else None

    def next_due(name: str) -> datetime | None:
        """A member with no times of its own is due with its box."""
        boxes = () if jobs[name].schedule else outline.around(name)
        lineage = (each for each in (name, *boxes) if each in standings)
        return next(filter(None, (standings[each].next_start for each in lineage)), None)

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
                deadlines=_with_coming(deadlines[name], coming_deadlines(job, next_due(name), zone)),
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
    """Each has the zone and the rollover that its boxes give it."""
    rows = await connection.fetch(_DEFINITIONS, list(set(names).union(*map(outline.around, names))))
    jobs = {name: Job.model_validate_json(body) for name, body in rows}

    def with_inherited(job: Job) -> Job:
        rollover = BusinessDays.of(job, "UTC", boxes_around(job, jobs.get).values()).rollover
        return job.model_copy(update={"zone": zone_of(job, jobs.get), "rollover": rollover})

    return {name: with_inherited(jobs[name]) for name in jobs.keys() & names}


async def _deadlines(connection: Connection, jobs: list[str], since: datetime) -> defaultdict[str, list[Deadline]]:
    """A job's latest due time counts however old it is, as the job may still be late for it."""
    every = await connection.fetch(_DUE, jobs, MAX_DUE)
    latest = {row["job"]: row["due_at"] for row in every}
    rows = [
        row
        for row in every
        if row["due_at"] == latest[row["job"]] or any(row[kind] and row[kind] >= since for kind in DEADLINE_KINDS)
    ]
    asked = ([row[column] for row in rows] for column in ("job", "due_at", "business_date", "id"))
    found = defaultdict(list)
    for row, times in zip(rows, await connection.fetch(_MET, *asked), strict=True):
        for kind in DEADLINE_KINDS:
            met, off = row[_MET_BEFORE[kind]] or times[kind], times[f"{kind}_off"]
            if row[kind] and not (off and not (met and met <= off)):
                found[row["job"]].append(Deadline(kind=kind, due=row["due_at"], at=row[kind], met=met))
    return found


def ordered(outline: Outline, standings: Mapping[str, Standing], search: str, since: datetime) -> list[str]:
    """Each box is followed by its members, and goes by the most urgent of them. A box that matches brings them all."""

    def urgency(name: str) -> tuple[int, float]:
        status, _, end, next_start = standings[name]
        is_recent = end is not None and end >= since
        if status in _STUCK or (status in FAILED and is_recent):
            return 0, 0
        if status in _UNDER_WAY:
            return 1, 0
        return (2, 0) if is_recent else (3, next_start.timestamp()) if next_start else (4, 0)

    wanted, groups = search.casefold(), []
    for group in outline.groups:
        names = list(filter(standings.__contains__, group))
        if wanted:
            found = {name for name in names if wanted in name.casefold()}
            kept = found.union(*map(outline.around, found), *map(outline.within, found))
            names = [name for name in names if name in kept]
        if names:
            groups.append(names)
    groups.sort(key=lambda names: min(map(urgency, names)))
    return [name for names in groups for name in names]


def coming_deadlines(job: Job, due: datetime | None, zone: str) -> Iterator[Deadline]:
    for kind, time in job.warn.deadlines.items() if job.warn else ():
        if due and (at := deadline(job, time, due, zone)):
            yield Deadline(kind=kind, due=due, at=at)


def _with_coming(armed: list[Deadline], coming: Iterable[Deadline]) -> list[Deadline]:
    """Several due times can lead to one time of day."""
    known = {(each.kind, each.at) for each in armed}
    return [*armed, *(each for each in coming if (each.kind, each.at) not in known)]


def openings(job: Job, windows: Windows, within: Span) -> list[Span] | None:
    """None without a window of its own, or with one that is only known once a run is submitted."""
    if job.window is None or rel.is_expression(job.window):
        return None
    with suppress(Unusable):
        return windows.spans(job.window, job.zone, within)[:MAX_OPENINGS]
    return []
