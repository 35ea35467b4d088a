"""`/health` and `/ready`, for a container's or a load balancer's probes. They tell one word, and need no token."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Literal

from nightrun.settings import ProcessSettings

Phase = Literal["starting", "standing by", "ready", "draining"]


@asynccontextmanager
async def probes(settings: ProcessSettings | None, phase: Callable[[], Phase]) -> AsyncIterator[None]:
    if settings is None or settings.health_port is None:
        yield
        return
    from aiohttp import web  # Its megabytes are spent only where it is used.

    async def answer(request: web.Request) -> web.Response:
        is_well = request.path == "/health" or phase() in ("ready", "standing by")
        return web.Response(status=200 if is_well else 503, text=f"{phase()}\n")

    app = web.Application()
    app.add_routes([web.get("/health", answer), web.get("/ready", answer)])
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1)
    await runner.setup()
    try:
        await web.TCPSite(runner, settings.health_listen, settings.health_port).start()
        yield
    finally:
        await runner.cleanup()
