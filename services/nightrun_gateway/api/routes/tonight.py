"""The part of the HTTP API behind the console's lists of jobs and deadlines."""

from fastapi import APIRouter

from nightrun.messages.commands import JobReference
from nightrun.reports.filters import FilterValues
from nightrun.reports.tonight import DeadlinePage, DeadlineState, Group, Tonight
from nightrun_gateway.api.backend import Uses
from nightrun_gateway.api.parameters import Filtered, Limit, Offset, Sees, Words
from nightrun_queries.deadlines import read_deadlines
from nightrun_queries.filters import filter_values
from nightrun_queries.orders import count_stopped_orders
from nightrun_queries.tonight import read_tonight

router = APIRouter()


@router.get("/tonight")
async def tonight(
    backend: Uses,
    sight: Sees,
    among: Filtered,
    search: Words = "",
    group: Group | None = None,
    monitored: bool = False,
    limit: Limit = 100,
    offset: Offset = 0,
) -> Tonight:
    """Jobs, the most urgent first. `search` and `box` are a part of a name, in any case, and may hold `*` and `?`."""
    found = await read_tonight(
        backend.pool, among, search=search, group=group, monitored=monitored, limit=limit, offset=offset
    )
    if sight.is_limited and found.stopped_orders:
        return found.model_copy(update={"stopped_orders": await count_stopped_orders(backend.pool, sight.reads)})
    return found


@router.get("/tonight/deadlines")
async def stored_deadlines(
    backend: Uses,
    among: Filtered,
    job: JobReference | None = None,
    search: Words = "",
    state: DeadlineState | None = None,
    limit: Limit = 100,
    offset: Offset = 0,
) -> DeadlinePage:
    """As the forecast last stored them, so about a second behind `deadlines`, but with no wait for the forecast."""
    if job:
        among = {job} if among is None else among & {job}
    return await read_deadlines(backend.pool, among, search=search, state=state, limit=limit, offset=offset)


@router.get("/filters")
async def filters(backend: Uses, sight: Sees, box: Words = "") -> FilterValues:
    """The known applications and groups, and up to 50 boxes whose names hold `box`."""
    if sight.is_limited:
        return filter_values(sight.outline, box, await sight.own_jobs())
    return filter_values(await backend.outline.current(), box)
