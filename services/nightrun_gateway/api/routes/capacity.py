"""The part of the HTTP API that reports on locks, queues, resources and agents."""

from typing import Annotated

from fastapi import APIRouter, Depends, Request

from nightrun.reports.capacity import AgentReport, LockReport, QueueReport, ResourceReport
from nightrun.runtime.postgres.store import load_state
from nightrun_queries import capacity
from nightrun_queries.calendars import Arbiter

router = APIRouter()


async def _arbiter(request: Request) -> Arbiter:
    backend = request.app.state.backend
    async with backend.pool.acquire() as connection, connection.transaction(isolation="repeatable_read", readonly=True):
        return await load_state(connection, Arbiter, backend.zone)


Stored = Annotated[Arbiter, Depends(_arbiter)]


@router.get("/locks")
async def locks(arbiter: Stored) -> list[LockReport]:
    return list(capacity.locks(arbiter))


@router.get("/queues")
async def queues(arbiter: Stored) -> list[QueueReport]:
    return list(capacity.queues(arbiter))


@router.get("/resources")
async def resources(arbiter: Stored) -> list[ResourceReport]:
    return list(capacity.resources(arbiter))


@router.get("/agents")
async def agents(arbiter: Stored) -> list[AgentReport]:
    return list(capacity.agents(arbiter))
