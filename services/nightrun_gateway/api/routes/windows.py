"""The part of the HTTP API that reports on windows."""

import asyncio

from fastapi import APIRouter, Request

from nightrun.reports.windows import WindowReport
from nightrun_queries.calendars import load_calendar
from nightrun_queries.windows import reports

router = APIRouter()


@router.get("/windows")
async def windows(request: Request, name: str | None = None) -> list[WindowReport]:
    backend = request.app.state.backend
    async with backend.pool.acquire() as connection, connection.transaction(isolation="repeatable_read", readonly=True):
        calendar = await load_calendar(connection, backend.zone)
    return await asyncio.to_thread(list, reports(calendar, name))
