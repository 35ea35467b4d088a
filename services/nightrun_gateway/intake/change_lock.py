"""Lets one change of definitions be worked out and decided at a time, among all gateways."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from nightrun.runtime.postgres.database import Connection, Pool

# PostgreSQL ends the session of a gateway that froze with the lock.
_TAKE = "SET idle_session_timeout = '30s'; SELECT pg_advisory_lock(hashtext('nightrun.changes'))"
_BEAT = 3.0
_UNDECIDED = "SELECT accepted IS NULL FROM gateway.revisions ORDER BY number DESC LIMIT 1"
_LOOKS_AT_AN_UNDECIDED = 100
_LOOK_EVERY = 0.1


class ChangeLock:
    def __init__(self, pool: Pool) -> None:
        self._pool = pool
        self._own = asyncio.Lock()
        """So that those who wait here hold one connection between them."""

    @asynccontextmanager
    async def take(self) -> AsyncIterator[None]:
        # The pool frees a connection's locks and settings as it takes it back.
        async with self._own, self._pool.acquire() as connection:
            await connection.execute(_TAKE)
            # The last holder may have died with its change under way. If that lasts, the rules refuse the next.
            for _ in range(_LOOKS_AT_AN_UNDECIDED):
                if not await connection.fetchval(_UNDECIDED):
                    break
                await asyncio.sleep(_LOOK_EVERY)
            beating = asyncio.create_task(_beat(connection))
            try:
                yield
            finally:
                beating.cancel()
                await asyncio.wait([beating])


async def _beat(connection: Connection) -> None:
    # A lock that is lost is no reason to stop: the rules themselves decide one change at a time.
    with suppress(Exception):
        while True:
            await asyncio.sleep(_BEAT)
            await connection.execute("SELECT")
