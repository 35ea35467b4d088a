"""Readies a database that has gone back in time for agents, topics and clients that have not.

What holds starts back is stored as rows, so it is in place before any service decides anything. The rest is the
services' own rules.
"""

from datetime import UTC, datetime, timedelta

from nightrun import topics
from nightrun.errors import NightrunError
from nightrun.messages.base import Message
from nightrun.messages.restores import BACKUP_AT, CAUGHT_UP, ITEMS_FROM, RESTORED_AT, UNCONFIRMED_RESTORE, Restored
from nightrun.messages.services import Sync
from nightrun.runtime.postgres.database import Connection

_RUNS_A_SECOND = 1000
_RECORDS_A_SECOND = 10_000
"""More than an installation keeps up, so numbers that leap at this pace pass all that were given out since."""
_CLOCKS_MAY_DIFFER = timedelta(minutes=1)

_LAST_RECORD = """
    SELECT greatest(
        (SELECT time FROM dependencies.events ORDER BY id DESC LIMIT 1),
        (SELECT at FROM gateway.commands ORDER BY position DESC LIMIT 1),
        (SELECT min(at) FROM nightrun.migrations)
    )
"""
_UNFINISHED_ITEMS = """
    SELECT min(i.id), max(i.id) FROM dependencies.items i JOIN dependencies.runs r ON r.id = i.whole
    WHERE i.status IN ('INACTIVE', 'RUNNING', 'UNKNOWN') GROUP BY i.whole
"""


async def renew(connection: Connection, taken_at: datetime | None) -> datetime:
    """Within the caller's transaction. Returns the time of the state, which by default is that of its last record."""
    await _keep_services_out(connection)
    now: datetime = await connection.fetchval("SELECT clock_timestamp()")
    since: datetime = taken_at or await connection.fetchval(_LAST_RECORD)
    if now < since - _CLOCKS_MAY_DIFFER:
        raise NightrunError(f"The data is of {since:%F %T} UTC, but the database's clock says {now:%F %T}. Set it.")
    # An earlier restore that nobody has confirmed still has its own gap to account for.
    since = min(since, await connection.fetchval("SELECT min(backup_at) FROM dependencies.restores") or since)
    query = "UPDATE nightrun.installation SET generation = greatest(generation + 1, $1) RETURNING generation"
    generation: int = await connection.fetchval(query, int(now.timestamp()))
    await _renew_links(connection, generation)
    await _leap(connection, since, now)
    await _hold_starts_back(connection, generation, since, now)
    await connection.execute("DELETE FROM gateway.passes; DELETE FROM gateway.relayed")
    return since


async def _keep_services_out(connection: Connection) -> None:
    for (service,) in await connection.fetch("SELECT service FROM nightrun.epochs"):
        if not await connection.fetchval("SELECT pg_try_advisory_xact_lock(hashtext($1))", f"nightrun.{service}"):
            raise NightrunError(f"The service {service} is running on this database. Stop all of them first.")
    await connection.execute("UPDATE nightrun.epochs SET epoch = epoch + 1")


async def _renew_links(connection: Connection, generation: int) -> None:
    """The services went back together, so each link between them goes on where it was. Agents did not go back."""
    for service in topics.LINKED_SERVICES:
        await connection.execute(f"DELETE FROM {service}.outbox WHERE peer <> ALL($1)", topics.LINKED_SERVICES)
        await connection.execute(
            f"""
            UPDATE {service}.links SET seat = NULL, received = CASE WHEN peer = ANY($1)
                THEN jsonb_build_array($2::bigint, coalesce(received -> 1, '0')) ELSE received END
            """,
            topics.LINKED_SERVICES,
            generation,
        )


async def _leap(connection: Connection, since: datetime, now: datetime) -> None:
    """No number is given out twice: a job's token names its run, and a topic's readers drop ids they have had."""
    lost = max(now - since, timedelta(0)) + _CLOCKS_MAY_DIFFER
    await _add(connection, "dependencies", "run", int(lost.total_seconds() * _RUNS_A_SECOND))
    # By the installation's age, so that ids also grow from one restore to the next, whichever backups those use.
    age = now - await connection.fetchval("SELECT min(at) FROM nightrun.migrations") + _CLOCKS_MAY_DIFFER
    floor = int(age.total_seconds() * _RECORDS_A_SECOND)
    for service, name in (("notifier", "notification"), ("gateway", "reply"), ("gateway", "junk")):
        await _set(connection, service, name, max(floor, await _counted(connection, service, name)))
    # The notifier takes only the next id. Events that it has yet to hear leap with it, past those on the topic.
    heard = await _counted(connection, "notifier", "event")
    gap = max(floor, await _counted(connection, "dependencies", "event")) - heard
    await connection.execute("UPDATE dependencies.events SET id = id + $2 WHERE id > $1", heard, gap)
    for service in ("dependencies", "notifier"):
        await _add(connection, service, "event", gap)


async def _hold_starts_back(connection: Connection, generation: int, since: datetime, now: datetime) -> None:
    await _set(connection, "locks", UNCONFIRMED_RESTORE, generation)
    await _set(connection, "locks", BACKUP_AT, int(since.timestamp()))
    for first, last in await connection.fetch(_UNFINISHED_ITEMS):
        await _set(connection, "locks", f"{ITEMS_FROM}{first}", last)
    await _set(connection, "gateway", RESTORED_AT, int(now.timestamp() * 1000))
    # The pause reaches back to the backup, so that all times since then count as having come in it.
    await connection.execute(
        """
        INSERT INTO dependencies.pauses VALUES ('scheduler', jsonb_build_object(
            'by', 'restore',
            'at', least($1, (SELECT at FROM dependencies.pause_view)),
            'comment', 'restored from a backup; resume first shows what would start'
        )) ON CONFLICT (name) DO UPDATE SET mark = excluded.mark
        """,
        since,
    )
    await connection.execute("DELETE FROM dependencies.restores; DELETE FROM dependencies.recollections")
    await connection.execute("INSERT INTO dependencies.restores (backup_at) VALUES ($1)", since)
    await _set_timer(connection, "dependencies", datetime.fromtimestamp(0, UTC), Restored())
    # Timers fire in order, so the calendar answers this once it has told of every time that was missed.
    await _set_timer(connection, "calendar", now, Sync(id=CAUGHT_UP))


async def _counted(connection: Connection, service: str, name: str) -> int:
    return await connection.fetchval(f"SELECT value FROM {service}.counters WHERE name = $1", name) or 0


async def _set(connection: Connection, service: str, name: str, value: int) -> None:
    query = f"INSERT INTO {service}.counters VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET value = $2"
    await connection.execute(query, name, value)


async def _add(connection: Connection, service: str, name: str, more: int) -> None:
    await _set(connection, service, name, await _counted(connection, service, name) + more)


async def _set_timer(connection: Connection, service: str, at: datetime, message: Message) -> None:
    query = f"INSERT INTO {service}.timers VALUES ('restored', $1, $2) ON CONFLICT (name) DO UPDATE SET at = $1"
    await connection.execute(query, at, message.encode())
