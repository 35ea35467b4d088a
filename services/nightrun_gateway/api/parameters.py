"""The parameters that several routes take."""

from collections.abc import Set
from typing import Annotated

from fastapi import Depends, Query, Request

from nightrun_gateway.api.backend import Caller, Uses
from nightrun_queries.filters import JobFilter
from nightrun_queries.visibility.sight import Sight, Sights

Words = Annotated[str, Query(max_length=1000, pattern=r"^[^\x00]*$")]
Limit = Annotated[int, Query(ge=1, le=500)]
Offset = Annotated[int, Query(ge=0, lt=2**31)]


async def _sight(request: Request, actor: Caller) -> Sight:
    sights: Sights = request.app.state.sights
    return await sights.of(actor.rights)


Sees = Annotated[Sight, Depends(_sight)]


async def _filtered(
    backend: Uses,
    sight: Sees,
    box: Words = "",
    application: Words = "",
    job_group: Words = "",
    mine: Annotated[bool, Query(description="Only the jobs of the caller's teams, if it has any")] = False,
) -> Set[str] | None:
    wanted = JobFilter(box.strip(), application, job_group)
    found = wanted.jobs_in(await backend.outline.current()) if any(wanted) else None
    # Another team's labels are a part of its definitions.
    if (mine and sight.rights.teams) or (sight.is_limited and (application or job_group)):
        own = await sight.own_jobs()
        return own if found is None else found & own
    return found


Filtered = Annotated[Set[str] | None, Depends(_filtered)]
"""The jobs that `box`, `application`, `job_group` and `mine` leave, or None for all."""
