"""What AutoSys's commands need beyond the other reports."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, Query
from fastapi.responses import PlainTextResponse

from nightrun.messages.commands import JobReference, RunNumber
from nightrun.model.values import Text
from nightrun.reports.jobs import DeferredReport, Depends, GivenCommand, JobCondition, MemberRun, RunWithTries
from nightrun_gateway.api.backend import Number, Pattern, Uses
from nightrun_gateway.api.parameters import Sees
from nightrun_queries.autosys import answering, override_as_jil, zones
from nightrun_queries.depends import conditions_above, depends
from nightrun_queries.given_commands import read_commands_around, read_deferred
from nightrun_queries.jobs import read_job_rows
from nightrun_queries.runs import read_member_runs, read_run_of_job
from nightrun_queries.snapshot import read_locks_state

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


@router.get("/job/conditions")
async def job_conditions(
    backend: Uses, job: JobReference, depth: Annotated[int, Query(ge=0, le=100)] = 1
) -> list[JobCondition]:
    """A job's condition, and those of the jobs that it waits for through at most `depth` conditions."""
    return await backend.forecaster.ask(partial(conditions_above, name=job, depth=depth))


@router.get("/job/run/members")
async def member_runs(backend: Uses, job: JobReference, run: RunNumber) -> list[MemberRun]:
    """The runs of the jobs that took part in that run of the box `job`, at every depth."""
    return await read_member_runs(backend.pool, job, run)


@router.get("/job/run/commands")
async def commands_around(backend: Uses, job: JobReference, run: Number = None) -> list[GivenCommand]:
    """The accepted commands and comments that belong to that run of the job, oldest first."""
    return await read_commands_around(backend.pool, job, run)


@router.get("/deferred")
async def deferred(backend: Uses, sight: Sees, job: JobReference | None = None) -> list[DeferredReport]:
    """The commands whose time has yet to come, the next first."""
    return await read_deferred(backend.pool, job, sight)


@router.get("/job/zones")
async def job_zones(backend: Uses, pattern: Pattern = None) -> dict[str, str]:
    """The time zone of each job that matches, and of all inside those that are boxes."""
    names = [row["job"] for row in (await read_job_rows(backend.pool, pattern, contents=True))[0]]
    return await backend.forecaster.ask(partial(zones, names=names))


@router.get("/job/override", response_class=PlainTextResponse)
async def job_override(backend: Uses, job: JobReference) -> str:
    """The override for the job's next run, as JIL. Empty if there is none."""
    return await backend.forecaster.ask(partial(override_as_jil, name=job))


@router.get("/machines")
async def machines(backend: Uses, name: Text | None = None) -> dict[str, bool]:
    """Whether an agent answers for this machine, or for each machine of this pool. Without a name, for every agent."""
    return answering(await read_locks_state(backend.pool, backend.zone), name)
