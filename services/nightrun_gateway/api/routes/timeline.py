"""The part of the HTTP API that puts runs, windows and deadlines on a time axis."""

from datetime import timedelta
from typing import Annotated

from fastapi import APIRouter, Query

from nightrun.model.values import Text
from nightrun.reports.timeline import PredictedTimeline
from nightrun_gateway.api.backend import Uses
from nightrun_gateway.api.parameters import Filtered
from nightrun_queries.deadlines import read_deadlines
from nightrun_queries.timeline import read_timeline

_MAX_PREDICTED = 2000

router = APIRouter()
Hours = Annotated[float, Query(ge=0, le=24 * 7)]


@router.get("/timeline")
async def timeline(
    backend: Uses,
    among: Filtered,
    back: Hours = 6,
    ahead: Hours = 6,
    search: Text = "",
    offset: Annotated[int, Query(ge=0)] = 0,
) -> PredictedTimeline:
    """100 jobs from `offset`, and up to 50 monitored ones, each with its latest 60 runs of the last `back` hours."""
    found = await read_timeline(
        backend.pool,
        await backend.outline.current(),
        backend.zone,
        back=timedelta(hours=back),
        ahead=timedelta(hours=ahead),
        search=search,
        offset=offset,
        among=among,
    )
    shown = [lane.job for lane in (*found.monitored, *found.lanes)]
    predicted = await read_deadlines(backend.pool, shown, limit=_MAX_PREDICTED)
    return PredictedTimeline(**dict(found), predicted=predicted.deadlines)
