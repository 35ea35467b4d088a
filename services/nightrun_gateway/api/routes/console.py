"""The part of the HTTP API behind the console's overview and its page for a job."""

from typing import Annotated

from fastapi import APIRouter, Query

from nightrun.messages.commands import JobReference
from nightrun.reports.tonight import DeadlinePage, DeadlineState, Group, JobDetail, JobResult, JobRevision, Tonight
from nightrun_gateway.api.backend import Uses
from nightrun_queries.deadlines import read_deadlines
from nightrun_queries.tonight import read_job_detail, read_job_results, read_job_revisions, read_tonight

Words = Annotated[str, Query(max_length=1000, pattern=r"^[^\x00]*$")]


router = APIRouter()
Limit = Annotated[int, Query(ge=1, le=500)]
Offset = Annotated[int, Query(ge=0, lt=2**31)]


@router.get("/tonight")
async def tonight(
    backend: Uses,
    search: Words = "",
    group: Group | None = None,
    box: Words = "",
    monitored: bool = False,
    limit: Limit = 100,
    offset: Offset = 0,
) -> Tonight:
    """Jobs, the most urgent first. `search` is a part of the name, in any case, and may hold `*` and `?`."""
    return await read_tonight(
        backend.pool, search=search, group=group, box=box, monitored=monitored, limit=limit, offset=offset
    )


@router.get("/tonight/deadlines")
async def stored_deadlines(
    backend: Uses,
    job: JobReference | None = None,
    search: Words = "",
    state: DeadlineState | None = None,
    limit: Limit = 100,
    offset: Offset = 0,
) -> DeadlinePage:
    """As the forecast last stored them, so about a second behind `deadlines`, but with no wait for the forecast."""
    jobs = [job] if job else None
    return await read_deadlines(backend.pool, jobs, search=search, state=state, limit=limit, offset=offset)


@router.get("/job")
async def job_detail(backend: Uses, job: JobReference) -> JobDetail:
    return await read_job_detail(backend.pool, backend.forecaster, job)


@router.get("/job/results")
async def job_results(backend: Uses, job: JobReference, limit: Limit = 40) -> list[JobResult]:
    """The latest runs of a job or box that started and ended, newest first."""
    return await read_job_results(backend.pool, job, limit)


@router.get("/job/revisions")
async def job_revisions(backend: Uses, job: JobReference, limit: Limit = 10) -> list[JobRevision]:
    """Newest first."""
    return await read_job_revisions(backend.pool, job, limit)
