"""The part of the HTTP API that says which jobs use a global or a calendar."""

from functools import partial

from fastapi import APIRouter

from nightrun.reports.uses import CalendarUse, GlobalPage
from nightrun_gateway.api.backend import Uses
from nightrun_gateway.api.parameters import Limit, Offset, Sees, Words
from nightrun_queries.uses import calendar_uses, global_uses

router = APIRouter()


@router.get("/globals/uses")
async def uses_of_globals(
    backend: Uses,
    sight: Sees,
    search: Words = "",
    name: Words = "",
    limit: Limit = 100,
    offset: Offset = 0,
    users: Limit = 3,
) -> GlobalPage:
    """Globals that are set or used, each with the first `users` jobs. `search` is a part of the name or value."""
    question = partial(
        global_uses, scope=sight.without_jobs(), search=search, name=name, limit=limit, offset=offset, users=users
    )
    return await backend.forecaster.ask(question)


@router.get("/calendars/uses")
async def uses_of_calendars(backend: Uses, name: Words = "", users: Limit = 3) -> list[CalendarUse]:
    """Each calendar, or the one of this `name`, with the first `users` jobs and standing orders that depend on it."""
    return await backend.forecaster.ask(partial(calendar_uses, name=name, users=users))
