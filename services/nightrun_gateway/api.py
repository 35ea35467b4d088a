"""Puts the HTTP API and the console together."""

import json
from importlib.resources import files

from fastapi import FastAPI, Request, Response
from fastapi.encoders import jsonable_encoder
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from starlette.requests import ClientDisconnect

from nightrun.errors import NightrunError, Refused, Unreachable
from nightrun.runtime.database import UNAVAILABLE
from nightrun_gateway import (
    audit_api,
    autosys_api,
    calendar_api,
    capacity_api,
    channels_api,
    commands_api,
    console_api,
    definitions_api,
    docs_api,
    folders_api,
    forecast_api,
    graph_api,
    logs_api,
    pulse_api,
    reports_api,
    sessions_api,
    shift_api,
    timeline_api,
    tokens_api,
    vitals_api,
    windows_api,
)
from nightrun_gateway.backend import API, Backend
from nightrun_gateway.gate import Gate

ROUTERS = [
    audit_api.router,
    autosys_api.router,
    calendar_api.router,
    capacity_api.router,
    channels_api.router,
    commands_api.router,
    definitions_api.router,
    docs_api.router,
    console_api.router,
    folders_api.router,
    forecast_api.router,
    graph_api.router,
    timeline_api.router,
    logs_api.router,
    pulse_api.router,
    reports_api.router,
    sessions_api.router,
    shift_api.router,
    tokens_api.router,
    vitals_api.router,
    windows_api.router,
]


def build_api(backend: Backend) -> FastAPI:
    app = FastAPI(title="Nightrun", version="1", openapi_url=None)
    app.state.backend = backend
    app.add_middleware(Gate, actors=backend.actors)
    for router in ROUTERS:
        app.include_router(router, prefix=API)
    app.include_router(sessions_api.site)
    app.mount("/console", StaticFiles(directory=str(files("nightrun_gateway") / "console"), html=True))

    @app.get(f"{API}/health")
    async def health() -> dict[str, str]:
        return {"status": "ok"}

    async def plainly(request: Request, error: Exception) -> JSONResponse:
        if not isinstance(error, NightrunError):
            error = Unreachable("the database does not answer")
        status = 503 if isinstance(error, Unreachable) else 404 if isinstance(error, Refused) else 400
        return JSONResponse({"detail": str(error)}, status)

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
