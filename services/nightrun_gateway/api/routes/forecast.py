"""The part of the HTTP API that says what will run, and what an action would change."""

import asyncio
from collections.abc import Awaitable
from datetime import UTC, datetime, timedelta
from typing import Annotated, Any

from fastapi import APIRouter, Body, Query, Request, Response
from pydantic import AwareDatetime

from nightrun.errors import NightrunError
from nightrun.messages.commands import Action, JobReference, parse_command
from nightrun.reports.deadlines import DeadlineReport, PathStep
from nightrun.reports.forecast import MAX_FORECAST, ForecastRun, WhatIf
from nightrun_gateway.api.backend import Caller, Pattern, Uses
from nightrun_gateway.api.parameters import Sees
from nightrun_queries.teams import read_subjects
from nightrun_simulator.forecaster.desk import Desk

router = APIRouter()
# Apart, so that a timeline that is being drawn keeps no operator waiting for a preview.
_forecasts, _previews, _paths = asyncio.Semaphore(2), asyncio.Semaphore(3), asyncio.Semaphore(3)


@router.get("/forecast", response_model=list[ForecastRun])
async def forecast(
    backend: Uses,
    request: Request,
    job: Annotated[list[JobReference], Query(default_factory=list, max_length=1000)],
    pattern: Pattern = None,
    until: AwareDatetime | None = None,
) -> Response:
    """The runs that are unfinished now, or will be submitted by `until`: by default, within a day.

    A box that `pattern` matches brings its members. Or give `job`, once for each job that is wanted, and get no others.
    """
    if job and pattern:
        raise NightrunError("give either pattern or job")
    async with _forecasts:
        return await _answer(request, backend.forecaster.call(Desk.forecast, pattern, _horizon(until), job))


@router.get("/deadlines", response_model=list[DeadlineReport])
async def deadlines(backend: Uses, request: Request, pattern: Pattern = None) -> Response:
    """Each job's pending, missed or next deadlines, the least slack first. A box that matches brings its members."""
    async with _paths:
        return await _answer(request, backend.forecaster.call(Desk.deadlines, pattern))


@router.get("/critical-path", response_model=list[PathStep])
async def critical_path(backend: Uses, request: Request, job: JobReference) -> Response:
    """The processes that decide when the job's present or next run ends, first to last."""
    async with _paths:
        return await _answer(request, backend.forecaster.call(Desk.critical_path, job))


@router.post("/what-if", response_model=WhatIf)
async def what_if(
    backend: Uses,
    actor: Caller,
    sight: Sees,
    request: Request,
    fields: Annotated[dict[str, Any], Body()],
    until: AwareDatetime | None = None,
    at_once: bool = False,
    exact: bool = False,
) -> Response:
    """Takes an operator's command, and changes nothing. `at_once` looks no further than the present, which is quick.

    `exact` plays every job that the action can reach, however long that takes.
    """
    action = parse_command({"id": "what-if"} | fields)[1]
    if not isinstance(action, Action):
        raise NightrunError(f"{action.command} changes no run, so it has no what-if")
    if sight.is_limited:
        sight.require_subjects(await read_subjects(backend.pool, action))
    async with _previews:
        return await _answer(
            request,
            backend.forecaster.call(Desk.what_if, action, actor.name, None if at_once else _horizon(until), exact),
        )


def _horizon(until: datetime | None) -> datetime:
    now = datetime.now(UTC)
    if until and not now < until <= now + MAX_FORECAST:
        raise NightrunError(f"a forecast ends in the future, and within {MAX_FORECAST.days} days")
    return (until or now + timedelta(days=1)).astimezone(UTC)


async def _answer(request: Request, work: Awaitable[bytes]) -> Response:
    answer = asyncio.ensure_future(work)
    try:
        while not (await asyncio.wait([answer], timeout=0.2))[0]:
            # A preview that its operator has closed must not keep the next one waiting.
            if await request.is_disconnected():
                raise NightrunError("the caller has gone")
        return Response(answer.result(), media_type="application/json")
    finally:
        answer.cancel()
