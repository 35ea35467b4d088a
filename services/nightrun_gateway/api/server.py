"""Serves HTTP with a bounded number of connections, so that clients who hold them open cannot use up our files."""

import asyncio
import resource
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import structlog
import uvicorn
from starlette.types import ASGIApp
from uvicorn.protocols.http.h11_impl import H11Protocol

_MOST_CONNECTIONS = 2048
_SECONDS_TO_ASK = 30.0
"""For a whole request, or for the head of one with a valid token."""
_GRACE = 0.25
"""The seconds for which a connection is safe from newcomers, in which its request can arrive."""

log = structlog.get_logger()


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """The process as a whole handles them."""
        yield


class _Connection(H11Protocol):
    """uvicorn waits without limit for a request that has not begun, or not ended."""

    _timer: asyncio.TimerHandle | None = None
    since = 0.0
    """When it began to wait for its latest request."""

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._await_request()

    def on_response_complete(self) -> None:
        self._await_request()
        super().on_response_complete()

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        self._stop_timer()

    @property
    def is_known(self) -> bool:
        """Whether the middleware has let its latest request through as somebody's."""
        return self.cycle is not None and "actor" in self.cycle.scope["state"]

    @property
    def waits_for_client(self) -> bool:
        cycle = self.cycle
        return cycle is None or cycle.response_complete or cycle.more_body or self.flow.write_paused

    def _await_request(self) -> None:
        self._stop_timer()
        self.since = time.monotonic()
        if self in self.connections:
            self._timer = self.loop.call_later(_SECONDS_TO_ASK, self._time_is_up)

    def _stop_timer(self) -> None:
        if self._timer:
            self._timer.cancel()

    def _time_is_up(self) -> None:
        if self.waits_for_client and not self.is_known:
            self.transport.abort()


async def serve_http(app: ASGIApp, listener: socket.socket) -> None:
    """It accepts connections itself, as the event loop would take all that come, before any could be closed."""
    # Without `workers`, uvicorn would read the user's WEB_CONCURRENCY.
    config = uvicorn.Config(app, lifespan="off", ws="none", log_config=None, access_log=False, workers=1)
    server, loop = _Server(config), asyncio.get_running_loop()
    listener.setblocking(False)
    listener.listen(socket.SOMAXCONN)
    async with asyncio.TaskGroup() as tasks:
        tasks.create_task(server.serve([]))
        while True:
            try:
                client, _ = await loop.sock_accept(listener)
            except OSError as error:
                log.warning("not_accepted", error=str(error))
                await asyncio.sleep(_GRACE)
                continue
            await _make_room(server)
            with suppress(OSError):
                await loop.connect_accepted_socket(lambda: _Connection(config, server.server_state, {}), client)


async def _make_room(server: _Server) -> None:
    """Closes the connection that has kept us waiting longest. One that waits for us is never closed."""
    most = min(resource.getrlimit(resource.RLIMIT_NOFILE)[0] // 2, _MOST_CONNECTIONS)
    while len(connections := server.server_state.connections) >= most:
        idle = [each for each in connections if isinstance(each, _Connection) and each.waits_for_client]
        # A crowd of strangers must not cut short a large `apply`, nor a crowd with a token shut out newcomers.
        strangers = [each for each in idle if not each.is_known]
        worst = min(strangers if len(strangers) > most // 4 else idle, key=lambda each: each.since, default=None)
        if worst and time.monotonic() - worst.since > _GRACE:
            worst.transport.abort()
            await asyncio.sleep(0)
        else:
            await asyncio.sleep(_GRACE / 10)
