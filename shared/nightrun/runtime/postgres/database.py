"""Connections to PostgreSQL, and its numbered migrations."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.resources import files
from importlib.resources.abc import Traversable
from typing import TYPE_CHECKING, Any

import asyncpg
import structlog
from pydantic_core import from_json, to_json

from nightrun.errors import NewerSchema
from nightrun.runtime.postgres import url as database_url
from nightrun.runtime.postgres.url import NO_SERVER, DatabaseUrl
from nightrun.runtime.postgres.watched_connection import WatchedConnection
from nightrun.settings import ServiceSettings

if TYPE_CHECKING:
    from asyncpg.pool import PoolConnectionProxy

    Connection = asyncpg.Connection[asyncpg.Record] | PoolConnectionProxy[asyncpg.Record]
    Pool = asyncpg.Pool[asyncpg.Record]
else:
    Connection, Pool = asyncpg.Connection, asyncpg.Pool

UNAVAILABLE = (*NO_SERVER, asyncpg.InterfaceError)
WAIT_FOR_MIGRATIONS = "SELECT pg_advisory_xact_lock(hashtext('nightrun.migrations'))"
# A report's parameters choose between one job and all, and a plan for all would read every row to find the one.
_READ_ONLY = "SET default_transaction_read_only = on; SET plan_cache_mode = force_custom_plan"

log = structlog.get_logger()


async def open_connection(url: DatabaseUrl) -> WatchedConnection:
    return await WatchedConnection.open(url, server_settings={"jit": "off"})


def url_of(settings: ServiceSettings) -> DatabaseUrl:
    return database_url.parse(settings.database_url.get_secret_value())


@asynccontextmanager
async def connect(settings: ServiceSettings) -> AsyncIterator[WatchedConnection]:
    """Waits for a server that is starting or yet to be promoted, and brings the schema up to date."""
    url = url_of(settings)
    while True:
        try:
            connection = await open_connection(url)
            break
        except NO_SERVER as error:
            log.warning("database_unavailable", error=str(error) or "timed out")
            await asyncio.sleep(0.5)
    try:
        await migrate(connection)
        yield connection
    finally:
        connection.terminate()


@asynccontextmanager
async def readers(settings: ServiceSettings, most: int) -> AsyncIterator[Pool]:
    url = url_of(settings)

    async def prepare(connection: Any) -> None:
        # Not as it connects: `target_session_attrs=read-write` would then find no server.
        await connection.execute(_READ_ONLY)
        await connection.set_type_codec(
            "jsonb", schema="pg_catalog", encoder=lambda value: to_json(value).decode(), decoder=from_json
        )

    async def reset(connection: Any) -> None:
        await connection.execute(f"{connection.get_reset_query()} {_READ_ONLY}")

    pool = await asyncpg.create_pool(
        min_size=0, max_size=most, connect=lambda *_, **__: open_connection(url), init=prepare, reset=reset
    )
    try:
        yield pool
    finally:
        pool.terminate()


def migrations() -> dict[int, Traversable]:
    return {int(path.name[:4]): path for path in files("nightrun").joinpath("migrations").iterdir()}


async def stored_version(connection: Connection) -> int:
    """0 for an empty database."""
    if not await connection.fetchval("SELECT to_regclass('nightrun.migrations')::text"):
        return 0
    current: int = await connection.fetchval("SELECT coalesce(max(number), 0) FROM nightrun.migrations")
    return current


async def schema_version(connection: Connection) -> int:
    """Raises for a database that a later Nightrun has changed."""
    current = await stored_version(connection)
    if current > (known := max(migrations())):
        raise NewerSchema("The database", current, known)
    return current


async def migrate(connection: Connection, up_to: int | None = None) -> None:
    scripts = migrations()
    # Outside a transaction the lock ends with its statement, so a process that freezes here holds up no takeover.
    await connection.execute(WAIT_FOR_MIGRATIONS)
    if await schema_version(connection) == max(scripts):
        return
    async with connection.transaction():
        await connection.execute(f"""
            {WAIT_FOR_MIGRATIONS};
            CREATE SCHEMA IF NOT EXISTS nightrun;
            CREATE TABLE IF NOT EXISTS nightrun.migrations (number integer PRIMARY KEY, at timestamptz DEFAULT now());
        """)
        current = await schema_version(connection)
        for number in range(current + 1, (up_to or max(scripts)) + 1):
            await connection.execute(scripts[number].read_text(encoding="utf-8"))
            await connection.execute("INSERT INTO nightrun.migrations (number) VALUES ($1)", number)
            log.info("migrated", number=number)
