"""Puts the HTTP API and the console together."""

import json
import warnings

from fastapi import FastAPI, Request, Response
from fastapi.encoders import jsonable_encoder
from fastapi.exceptions import RequestValidationError
from fastapi.staticfiles import StaticFiles
from pydantic.warnings import UnsupportedFieldAttributeWarning
from starlette.requests import ClientDisconnect

from nightrun.errors import NightrunError
from nightrun.runtime.postgres.database import UNAVAILABLE
from nightrun_gateway.api import console_files, statuses
from nightrun_gateway.api.backend import API, Backend
from nightrun_gateway.api.errors import plainly
from nightrun_gateway.api.routes import (
    audit,
    autosys,
    backfills,
    calendars,
    capacity,
    channels,
    commands,
    console,
    definitions,
    docs,
    folders,
    forecast,
    graphs,
    grid,
    instances,
    jobs,
    logs,
    monitoring,
    pulse,
    revisions,
    sessions,
    shift,
    sign_on,
    timeline,
    tokens,
    tonight,
    uses,
    windows,
)
from nightrun_gateway.auth.auditor import RefusalMiddleware
from nightrun_gateway.auth.middleware import AuthMiddleware
from nightrun_gateway.auth.redacting import RedactionMiddleware
from nightrun_queries.visibility.sight import Sights

ROUTERS = [
    audit.router,
    autosys.router,
    backfills.router,
    calendars.router,
    capacity.router,
    channels.router,
    commands.router,
    definitions.router,
    docs.router,
    console.router,
    folders.router,
    forecast.router,
    graphs.router,
    grid.router,
    timeline.router,
    logs.router,
    pulse.router,
    jobs.router,
    revisions.router,
    sessions.router,
    shift.router,
    sign_on.router,
    tokens.router,
    tonight.router,
    uses.router,
    instances.router,
    monitoring.router,
    windows.router,
]


def build_api(backend: Backend) -> FastAPI:
    # FastAPI hides this one while it makes a body's validator, but our models put that off until their first use.
    warnings.filterwarnings("ignore", category=UnsupportedFieldAttributeWarning)
    app = FastAPI(title="Nightrun", version="1", openapi_url=None)
    app.state.backend = backend
    app.state.sights = Sights(backend.pool, backend.outline)
    app.add_middleware(RedactionMiddleware, sights=app.state.sights)
    app.add_middleware(AuthMiddleware, actors=backend.actors, routes=app.routes)
    app.add_middleware(RefusalMiddleware, auditor=backend.auditor)
    app.add_middleware(console_files.BuildMiddleware)
    for router in ROUTERS:
        app.include_router(router, prefix=API)
    app.include_router(sessions.site)
    app.include_router(sign_on.site)
    app.include_router(statuses.site)
    app.include_router(console_files.site)
    app.mount("/console", StaticFiles(directory=console_files.FOLDER, html=True))

    @app.get(f"{API}/health")
    async def health() -> dict[str, str]:
        return {"status": "ok"}

    @app.exception_handler(RequestValidationError)
    async def invalid(request: Request, error: RequestValidationError) -> Response:
        """As FastAPI answers, but in ASCII, for the input that it quotes may not be valid Unicode."""
        return Response(json.dumps({"detail": jsonable_encoder(error.errors())}), 422, media_type="application/json")

    @app.exception_handler(ClientDisconnect)
    async def cut_short(request: Request, error: ClientDisconnect) -> Response:
        """Nobody hears it, and a traceback for each would let a stranger fill the log."""
        return Response(status_code=400)

    for kind in (NightrunError, *UNAVAILABLE):
        app.add_exception_handler(kind, plainly)
    return app
