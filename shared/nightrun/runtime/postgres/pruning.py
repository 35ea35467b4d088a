"""Removes old history. What counts as history is each schema's `prune` function."""

import asyncio
from datetime import timedelta

import asyncpg
import structlog

from nightrun.messages.restores import UNCONFIRMED_RESTORE
from nightrun.runtime.postgres import database
from nightrun.settings import ServiceSettings

_FIRST_AFTER = 60.0
_EVERY = 3600.0
_AT_A_TIME = 1000
_REST = 0.1
"""Seconds between batches, which leave the disk to the commits that start jobs."""
_COUNTED = "SELECT value FROM nightrun.counters_view WHERE service = 'locks' AND name = $1"
# The notifier takes events only in order, so one that it has yet to hear must stay, however long it is down.
_CUTOFF = """least(now() - $1::interval, (
    SELECT time FROM dependencies.events_view
    WHERE id > coalesce((SELECT value FROM notifier.counters WHERE name = 'event'), 0) ORDER BY id LIMIT 1
))"""

log = structlog.get_logger()


async def prune_hourly(settings: ServiceSettings, service: str) -> None:
    await asyncio.sleep(_FIRST_AFTER)
    while True:
        try:
            async with database.connect(settings) as connection:
                if removed := await prune(connection, service, settings.keep_history):
                    log.info("history_pruned", rows=removed)
        except (*database.UNAVAILABLE, asyncpg.PostgresError) as error:
            log.error("history_not_pruned", error=str(error))
        await asyncio.sleep(_EVERY)


async def prune(connection: database.Connection, service: str, keep: timedelta) -> int:
    """Nothing while a restore is unconfirmed: an old backup may have been restored just to read its history."""
    if await connection.fetchval(_COUNTED, UNCONFIRMED_RESTORE):
        return 0
    total = 0
    while removed := await connection.fetchval(f"SELECT {service}.prune({_CUTOFF}, $2)", keep, _AT_A_TIME):
        total += removed
        await asyncio.sleep(_REST)
    return total
