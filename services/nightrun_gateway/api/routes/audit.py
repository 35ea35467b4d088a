"""The part of the HTTP API that shows who asked for what."""

from typing import Annotated

from fastapi import APIRouter, Query

from nightrun.model.values import Text
from nightrun.reports.access import AuditEntry
from nightrun_gateway.api.backend import Pattern, Uses
from nightrun_gateway.api.paging import LAST, Cursor, Pages
from nightrun_gateway.rules.ids import given_id
from nightrun_queries.access import read_audit

router = APIRouter()


@router.get("/audit")
async def audit(
    backend: Uses,
    pages: Pages,
    limit: Annotated[int, Query(ge=1, le=10_000)] = 100,
    before: Cursor = LAST,
    job: Pattern = None,
    actor: Text | None = None,
) -> list[AuditEntry]:
    """Every command, accepted or refused, newest first. `before` is a position."""
    found, last = await read_audit(backend.pool, job, actor, limit, before)
    if last is not None:
        pages.next(before=last)
    return [entry.model_copy(update={"id": given_id(entry.id)}) for entry in found]
