"""Removes the output of tries that ended long ago."""

import asyncio
import time
from datetime import timedelta

import structlog

from nightrun_executor.storage.journal import Journal
from nightrun_executor.storage.spool import Spool

_EVERY = 3600.0
_AT_A_TIME = 200

log = structlog.get_logger()


async def prune_hourly(spool: Spool, journal: Journal, keep: timedelta) -> None:
    """The journal forgets those tries too. A start that came again after so long would be past its `not_after`."""
    while True:
        removed, cutoff = 0, time.time() - keep.total_seconds()
        try:
            while old := journal.finished_before(cutoff, _AT_A_TIME):
                await asyncio.to_thread(spool.remove, old)
                journal.forget(old)
                removed += len(old)
        except OSError as error:
            log.error("output_not_pruned", error=str(error))
        if removed:
            log.info("output_pruned", tries=removed)
        await asyncio.sleep(_EVERY)
