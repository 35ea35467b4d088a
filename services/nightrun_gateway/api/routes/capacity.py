"""The part of the HTTP API that reports on locks, queues, resources and agents."""

from fastapi import APIRouter

from nightrun.reports.capacity import AgentReport, LockReport, QueueReport, ResourceReport
from nightrun_gateway.api.backend import Uses
from nightrun_queries import capacity
from nightrun_queries.snapshot import read_locks_state

router = APIRouter()


@router.get("/locks")
async def locks(backend: Uses) -> list[LockReport]:
    ledger = await read_locks_state(backend.pool, backend.zone)
    return list(capacity.locks(ledger, await capacity.read_order_claims(backend.pool)))


@router.get("/queues")
async def queues(backend: Uses) -> list[QueueReport]:
    return list(capacity.queues(await read_locks_state(backend.pool, backend.zone)))


@router.get("/resources")
async def resources(backend: Uses) -> list[ResourceReport]:
    return list(capacity.resources(await read_locks_state(backend.pool, backend.zone)))


@router.get("/agents")
async def agents(backend: Uses) -> list[AgentReport]:
    return list(capacity.agents(await read_locks_state(backend.pool, backend.zone)))
