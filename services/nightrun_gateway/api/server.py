"""Serves HTTP with a bounded number of connections, so that clients who hold them open cannot use up our files."""

import asyncio
import resource
import socket
import ssl
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

import structlog
import uvicorn
from starlette.types import ASGIApp
from uvicorn.protocols.http.h11_impl import H11Protocol

_MOST_CONNECTIONS = 2048
_SECONDS_TO_ASK = 30.0
"""For a whole request, or for the head of one with a valid token."""
_SECONDS_TO_SHAKE_HANDS = 10.0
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
            self.abort()

    def abort(self) -> None:
        self.transport.abort()


class _Handshake:
    """A connection that has not finished setting up TLS."""

    is_known = False

    def __init__(self, task: asyncio.Task[None]) -> None:
        self.since, self.abort = time.monotonic(), task.cancel


class Port(NamedTuple):
    listener: socket.socket
    tls: Callable[[], ssl.SSLContext] | None = None
    """Gives the context for the next connection."""


async def serve_http(app: ASGIApp, ports: list[Port]) -> None:
    """It accepts connections itself, as the event loop would take all that come, before any could be closed."""
    # Without `workers`, uvicorn would read the user's WEB_CONCURRENCY.
    config = uvicorn.Config(app, lifespan="off", ws="none", log_config=None, access_log=False, workers=1)
    server, loop = _Server(config), asyncio.get_running_loop()
    handshakes: set[_Handshake] = set()

    async def connect(client: socket.socket, tls: ssl.SSLContext | None) -> None:
        with suppress(OSError):
            await loop.connect_accepted_socket(
                lambda: _Connection(config, server.server_state, {}),
                client,
                ssl=tls,
                ssl_handshake_timeout=_SECONDS_TO_SHAKE_HANDS if tls else None,
            )

    def shake_hands(client: socket.socket, tls: ssl.SSLContext) -> None:
        """In a task of its own, as it takes as long as the client likes."""
        task = tasks.create_task(connect(client, tls))
        handshakes.add(handshake := _Handshake(task))
        task.add_done_callback(lambda _: handshakes.remove(handshake))

    async def accept(port: Port) -> None:
        port.listener.setblocking(False)
        port.listener.listen(socket.SOMAXCONN)
        while True:
            try:
                client, _ = await loop.sock_accept(port.listener)
            except OSError as error:
                log.warning("not_accepted", error=str(error))
                await asyncio.sleep(_GRACE)
                continue
            await _make_room(server, handshakes)
            if port.tls:
                shake_hands(client, port.tls())
            else:
                await connect(client, None)

    async with asyncio.TaskGroup() as tasks:
        tasks.create_task(server.serve([]))
        for port in ports:
            tasks.create_task(accept(port))


async def _make_room(server: _Server, handshakes: set[_Handshake]) -> None:
    """Closes the connection that has kept us waiting longest. One that waits for us is never closed."""
    most = min(resource.getrlimit(resource.RLIMIT_NOFILE)[0] // 2, _MOST_CONNECTIONS)
    while len(connections := server.server_state.connections) + len(handshakes) >= most:
        idle: list[_Connection | _Handshake] = [*handshakes]
        idle += [each for each in connections if isinstance(each, _Connection) and each.waits_for_client]
        # A crowd of strangers must not cut short a large `apply`, nor a crowd with a token shut out newcomers.
        strangers = [each for each in idle if not each.is_known]
        worst = min(strangers if len(strangers) > most // 4 else idle, key=lambda each: each.since, default=None)
        if worst and time.monotonic() - worst.since > _GRACE:
            worst.abort()
            await asyncio.sleep(0)
        else:
            await asyncio.sleep(_GRACE / 10)
