"""What `autorep` and `job_depends` need beyond the other reports."""

from typing import Annotated

from fastapi import APIRouter, Query

from nightrun.messages.commands import JobReference
from nightrun.model.values import Frozen
from nightrun.reports.jobs import RunReport, TryReport
from nightrun_gateway.api.backend import Uses
from nightrun_queries.depends import Depends, depends

router = APIRouter()

# In two halves, as each has its index.
_RUN = """
    SELECT * FROM (
        SELECT * FROM dependencies.runs_view WHERE job = $1 AND "end" IS NULL
        UNION ALL SELECT * FROM dependencies.runs_view WHERE job = $1 AND "end" IS NOT NULL
    ) own WHERE $2::bigint <= 0 OR run = $2
    ORDER BY run DESC OFFSET greatest(-$2::bigint, 0) LIMIT 1
"""


class RunWithTries(Frozen):
    run: RunReport
    tries: list[TryReport]


@router.get("/job/run")
async def job_run(
    backend: Uses, job: JobReference, run: Annotated[int, Query(gt=-(2**31), lt=2**63)] = 0
) -> RunWithTries | None:
    """`run` is a run's number, or 0 for the job's latest, or -1 for the one before. Null if there is none."""
    if (row := await backend.pool.fetchrow(_RUN, job, run)) is None:
        return None
    tries = await backend.reports.tries_of(job, row["run"])
    return RunWithTries(run=RunReport.model_validate(dict(row)), tries=tries)


@router.get("/job/depends")
async def job_depends(backend: Uses, job: JobReference) -> Depends:
    """A job's condition, test by test, and the jobs whose conditions name it."""
    return await backend.snapshot.ask(lambda snapshot: depends(snapshot.night, job))
