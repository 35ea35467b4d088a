"""The part of the HTTP API for monitoring."""

import uuid
from datetime import UTC, datetime, timedelta

from fastapi import APIRouter, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from nightrun.messages.replies import Reply
from nightrun.reports.vitals import GatewayVitals
from nightrun_gateway.api.backend import Caller, Uses
from nightrun_gateway.api.metrics import Metrics
from nightrun_gateway.api.parameters import Sees
from nightrun_gateway.api.routes.commands import answered_by
from nightrun_gateway.rules.commands import Ping
from nightrun_queries.deadlines import read_deadlines
from nightrun_queries.visibility.redaction import Redactor
from nightrun_queries.visibility.views import VIEWS
from nightrun_queries.vitals import read_vitals

_ROUND_TRIP = timedelta(seconds=8)
_MOST_DEADLINES = 200

router = APIRouter()


@router.get("/metrics", response_class=Response)
async def metrics(backend: Uses, sight: Sees) -> Response:
    """For Prometheus. Every gateway gives the same."""
    jobs = await sight.own_jobs() if sight.is_limited else None
    deadlines = await read_deadlines(backend.pool, jobs, worst_of_each_kind=True, limit=_MOST_DEADLINES)
    signs = await read_vitals(backend.pool)
    collector = Metrics(Redactor(VIEWS, sight).shown(signs) if sight.is_limited else signs, deadlines)
    return Response(generate_latest(collector), media_type=CONTENT_TYPE_PLAIN_0_0_4)


@router.get("/vitals")
async def vitals(backend: Uses) -> GatewayVitals:
    """What `metrics` gives of the scheduler itself, as JSON, with the clocks."""
    return await backend.checkup.vitals()


@router.post("/ping")
async def ping(backend: Uses, actor: Caller) -> Reply:
    """Goes through the deciding gateway, dependencies, locks and calendar, and changes nothing. 503 after 10 s."""
    async with answered_by(datetime.now(UTC) + _ROUND_TRIP, "a round trip through the services did not end in 10 s"):
        return await backend.relay.ask(actor.submits(uuid.uuid4().hex, Ping(), None))
