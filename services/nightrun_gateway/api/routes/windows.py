"""The part of the HTTP API that reports on windows."""

from fastapi import APIRouter

from nightrun.reports.windows import WindowReport
from nightrun_gateway.api.backend import Uses
from nightrun_queries.windows import read_windows

router = APIRouter()


@router.get("/windows")
async def windows(backend: Uses, name: str | None = None) -> list[WindowReport]:
    return await read_windows(backend.pool, backend.zone, name)
