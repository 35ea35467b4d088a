"""Lets one instance of a service decide at a time, and a standby replace one that is dead or frozen.

The deciding instance's session holds an advisory lock. A frozen process, or a host that has vanished, would hold it
for ever, so each instance also keeps a heartbeat: a second session, which PostgreSQL ends once it falls idle. A standby
ends the session of a holder that has no heartbeat. The heartbeat stops with the deciding connection, which ends itself
if it falls silent. Safety rests on none of this, but on the epoch that each commit checks.
"""

import asyncio
import threading
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from itertools import count

import structlog

from nightrun.runtime import health
from nightrun.runtime.postgres import database
from nightrun.runtime.postgres.pruning import prune_hourly
from nightrun.runtime.postgres.store import Store
from nightrun.runtime.postgres.url import DatabaseUrl
from nightrun.runtime.postgres.watched_connection import WatchedConnection
from nightrun.runtime.process import announce_standing_by
from nightrun.settings import ServiceSettings

FROZEN_AFTER = 8
"""Seconds without a heartbeat."""
_BEAT = 2.0
_LOOK_EVERY = 0.25
_LOOKS_BEFORE_STANDING_BY = 8
"""The session of an instance that was just killed takes a moment to go."""

# A lock on one number shows in pg_locks as its two halves, and a lock on two numbers as those.
_EVICT = """
WITH held AS (
    SELECT * FROM pg_locks WHERE locktype = 'advisory' AND granted
    AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
)
SELECT pg_terminate_backend(pid) FROM held holder
WHERE objsubid = 1 AND (classid::bigint << 32 | objid::bigint) = hashtext($1)
AND NOT EXISTS (SELECT FROM held WHERE objsubid = 2 AND classid = hashtext($2)::oid AND objid = holder.pid::oid)
"""
_HEARTBEAT = "nightrun.pulse"
BEATING = f"""
SELECT objid FROM pg_locks WHERE locktype = 'advisory' AND objsubid = 2 AND classid = hashtext('{_HEARTBEAT}')::oid
"""
"""The process ids of the sessions that have a heartbeat."""
Meanwhile = Callable[[database.Connection], Awaitable[None]]
"""What a standby does between its looks at the lock."""

log = structlog.get_logger()


@asynccontextmanager
async def deciding(settings: ServiceSettings, service: str, meanwhile: Meanwhile | None = None) -> AsyncIterator[Store]:
    """Stands by for as long as another instance of the service decides."""
    async with database.connect(settings) as connection, _heartbeat(settings, connection):
        health.rest_on(lambda: connection.answers)
        await _wait_for_turn(connection, f"nightrun.{service}", meanwhile)
        store = await Store.take_over(connection, service)
        log.info("took_over")
        pruning = asyncio.create_task(prune_hourly(settings, service))
        try:
            yield store
        finally:
            pruning.cancel()


async def _wait_for_turn(connection: database.Connection, lock: str, meanwhile: Meanwhile | None) -> None:
    for looks in count():
        if await connection.fetchval("SELECT pg_try_advisory_lock(hashtext($1))", lock):
            break
        if await connection.fetchval(_EVICT, lock, _HEARTBEAT):
            log.warning("frozen_instance_evicted")
        if looks == _LOOKS_BEFORE_STANDING_BY:
            await connection.execute("SELECT set_config('application_name', $1, false)", f"{lock} standby")
            announce_standing_by()
        elif looks > _LOOKS_BEFORE_STANDING_BY and meanwhile:
            await meanwhile(connection)
        await asyncio.sleep(_LOOK_EVERY)
    await connection.execute("SELECT set_config('application_name', $1, false)", lock)
    # While this instance stood by, a newer Nightrun may have changed the schema.
    await database.migrate(connection)


@asynccontextmanager
async def _heartbeat(settings: ServiceSettings, connection: WatchedConnection) -> AsyncIterator[None]:
    """It has a thread of its own, so that an instance that is busy with a large change is not taken for frozen."""
    loop, beating, ended = asyncio.get_running_loop(), asyncio.Event(), threading.Event()

    def take_note(is_there: bool) -> None:
        if not is_there:
            # Across a broken network, a session that the server has ended would leave its query waiting for ever.
            connection.terminate()
        beating.set()

    def found(is_there: bool) -> None:
        loop.call_soon_threadsafe(take_note, is_there)

    def stop(_connection: object) -> None:
        ended.set()
        beating.set()

    connection.add_termination_listener(stop)
    beats = _beat(database.url_of(settings), connection.session[0], found, ended)
    threading.Thread(target=asyncio.run, args=(beats,), name="heartbeat", daemon=True).start()
    try:
        await beating.wait()
        yield
    finally:
        ended.set()


async def _beat(url: DatabaseUrl, session: int, found: Callable[[bool], None], ended: threading.Event) -> None:
    """Each time that it connects, it tells whether the session that it stands for is still there."""
    options = {"idle_session_timeout": f"{FROZEN_AFTER}s", "application_name": _HEARTBEAT}
    while not ended.is_set():
        try:
            heartbeat, _ = await url.connect(server_settings=options, command_timeout=FROZEN_AFTER)
            try:
                await heartbeat.execute("SELECT pg_advisory_lock_shared(hashtext($1), $2)", _HEARTBEAT, session)
                found(await heartbeat.fetchval("SELECT EXISTS (SELECT FROM pg_stat_activity WHERE pid = $1)", session))
                while not ended.wait(_BEAT):
                    await heartbeat.execute("SELECT")
            finally:
                heartbeat.terminate()
        except Exception as error:
            log.warning("heartbeat_interrupted", error=repr(error))
            ended.wait(0.5)
