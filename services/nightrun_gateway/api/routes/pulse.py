"""Tells the console when to look again."""

from fastapi import APIRouter, BackgroundTasks

from nightrun.model.values import Frozen
from nightrun.reports.shift import Signed
from nightrun_gateway.api.backend import Caller, Uses
from nightrun_gateway.rules.state import Role

router = APIRouter()

# A service changes its state on a message, which moves a link, or on a timer, which leaves the table of timers.
_VERSION = """
    SELECT md5(concat_ws('/',
        (SELECT string_agg(l::text, '' ORDER BY peer) FROM dependencies.links l),
        (SELECT string_agg(l::text, '' ORDER BY peer) FROM locks.links l),
        (SELECT min(at) FROM dependencies.timers),
        (SELECT min(at) FROM locks.timers),
        (SELECT max(id) FROM dependencies.events_view),
        (SELECT max(id) FROM notifier.notifications_view),
        (SELECT max(position) FROM gateway.commands),
        (SELECT max(position) FROM gateway.replies)
    ))
"""


class Me(Frozen):
    name: str
    role: Role


class Pulse(Frozen):
    version: str
    paused: Signed | None
    me: Me


@router.get("/pulse")
async def pulse(backend: Uses, actor: Caller, later: BackgroundTasks) -> Pulse:
    """Cheap to poll. `version` changes with every event, command, notification, order, holder and waiter."""
    version = await backend.pool.fetchval(_VERSION)
    revision = await backend.pool.fetchval("SELECT max(number) FROM gateway.revisions WHERE accepted")
    later.add_task(backend.snapshot.prepare, revision)
    paused = await backend.pool.fetchrow("SELECT * FROM dependencies.pause_view")
    return Pulse(version=version, paused=Signed(**paused) if paused else None, me=Me(name=actor.name, role=actor.role))
