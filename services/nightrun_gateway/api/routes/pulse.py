"""Tells the console when to look again."""

from fastapi import APIRouter

from nightrun.reports.pulse import Me, Pulse
from nightrun_gateway.api.backend import Caller, Uses
from nightrun_queries.pulse import read_version
from nightrun_queries.shift import read_paused

router = APIRouter()


@router.get("/pulse")
async def pulse(backend: Uses, actor: Caller) -> Pulse:
    """Cheap to poll. `version` changes with every event, command, notification, deadline, order and waiter."""
    version = await read_version(backend.pool)
    return Pulse(version=version, paused=await read_paused(backend.pool), me=Me(name=actor.name, role=actor.role))
