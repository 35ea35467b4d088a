"""The part of the HTTP API that shows calendars and run days."""

import asyncio
from collections import defaultdict
from datetime import UTC, date, datetime
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request
from pydantic_core import from_json

from nightrun.model.estate import Definitions
from nightrun.reports.calendars import CalendarReport, MonthsReport
from nightrun_queries.calendars import MAX_MONTHS, listing, months_of

router = APIRouter()

_NEEDED = """
WITH RECURSIVE outwards (name) AS (
    SELECT $1::text UNION SELECT body ->> 'box' FROM gateway.definitions JOIN outwards USING (name) WHERE kind = 'jobs'
)
SELECT kind, name, body::text FROM gateway.definitions
WHERE kind IN ('calendars', 'schedules') OR kind IN ('jobs', 'orders') AND name IN (SELECT name FROM outwards)"""


def _parsed(rows: list[Any]) -> Definitions:
    kinds: defaultdict[str, dict[str, Any]] = defaultdict(dict)
    for kind, name, body in rows:
        kinds[kind][name] = from_json(body)
    return Definitions.model_validate(kinds)


@router.get("/calendars")
async def calendars(request: Request) -> list[CalendarReport]:
    backend = request.app.state.backend
    rows = await backend.pool.fetch(_NEEDED, None)
    return await asyncio.to_thread(lambda: listing(_parsed(rows).calendars, backend.zone, datetime.now(UTC)))


@router.get("/calendar")
async def calendar(
    request: Request,
    name: Annotated[str, Query(pattern=r"^[^\x00]*$")],
    first: Annotated[date | None, Query(ge=date(1970, 1, 1), le=date(2999, 12, 31))] = None,
    months: Annotated[int, Query(ge=1, le=MAX_MONTHS)] = 3,
) -> MonthsReport:
    """The days of a calendar, job or standing order, from the month of `first`."""
    backend = request.app.state.backend
    rows = await backend.pool.fetch(_NEEDED, name)
    return await asyncio.to_thread(
        lambda: months_of(name, _parsed(rows), backend.zone, datetime.now(UTC), first, months)
    )
