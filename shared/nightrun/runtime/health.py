"""`/health` and `/ready`, for a container's or a load balancer's probes. They tell one word, and need no token."""

import asyncio
import socket
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Literal

from nightrun.settings import ProcessSettings

Phase = Literal["starting", "standing by", "ready", "draining"]

_conditions: list[Callable[[], bool]] = []


def rest_on(database_answers: Callable[[], bool]) -> None:
    """From now on, the process is neither healthy nor ready while this is false."""
    _conditions.append(database_answers)


@asynccontextmanager
async def probes(settings: ProcessSettings | None, phase: Callable[[], Phase]) -> AsyncIterator[None]:
    if settings is None or settings.health_port is None:
        yield
        return
    from aiohttp import web  # Its megabytes are spent only where it is used.

    async def answer(request: web.Request) -> web.Response:
        if not all(holds() for holds in _conditions):
            return web.Response(status=503, text="stalled\n")
        is_well = request.path == "/health" or phase() in ("ready", "standing by")
        return web.Response(status=200 if is_well else 503, text=f"{phase()}\n")

    app = web.Application()
    app.add_routes([web.get("/health", answer), web.get("/ready", answer)])
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1)
    await runner.setup()
    assert runner.server
    family = socket.AF_INET6 if ":" in settings.health_listen else socket.AF_INET
    with socket.create_server((settings.health_listen, settings.health_port), family=family) as listener:
        accepting = asyncio.create_task(_accept(listener, runner.server))
        try:
            yield
        finally:
            accepting.cancel()
            await asyncio.wait([accepting])
            await runner.cleanup()


async def _accept(listener: socket.socket, protocol: Callable[[], asyncio.Protocol], most: int = 64) -> None:
    """Keeps only the latest connections, so that idle ones cannot use up the service's files."""
    loop = asyncio.get_running_loop()
    kept: list[asyncio.Transport] = []
    listener.setblocking(False)
    listener.listen(socket.SOMAXCONN)
    while True:
        try:
            transport, _ = await loop.connect_accepted_socket(protocol, (await loop.sock_accept(listener))[0])
        except OSError:
            await asyncio.sleep(0.1)
            continue
        kept = [each for each in (*kept, transport) if not each.is_closing()]
        if len(kept) > most:
            kept.pop(0).abort()
