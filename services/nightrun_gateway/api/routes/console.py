"""The part of the HTTP API behind the console's page for a job."""

from fastapi import APIRouter

from nightrun.messages.commands import JobReference
from nightrun.model.submission import BusinessDate
from nightrun.reports.history import HistoryPage, Runbook
from nightrun.reports.tonight import JobDetail, JobResult, JobRevision
from nightrun_gateway.api.backend import Number, Uses
from nightrun_gateway.api.paging import LAST, Cursor
from nightrun_gateway.api.parameters import Limit, Sees
from nightrun_queries.history import read_history, read_runbook
from nightrun_queries.tonight import read_job_detail, read_job_results, read_job_revisions

router = APIRouter()


@router.get("/job")
async def job_detail(backend: Uses, sight: Sees, job: JobReference) -> JobDetail:
    found = await read_job_detail(backend.pool, backend.forecaster, job)
    return found.model_copy(update={"definition": sight.masked("jobs", job, found.definition)})


@router.get("/job/history")
async def job_history(
    backend: Uses,
    job: JobReference,
    date: BusinessDate | None = None,
    run: Number = None,
    before: Cursor = LAST,
    before_try: Cursor = 0,
    limit: Limit = 20,
) -> HistoryPage:
    """Every try, and every run that has none. For the next page, give the last line's run and try as `before`."""
    return await read_history(backend.pool, job, day=date, run=run, before=(before, before_try), limit=limit)


@router.get("/job/runbook")
async def job_runbook(backend: Uses, job: JobReference) -> Runbook:
    return await read_runbook(backend.pool, job)


@router.get("/job/results")
async def job_results(backend: Uses, job: JobReference, limit: Limit = 40) -> list[JobResult]:
    """The latest runs of a job or box that started and ended, newest first."""
    return await read_job_results(backend.pool, job, limit)


@router.get("/job/revisions")
async def job_revisions(backend: Uses, sight: Sees, job: JobReference, limit: Limit = 10) -> list[JobRevision]:
    """Newest first."""
    return [
        each.model_copy(update={"definition": each.definition and sight.masked("jobs", job, each.definition)})
        for each in await read_job_revisions(backend.pool, job, limit)
        if each.definition is None or sight.was_own(job, each.definition)
    ]
