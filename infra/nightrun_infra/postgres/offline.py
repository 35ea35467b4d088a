"""Reaches an installation's database for a command that does not go through the services."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from nightrun.runtime.postgres.database import Connection
from nightrun_infra.home.folder import Home
from nightrun_infra.postgres.server import Postgres
from nightrun_infra.servers import connected
from nightrun_infra.supervisor.state import Entry, State
from nightrun_infra.supervisor.watchdog import Watchdog

# A server's own limits are meant for other work than copying a whole database.
_UNHURRIED = """
    SET statement_timeout = 0; SET idle_in_transaction_session_timeout = 0;
    SET DateStyle = ISO; SET IntervalStyle = postgres; SET TimeZone = UTC
"""


@asynccontextmanager
async def unhurried(url: str) -> AsyncIterator[Connection]:
    async with connected(url) as connection:
        await connection.execute(_UNHURRIED)
        yield connection


@asynccontextmanager
async def private_postgres(home: Home) -> AsyncIterator[None]:
    """Runs the server of a home that is down. Hold the home's lock."""

    def note(entry: Entry) -> None:
        # Should this command be killed, the next `up` or `down` finds the server and stops it.
        State(programs={Postgres.name: entry}).write(home)

    watchdog = Watchdog(Postgres(home), home.log_file(Postgres.name), note)
    keeping, ready = asyncio.create_task(watchdog.keep([])), asyncio.create_task(watchdog.ready.wait())
    try:
        await asyncio.wait([keeping, ready], return_when=asyncio.FIRST_COMPLETED)
        if keeping.done():
            keeping.result()
        yield
    finally:
        keeping.cancel()
        ready.cancel()
        await asyncio.gather(keeping, ready, return_exceptions=True)
        await watchdog.stop()
        home.state_file.unlink(missing_ok=True)
