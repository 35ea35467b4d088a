"""What `autorep` and `job_depends` need beyond the other reports."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, Query

from nightrun.messages.commands import JobReference
from nightrun.reports.jobs import Depends, RunWithTries
from nightrun_gateway.api.backend import Uses
from nightrun_queries.depends import depends
from nightrun_queries.runs import read_run_of_job

router = APIRouter()


@router.get("/job/run")
async def job_run(
    backend: Uses, job: JobReference, run: Annotated[int, Query(gt=-(2**31), lt=2**63)] = 0
) -> RunWithTries | None:
    """`run` is a run's number, or 0 for the job's latest, or -1 for the one before. Null if there is none."""
    return await read_run_of_job(backend.pool, job, run)


@router.get("/job/depends")
async def job_depends(backend: Uses, job: JobReference) -> Depends:
    """A job's condition, test by test, and the jobs whose conditions name it."""
    return await backend.forecaster.ask(partial(depends, name=job))
