"""Lays out the results of a box and its members by business date. The work follows the cells, not the history."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import UTC, date, datetime, time, timedelta
from typing import Any

from nightrun.errors import Refused, did_you_mean
from nightrun.model.deadlines import BusinessDays
from nightrun.model.job import Job
from nightrun.model.nesting import boxes_around
from nightrun.model.status import FAILURES, MARKED, Status
from nightrun.reports.grid import Grid, GridCell, GridResult, GridRow
from nightrun.runtime.postgres.database import Connection, Pool
from nightrun_queries.filters import boxes_meant
from nightrun_queries.graphs.outline import Outline
from nightrun_queries.sql import one_moment, one_of

PAGE, MAX_RUNS = 100, 9
_DAY = timedelta(days=1)
_MARGIN = timedelta(days=8)
"""How far a run may be from its date: it can be started a week ahead, and zones differ by a day."""

_JOBS = """
    SELECT job, status, body::text FROM dependencies.jobs_view JOIN gateway.definitions ON kind = 'jobs' AND name = job
    WHERE job = ANY($1)
"""
_UNFINISHED = """SELECT * FROM dependencies.dated_runs_view WHERE "end" IS NULL AND job = ANY($1) ORDER BY run"""
_LAST_DATE_BEFORE = """
    SELECT max(date) FROM unnest($1::text[]) shown (name), LATERAL (
        SELECT date FROM dependencies.dated_runs_view WHERE job = name AND date < $2 AND "end" IS NOT NULL
        ORDER BY date DESC LIMIT 1
    ) latest
"""
_ENDED = """
    SELECT runs.* FROM unnest($1::text[]) shown (name), unnest($2::date[]) days (day), LATERAL (
        SELECT * FROM dependencies.dated_runs_view WHERE job = name AND date = day AND "end" IS NOT NULL
        ORDER BY run DESC LIMIT $3
    ) runs
"""
# A status may be set by hand long after its date, so only skips have an upper bound.
# A job that is due each minute is skipped as often, so skips are thinned out.
_RUNLESS = """
    SELECT found.* FROM unnest($1::text[]) shown (name), LATERAL (
        SELECT * FROM dependencies.runless_outcomes_view WHERE job = name AND time >= $2 AND source <> 'skipped'
        UNION ALL (
            SELECT DISTINCT ON (date_trunc('hour', time), message) * FROM dependencies.runless_outcomes_view
            WHERE job = name AND time >= $2 AND time < $3 AND source = 'skipped'
            ORDER BY date_trunc('hour', time) DESC, message LIMIT 500
        )
    ) found ORDER BY id
"""
# For a job at a moment: the date of its run that was under way, and that of the failure that it had yet to mend.
# A run for an earlier date may have ended in between, so the failure is looked for among the last few.
_DATES_THEN = f"""
    SELECT name, moment, (
        SELECT date FROM (
            SELECT * FROM dependencies.dated_runs_view WHERE job = name AND "end" >= moment ORDER BY "end" LIMIT 1
        ) next WHERE submitted_at <= moment
    ) AS under_way, (
        SELECT CASE WHEN status IN {one_of(FAILURES)} THEN date END FROM (
            SELECT * FROM dependencies.dated_runs_view WHERE job = name AND "end" < moment ORDER BY "end" DESC LIMIT 20
        ) last ORDER BY date DESC NULLS LAST, run DESC LIMIT 1
    ) AS failed
    FROM unnest($1::text[], $2::timestamptz[]) asked (name, moment)
"""

Row = Any
Place = tuple[str, date]


async def read_grid(
    pool: Pool, outline: Outline, zone: str, *, box: str, until: date | None, days: int, offset: int
) -> Grid:
    box = _the_box(outline, box)
    names = list(outline.within(box))
    shown = names[offset : offset + PAGE]
    needed = list({box, *shown}.union(*map(outline.around, [box, *shown])))
    async with one_moment(pool) as connection:
        rows = await connection.fetch(_JOBS, needed)
        statuses = {job: Status(status) for job, status, _ in rows}
        jobs = {job: Job.model_validate_json(body) for job, _, body in rows}
        if box not in jobs:
            raise Refused(f"there is no box named {box}")
        clocks = {name: BusinessDays.of(job, zone, boxes_around(job, jobs.get).values()) for name, job in jobs.items()}
        unfinished = await connection.fetch(_UNFINISHED, list(jobs))
        begun = [run["date"] for run in unfinished] + [await connection.fetchval(_LAST_DATE_BEFORE, shown, date.max)]
        newest = max([clocks[box].date_at(datetime.now(UTC)), *filter(None, begun)])
        dates = [(until or newest) - _DAY * back for back in reversed(range(days))]
        before = [await connection.fetchval(_LAST_DATE_BEFORE, shown, dates[0]), *begun]
        runs = defaultdict(list)
        for run in (*await connection.fetch(_ENDED, shown, dates, MAX_RUNS + 1), *unfinished):
            runs[run["job"], run["date"]].append(run)
        runless = await _runless(connection, outline, clocks, unfinished, dates)
    under_way = {run["job"]: run["date"] for run in unfinished}

    def row(name: str) -> GridRow:
        boxes, status = list(outline.around(name)), statuses.get(name)
        awaited = next((under_way[each] for each in boxes if each in under_way), None)
        cells = []
        for day in dates:
            own = runless.get((name, day), [])
            skips = [each for outer in boxes for each in runless.get((outer, day), ()) if each.source == "skipped"]
            is_waiting = day == awaited and (status is Status.ACTIVATED or status in MARKED)
            cells.append(_cell(runs.get((name, day), []), [*skips, *own], status if is_waiting else None))
        return GridRow(job=name, depth=len(boxes) - outermost, is_box=outline.jobs[name].is_box, cells=cells)

    outermost = len(list(outline.around(box)))
    return Grid(
        box=box,
        dates=dates,
        earlier=max((day for day in before if day and day < dates[0]), default=None),
        later=min(dates[-1] + _DAY * days, newest) if dates[-1] < newest else None,
        total=len(names),
        rows=list(map(row, shown)),
    )


def _the_box(outline: Outline, text: str) -> str:
    found = boxes_meant(outline, text)
    if len(found) > 1:
        raise Refused(f"{len(found)} boxes match {text}: choose one")
    if not found:
        hint = did_you_mean(text, [name for name, entry in outline.jobs.items() if entry.is_box])
        raise Refused(f"there is no box named {text}{hint}")
    return found[0]


async def _runless(
    connection: Connection,
    outline: Outline,
    clocks: Mapping[str, BusinessDays],
    unfinished: Sequence[Row],
    dates: list[date],
) -> dict[Place, list[GridResult]]:
    """Such an event seldom has a date. It takes that of the box's run around it, or of the failure that it mends."""
    since, before = (datetime.combine(day, time(), UTC) for day in (dates[0] - _MARGIN, dates[-1] + _MARGIN))
    events = await connection.fetch(_RUNLESS, list(clocks), since, before)
    asked = list({(name, event["time"]) for event in events for name in (event["job"], *outline.around(event["job"]))})
    rows = await connection.fetch(_DATES_THEN, [name for name, _ in asked], [moment for _, moment in asked])
    then = {(row["name"], row["moment"]): row for row in rows}
    still_open = {run["job"]: run for run in unfinished}

    def under_way(box: str, moment: datetime) -> date | None:
        run = still_open.get(box)
        day: date | None = run["date"] if run and run["submitted_at"] <= moment else then[box, moment]["under_way"]
        return day

    found = defaultdict(list)
    for event in events:
        job, moment, is_skip = event["job"], event["time"], event["source"] == "skipped"
        boxes = list(outline.around(job))
        mended = () if is_skip else (then[name, moment]["failed"] for name in (*boxes, job))
        candidates = (event["date"], *(under_way(box, moment) for box in boxes), *mended)
        day = next(filter(None, candidates), None) or clocks[job].date_at(moment)
        status = None if is_skip else event["status"]
        found[job, day].append(GridResult(source=event["source"], status=status, at=moment, message=event["message"]))
    return found


def _cell(runs: list[Row], runless: list[GridResult], waiting: Status | None) -> GridCell | None:
    """The last word on the date counts. A skipped start has it only if there is no other."""
    counted = sorted(runs, key=lambda run: (run["end"] is None, run["run"]))[-MAX_RUNS:]
    last = counted[-1] if counted else None
    given = [each for each in runless if each.source != "skipped"]
    if last:
        given = [each for each in given if last["end"] and each.at and each.at >= last["end"]]
    if waiting is Status.ACTIVATED or (waiting and not (last or given)):
        latest = GridResult(source="now", status=waiting)
    elif given or (runless and not last):
        latest = (given or runless)[-1]
    elif last:
        latest = GridResult(
            source="bypassed" if last["is_bypassed"] else "run",
            **{key: last[key] for key in ("status", "run", "tries", "message")},
            at=last["start"],
        )
    else:
        return None
    return GridCell(
        latest=latest,
        run=last["run"] if last else None,
        runs=len(counted),
        has_more_runs=len(runs) > len(counted),
        earlier_failures=sum(run["status"] in FAILURES for run in counted if run["run"] != latest.run),
    )
