"""Reports on a pause, and sums up a shift."""

from datetime import UTC, datetime, timedelta
from functools import partial

from nightrun.errors import NightrunError
from nightrun.messages.events import Notification
from nightrun.model.status import Status
from nightrun.reports.shift import (
    BusyRun,
    DroppedStarts,
    MarkReport,
    OpenBox,
    PauseReport,
    PendingOverride,
    ShiftReport,
    Signed,
    StoppedOrder,
)
from nightrun.runtime.postgres.database import Connection, Pool
from nightrun_queries import actions as allowed
from nightrun_queries.failures import FAILURES_SINCE, with_actions
from nightrun_queries.jobs import read_overrides
from nightrun_queries.live_snapshot import Snapshots
from nightrun_queries.notifications import UNACKNOWLEDGED
from nightrun_queries.snapshot import Snapshot
from nightrun_queries.sql import one_moment
from nightrun_queries.visibility.sight import Sight
from nightrun_queries.why import first_reasons

MAX_ROWS = 1000
MAX_REASONS = 50
_SHIFT = timedelta(hours=12)

# A day that a calendar excludes was never due, and an outage's event only sums up those before it.
_DROPPED = """
    SELECT job, latest.cause, count, first, time AS last, message, total FROM (
        SELECT count(*), min(time) AS first, max(id) AS id, count(*) OVER () AS total FROM dependencies.events_view
        WHERE time >= $2 AND type IN ('skipped', 'overdue') AND cause NOT IN ('calendar', 'outage')
        GROUP BY job, cause ORDER BY max(id) DESC LIMIT $1
    ) groups JOIN dependencies.events_view latest USING (id) ORDER BY id DESC
"""
_OPEN_BOXES = """
    SELECT job, run, date, start, count(*) OVER () AS total FROM dependencies.unfinished_view
    WHERE stage = 'open' ORDER BY run DESC LIMIT $1
"""
_ORDERS = "SELECT *, count(*) OVER () AS total FROM dependencies.stopped_orders_view ORDER BY at DESC, id DESC LIMIT $1"
_ALARMS = f"""
    SELECT *, count(*) OVER () AS total FROM notifier.notifications_view
    WHERE type IN ('ERROR', 'WARNING') AND {UNACKNOWLEDGED} ORDER BY id DESC LIMIT $1
"""
_BUSY = """
    SELECT job, run, status, agent, start FROM dependencies.unfinished_view
    WHERE stage IN ('granted', 'waiting') ORDER BY run
"""


async def read_pause(pool: Pool) -> PauseReport:
    paused = await read_paused(pool)
    busy = [BusyRun(**row) for row in await pool.fetch(_BUSY)] if paused else []
    return PauseReport(
        paused=paused,
        running=tuple(run for run in busy if run.status is not Status.WAITING),
        waiting=tuple(run for run in busy if run.status is Status.WAITING),
    )


async def read_shift(
    pool: Pool, live: Snapshots, sight: Sight, since: datetime | None, *, actions: bool
) -> ShiftReport:
    now = datetime.now(UTC)
    since = since or now - _SHIFT
    if not datetime(1970, 1, 1, tzinfo=UTC) <= since <= now:
        raise NightrunError("a report begins in the past, and not before 1970")
    rows, left_out = {}, {}
    async with one_moment(pool) as connection:
        for name, query, values in (
            ("failures", FAILURES_SINCE, [since]),
            ("dropped", _DROPPED, [since]),
            ("open_boxes", _OPEN_BOXES, []),
            ("orders", _ORDERS, []),
            ("alarms", _ALARMS, []),
        ):
            found = await connection.fetch(query, None if sight.is_limited else MAX_ROWS, *values)
            total = found[0]["total"] if found else 0
            if sight.is_limited:
                own = [row for row in found if sight.hears_of(row.get("job") or "", row.get("chain"), row.get("agent"))]
                found, total = own[:MAX_ROWS], len(own)
            rows[name] = [{key: value for key, value in row.items() if key != "total"} for row in reversed(found)]
            if total > len(found):
                left_out[name] = total - len(found)
        failures = await with_actions(connection, rows["failures"])
        marks = await connection.fetch("SELECT * FROM dependencies.marks_view ORDER BY at, job, kind")
        paused = await read_paused(connection)
        boxes = [OpenBox(**row, reasons=()) for row in rows["open_boxes"]]
    overrides = sorted((await read_overrides(pool)).items())
    orders = [StoppedOrder(**row) for row in rows["orders"]]
    return ShiftReport(
        since=since.astimezone(UTC),
        until=now,
        paused=paused,
        failures=failures,
        dropped=tuple(DroppedStarts(**row) for row in rows["dropped"]),
        open_boxes=await live.ask(partial(_explained, boxes=boxes)) if boxes else (),
        orders=tuple(await allowed.with_actions(live, orders) if actions else orders),
        alarms=tuple(Notification(**row) for row in rows["alarms"]),
        marks=tuple(MarkReport(**row) for row in marks),
        overrides=tuple(PendingOverride(job=job, keys=tuple(sorted(keys))) for job, keys in overrides),
        left_out=left_out,
    )


async def read_paused(source: Pool | Connection) -> Signed | None:
    row = await source.fetchrow("SELECT * FROM dependencies.pause_view")
    return Signed(**row) if row else None


def _explained(snapshot: Snapshot, boxes: list[OpenBox]) -> tuple[OpenBox, ...]:
    def with_reasons(box: OpenBox) -> OpenBox:
        return box.model_copy(update={"reasons": first_reasons(snapshot, box.job, MAX_REASONS)})

    # The snapshot is a moment younger than the list.
    return tuple(with_reasons(box) for box in boxes if box.job in snapshot.night.jobs)
