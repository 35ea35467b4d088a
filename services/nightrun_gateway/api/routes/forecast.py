"""The part of the HTTP API that says what will run, and what an action would change."""

import asyncio
from datetime import UTC, datetime, timedelta
from typing import Annotated, Any

from fastapi import APIRouter, Body, Request, Response
from pydantic import AwareDatetime

from nightrun.errors import NightrunError
from nightrun.messages.commands import Action, parse_command
from nightrun.reports.forecast import MAX_FORECAST, ForecastRun, WhatIf
from nightrun_simulator.forecast_worker import Question
from nightrun_simulator.lookahead import look_ahead

router = APIRouter()
# Apart, so that a timeline that is being drawn keeps no operator waiting for a preview.
_forecasts, _previews = asyncio.Semaphore(1), asyncio.Semaphore(3)


@router.get("/forecast", response_model=list[ForecastRun])
async def forecast(request: Request, until: AwareDatetime | None = None) -> Response:
    """The runs that are unfinished now, or will be submitted by `until`: by default, within a day."""
    async with _forecasts:
        return await _ask(request, Question(until=_horizon(until)))


@router.post("/what-if", response_model=WhatIf)
async def what_if(
    request: Request,
    fields: Annotated[dict[str, Any], Body()],
    until: AwareDatetime | None = None,
    at_once: bool = False,
) -> Response:
    """Takes an operator's command, and changes nothing. `at_once` looks no further than the present, which is quick."""
    action = parse_command({"id": "what-if"} | fields)[1]
    if not isinstance(action, Action):
        raise NightrunError(f"{action.command} changes no run, so it has no what-if")
    async with _previews:
        return await _ask(request, Question(until=datetime.now(UTC) if at_once else _horizon(until), action=action))


def _horizon(until: datetime | None) -> datetime:
    now = datetime.now(UTC)
    if until and not now < until <= now + MAX_FORECAST:
        raise NightrunError(f"a forecast ends in the future, and within {MAX_FORECAST.days} days")
    return (until or now + timedelta(days=1)).astimezone(UTC)


async def _ask(request: Request, question: Question) -> Response:
    answer = asyncio.ensure_future(look_ahead(question))
    try:
        while not (await asyncio.wait([answer], timeout=0.2))[0]:
            # A preview that its operator has closed must not keep the next one waiting.
            if await request.is_disconnected():
                raise NightrunError("the caller has gone")
        return Response(answer.result(), media_type="application/json")
    finally:
        answer.cancel()
