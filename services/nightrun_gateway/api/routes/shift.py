"""The part of the HTTP API that reports on a pause, and sums up a shift."""

from fastapi import APIRouter
from pydantic import AwareDatetime

from nightrun.reports.shift import (
    PauseReport,
    ShiftReport,
)
from nightrun_gateway.api.backend import Uses
from nightrun_gateway.api.parameters import Sees
from nightrun_queries.shift import read_pause, read_shift

router = APIRouter()


@router.get("/pause")
async def pause(backend: Uses) -> PauseReport:
    """Who paused the scheduler, if anyone, and what has yet to end."""
    return await read_pause(backend.pool)


@router.get("/report")
async def report(backend: Uses, sight: Sees, since: AwareDatetime | None = None, actions: bool = False) -> ShiftReport:
    """For the handover: by default, of the last 12 hours. Lists are oldest first."""
    return await read_shift(backend.pool, backend.forecaster, sight, since, actions=actions)
