"""The part of the HTTP API that shows calendars and run days."""

from datetime import date
from typing import Annotated

from fastapi import APIRouter, Query

from nightrun.reports.calendars import CalendarReport, MonthsReport
from nightrun_gateway.api.backend import Uses
from nightrun_queries.calendars import MAX_MONTHS, read_calendars, read_months

router = APIRouter()


@router.get("/calendars")
async def calendars(backend: Uses) -> list[CalendarReport]:
    return await read_calendars(backend.pool, backend.zone)


@router.get("/calendar")
async def calendar(
    backend: Uses,
    name: Annotated[str, Query(pattern=r"^[^\x00]*$")],
    first: Annotated[date | None, Query(ge=date(1970, 1, 1), le=date(2999, 12, 31))] = None,
    months: Annotated[int, Query(ge=1, le=MAX_MONTHS)] = 3,
) -> MonthsReport:
    """The days of a calendar, job or standing order, from the month of `first`."""
    return await read_months(backend.pool, backend.zone, name, first, months)
