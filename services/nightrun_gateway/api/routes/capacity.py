"""The part of the HTTP API that reports on locks, queues, resources and agents."""

from typing import Annotated

from fastapi import APIRouter, Depends, Request

from nightrun.reports.capacity import AgentReport, LockReport, QueueReport, ResourceReport
from nightrun.runtime.postgres.store import load_state
from nightrun_queries import capacity
from nightrun_queries.calendars import LocksState

router = APIRouter()


async def _ledger(request: Request) -> LocksState:
    backend = request.app.state.backend
    async with backend.pool.acquire() as connection, connection.transaction(isolation="repeatable_read", readonly=True):
        return await load_state(connection, LocksState, backend.zone)


Stored = Annotated[LocksState, Depends(_ledger)]


@router.get("/locks")
async def locks(ledger: Stored) -> list[LockReport]:
    return list(capacity.locks(ledger))


@router.get("/queues")
async def queues(ledger: Stored) -> list[QueueReport]:
    return list(capacity.queues(ledger))


@router.get("/resources")
async def resources(ledger: Stored) -> list[ResourceReport]:
    return list(capacity.resources(ledger))


@router.get("/agents")
async def agents(ledger: Stored) -> list[AgentReport]:
    return list(capacity.agents(ledger))
