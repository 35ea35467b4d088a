"""The part of the HTTP API that gives a box's results by business date."""

from datetime import date
from typing import Annotated

from fastapi import APIRouter, Query

from nightrun.reports.grid import Grid
from nightrun_gateway.api.backend import Uses
from nightrun_gateway.api.parameters import Offset, Words
from nightrun_queries.grid import read_grid

router = APIRouter()


@router.get("/grid")
async def grid(
    backend: Uses,
    box: Words,
    until: Annotated[date | None, Query(ge=date(1970, 1, 1), le=date(2999, 12, 31))] = None,
    days: Annotated[int, Query(ge=1, le=31)] = 14,
    offset: Offset = 0,
) -> Grid:
    """The box and its members at every depth, 100 from `offset`, on the `days` business dates that end with `until`."""
    outline = await backend.outline.current()
    return await read_grid(backend.pool, outline, backend.zone, box=box, until=until, days=days, offset=offset)
