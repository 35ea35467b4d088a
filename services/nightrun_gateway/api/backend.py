"""What the routes of the HTTP API share."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

from fastapi import Depends, Query, Request

from nightrun.messages.commands import JobReference
from nightrun.runtime.kafka.logs import LogPuller
from nightrun.runtime.postgres.database import Pool
from nightrun_gateway.auth.actors import Actor, Actors
from nightrun_gateway.auth.auditor import Auditor
from nightrun_gateway.checkup import Checkup
from nightrun_gateway.intake.change_lock import ChangeLock
from nightrun_gateway.intake.relay import Relay
from nightrun_gateway.intake.submissions import Intake
from nightrun_gateway.trials import Trials
from nightrun_gateway.watching.folders import Folders
from nightrun_queries.graphs.outline import LiveOutline
from nightrun_simulator.forecaster.client import Forecaster

if TYPE_CHECKING:
    from nightrun_gateway.auth.provider import Provider

API = "/api/v1"


@dataclass
class Backend:
    relay: Relay
    change_lock: ChangeLock
    actors: Actors
    logs: LogPuller
    pool: Pool
    zone: str
    forecaster: Forecaster
    outline: LiveOutline
    checkup: Checkup
    auditor: Auditor
    trials: Trials
    provider: "Provider | None" = None
    folders: Folders | None = None
    intake: Intake | None = None
    """Like `folders`, of the gateway that decides."""


async def _backend(request: Request) -> Backend:
    backend: Backend = request.app.state.backend
    return backend


async def _actor(request: Request) -> Actor:
    actor: Actor = request.state.actor
    return actor


Uses = Annotated[Backend, Depends(_backend)]
Caller = Annotated[Actor, Depends(_actor)]
Pattern = Annotated[JobReference | None, Query(description="A shell glob over job names")]
Number = Annotated[int | None, Query(ge=1, lt=2**31)]
