"""The part of the HTTP API that reports on backfills."""

from typing import Annotated

from fastapi import APIRouter, Path

from nightrun.messages.commands import JobReference
from nightrun.reports.backfills import BackfillReport
from nightrun_gateway.api.backend import Number, Uses
from nightrun_gateway.api.parameters import Sees
from nightrun_queries.backfills import read_backfill, read_backfills

router = APIRouter()


@router.get("/backfills")
async def backfills(
    backend: Uses, sight: Sees, job: JobReference | None = None, limit: Number = None
) -> list[BackfillReport]:
    """Oldest first. `limit` keeps the latest of those that have ended."""
    return await read_backfills(backend.pool, job, limit, sight.reads)


@router.get("/backfills/{number}")
async def backfill(backend: Uses, sight: Sees, number: Annotated[int, Path(lt=2**63, ge=1)]) -> BackfillReport:
    found = await read_backfill(backend.pool, number)
    sight.require("jobs", found.job)
    return found
