"""Tells the console when to look again."""

from datetime import UTC, datetime, timedelta
from functools import cache
from zoneinfo import ZoneInfo

from fastapi import APIRouter

from nightrun.reports.pulse import InstallationZone, Me, Pulse
from nightrun_gateway.api.backend import Caller, Uses
from nightrun_queries.pulse import read_version
from nightrun_queries.shift import read_paused

router = APIRouter()


@router.get("/pulse")
async def pulse(backend: Uses, actor: Caller) -> Pulse:
    """Cheap to poll. `version` changes with each event, command, notification, delivery, deadline, order or waiter."""
    return Pulse(
        version=await read_version(backend.pool),
        paused=await read_paused(backend.pool),
        me=Me(name=actor.name, role=actor.rights.highest, everywhere=actor.role, teams=dict(actor.teams)),
        zone=_describe(backend.zone, datetime.now(UTC).year),
        health=backend.checkup.latest(),
    )


@cache
def _describe(zone: str, year: int) -> InstallationZone:
    first = datetime(year - 1, 1, 1, 12, tzinfo=ZoneInfo(zone))
    weeks = (first + timedelta(weeks=week) for week in range(3 * 53))
    offsets = {f"{each:%Z}": int((each.utcoffset() or timedelta()).total_seconds()) for each in weeks}
    return InstallationZone(name=zone, offsets=offsets)
