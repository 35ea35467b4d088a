"""A connection to PostgreSQL that ends itself when the network has silently lost it.

A load balancer that forgets a flow tells neither end, and TCP's keepalives reach no further than a proxy. A time limit
on statements would not do, as a large one may rightly take minutes. So an idle connection is used every few seconds,
and when an answer is slow, a second connection asks the server whether it is working on it.
"""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial
from typing import TYPE_CHECKING, Any, cast

import asyncpg
import structlog

from nightrun.runtime.postgres.url import NO_SERVER, DatabaseUrl, transport_of

if TYPE_CHECKING:
    _Connection = asyncpg.Connection[asyncpg.Record]
else:
    _Connection = asyncpg.Connection

TICK = 1.0
"""Seconds. Waits are counted in ticks, so that a time in which this process was busy or frozen counts as one."""
_PING_AFTER = 3
_ASK_AFTER = 2
_ASK_EVERY = 5
_STALLED_AFTER = 10
_LOOKS_UNTIL_LOST = 2
_LOOKS_AT_A_TRANSFER = 120
"""A server that is sending a large result looks the same whether or not that arrives."""
_LOOK_WITHIN = 5.0
_SESSION = "FROM pg_stat_activity WHERE pid = $1 AND backend_start = $2"

log = structlog.get_logger()


def _watched(method: Callable[..., Awaitable[Any]]) -> Any:
    async def watched(connection: "WatchedConnection", *arguments: Any, **options: Any) -> Any:
        if connection._ping is not None:
            await asyncio.wait([connection._ping])
        connection._open_calls += 1
        try:
            return await method(connection, *arguments, **options)
        finally:
            connection._open_calls -= 1
            connection._ended_calls += 1

    return watched


class WatchedConnection(_Connection):
    _open_calls = _ended_calls = _waited = 0
    _ping: asyncio.Task[None] | None = None

    execute = _watched(asyncpg.Connection.execute)
    fetch = _watched(asyncpg.Connection.fetch)
    fetchrow = _watched(asyncpg.Connection.fetchrow)
    fetchval = _watched(asyncpg.Connection.fetchval)

    @classmethod
    async def open(cls, url: DatabaseUrl, **options: Any) -> "WatchedConnection":
        opened, host = await url.connect(connection_class=cls, **options)
        connection = cast(WatchedConnection, opened)
        try:
            async with asyncio.timeout(url.numbers["connect_timeout"] or None):
                query = "SELECT pid, backend_start FROM pg_stat_activity WHERE pid = pg_backend_pid()"
                connection.session = tuple(await connection.fetchrow(query))
        except BaseException:
            connection.terminate()
            raise
        connection._reopen = partial(cls.open, url, **options)
        connection._watch = asyncio.create_task(connection._keep_watch(url, host))
        connection.add_termination_listener(connection._stop_watching)
        return connection

    session: tuple[Any, ...]
    """The server's process, and when that began."""
    _watch: asyncio.Task[None]
    _reopen: Callable[[], Awaitable["WatchedConnection"]]

    async def another(self, setup: str) -> "WatchedConnection":
        """To the same server, which in a failover the same address may not lead to."""
        other = await self._reopen()
        try:
            if not await other.fetchval(f"SELECT true {_SESSION}", *self.session):
                raise ConnectionError("the server does not know the first connection")
            await other.execute(setup)
        except BaseException:
            other.terminate()
            raise
        return other

    @property
    def answers(self) -> bool:
        return not self.is_closed() and self._waited < _STALLED_AFTER

    def _stop_watching(self, _connection: object) -> None:
        self._watch.cancel()

    async def _keep_watch(self, url: DatabaseUrl, host: str) -> None:
        seen, quiet, doubts = self._progress(), 0, 0.0
        while doubts < 1:
            await asyncio.sleep(TICK)
            if seen != (seen := self._progress()):
                quiet, doubts, self._waited = 0, 0.0, 0
            elif self._open_calls:
                self._waited += 1
                if doubts or self._waited % _ASK_EVERY == _ASK_AFTER:
                    doubt = await self._doubt(url, host)
                    doubts = doubts + doubt if doubt and seen == self._progress() else 0.0
            elif (quiet := quiet + 1) >= _PING_AFTER and not self.is_in_transaction():
                self._open_calls += 1
                self._ping = asyncio.create_task(self._send_ping())
        log.error("database_connection_silent")
        # The session would keep its locks for as long as the server takes to notice.
        await self._look(url, host, f"SELECT pg_terminate_backend(pid) {_SESSION}")
        self.terminate()

    def _progress(self) -> tuple[int, int, int]:
        return self._open_calls, self._ended_calls, transport_of(self).get_write_buffer_size()

    async def _send_ping(self) -> None:
        try:
            await asyncpg.Connection.execute(self, "SELECT")
        except (*NO_SERVER, asyncpg.InterfaceError, asyncpg.PostgresError) as error:
            log.warning("database_ping_failed", error=str(error))
        finally:
            self._open_calls -= 1
            self._ended_calls += 1
            self._ping = None

    async def _doubt(self, url: DatabaseUrl, host: str) -> float:
        """How much of the way to giving up. Nothing, if the server is at work on the statement."""
        match await self._look(url, host, f"SELECT coalesce(wait_event, '') {_SESSION}"):
            case None | "ClientRead":
                return 1 / _LOOKS_UNTIL_LOST
            case "ClientWrite":
                return 1 / _LOOKS_AT_A_TRANSFER
        return 0.0

    async def _look(self, url: DatabaseUrl, host: str, query: str) -> object:
        """None if the server is out of reach, or does not know the session."""
        try:
            async with asyncio.timeout(max(_LOOK_WITHIN, url.numbers["connect_timeout"] / 2)):
                second = await url.connect_to(host)
                try:
                    return await second.fetchval(query, *self.session)
                finally:
                    second.terminate()
        except NO_SERVER:
            return None
        except (asyncpg.PostgresError, asyncpg.InterfaceError) as refusal:  # Of too many connections, say.
            return refusal
