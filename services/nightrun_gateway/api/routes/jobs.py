"""The part of the HTTP API that reports on jobs, runs, orders, globals and notifications."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, HTTPException, Path, Query, Response
from pydantic_core import to_json

from nightrun.messages.commands import JobReference
from nightrun.messages.events import AcknowledgedNotification, Notification
from nightrun.model.submission import BusinessDate
from nightrun.model.values import Name
from nightrun.reports.jobs import GlobalReport, JobReport, NoticeReport, OrderReport, RunReport, TryReport, Why
from nightrun_gateway.api.backend import Caller, Number, Pattern, Uses
from nightrun_gateway.api.paging import LAST, Cursor, Pages
from nightrun_gateway.api.parameters import Sees, Words
from nightrun_gateway.auth.permits import NOT_FOR_JOBS
from nightrun_queries.actions import with_actions
from nightrun_queries.jobs import read_globals, read_job_rows
from nightrun_queries.notifications import read_notifications
from nightrun_queries.orders import read_notices, read_order, read_orders
from nightrun_queries.runs import read_parent, read_run, read_tries
from nightrun_queries.why import explain

router = APIRouter()


@router.get("/jobs", response_model=list[JobReport])
async def jobs(
    backend: Uses,
    pages: Pages,
    pattern: Pattern = None,
    limit: Number = None,
    after: Cursor | None = None,
    contents: bool = False,
    monitored: Annotated[bool, Query(description="Only jobs with `monitor: true` match")] = False,
) -> Response:
    """In the order in which they were defined. With `contents`, a box that matches brings all that is inside it."""
    found, last = await read_job_rows(backend.pool, pattern, limit, after, contents=contents, monitored=monitored)
    if last is not None:
        pages.next(after=last)
    return Response(to_json(found), headers=pages.response.headers, media_type="application/json")


@router.get("/runs")
async def runs(
    backend: Uses,
    pages: Pages,
    pattern: Pattern = None,
    limit: Number = None,
    date: BusinessDate | None = None,
    before: Cursor = LAST,
    before_try: Cursor = 0,
) -> list[TryReport]:
    """One row for each try, oldest first. `date` is a business date. `limit` keeps the latest before run `before`."""
    found, first = await read_tries(backend.pool, pattern, limit, date, (before, before_try))
    if first:
        pages.next(before=first[0], before_try=first[1])
    return found


@router.get("/runs/{number}")
async def run(backend: Uses, actor: Caller, number: Annotated[int, Path(lt=2**63, ge=1)]) -> RunReport:
    if actor.run not in (None, number) and await read_parent(backend.pool, number) != actor.run:
        raise HTTPException(403, NOT_FOR_JOBS)
    return await read_run(backend.pool, number)


@router.get("/orders")
async def orders(
    backend: Uses,
    sight: Sees,
    pages: Pages,
    pattern: Pattern = None,
    limit: Number = None,
    before: Cursor | None = None,
    actions: bool = False,
) -> list[OrderReport]:
    """`pattern` is over chains. `limit` keeps the latest of those that have ended. Later pages have no others."""
    found, first = await read_orders(backend.pool, pattern, limit, before, sight.reads)
    if first:
        pages.next(before=first)
    return await with_actions(backend.forecaster, found) if actions else found


@router.get("/orders/{number}")
async def order(
    backend: Uses, sight: Sees, number: Annotated[int, Path(lt=2**63, ge=1)], actions: bool = False
) -> OrderReport:
    found = await read_order(backend.pool, number)
    sight.require("chains", found.chain)
    return (await with_actions(backend.forecaster, [found]))[0] if actions else found


@router.get("/notices")
async def notices(backend: Uses, board: Name | None = None) -> list[NoticeReport]:
    """Those on the boards, and those that orders wait for."""
    return await read_notices(backend.pool, board)


@router.get("/why")
async def why(backend: Uses, sight: Sees, job: JobReference) -> Why:
    """If no job has the name, it may be that of a chain, whose unfinished orders are then explained."""
    return await backend.forecaster.ask(partial(explain, name=job, scope=sight.without_jobs()))


@router.get("/globals")
async def global_values(backend: Uses) -> list[GlobalReport]:
    return await read_globals(backend.pool)


@router.get("/notifications")
async def notifications(
    backend: Uses,
    sight: Sees,
    pages: Pages,
    selector: str = "",
    unacknowledged: bool = False,
    limit: Number = None,
    before: Cursor = LAST,
    search: Words = "",
) -> list[AcknowledgedNotification | Notification]:
    """Oldest first. `limit` keeps the latest of those that match. The command `ack` acknowledges them.

    `search` is a part of the job, the reason or the message, in any case.
    """
    found = await read_notifications(backend.pool, sight, selector, unacknowledged, limit and limit + 1, before, search)
    if limit and len(found) > limit:
        del found[0]
        pages.next(before=found[0].id)
    return found
