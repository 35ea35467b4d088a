"""The part of the HTTP API that shows the history of the definitions. `rollback` is a command."""

import asyncio
from typing import Annotated

from fastapi import APIRouter, Query

from nightrun.changes.plans import differences
from nightrun.changes.values import with_values
from nightrun.messages.replies import Changed
from nightrun.reports.revisions import RevisionReport
from nightrun.rights.history import readable
from nightrun_gateway.api.backend import Uses
from nightrun_gateway.api.parameters import Sees
from nightrun_queries.revisions import read_revisions, read_versions

router = APIRouter()


@router.get("/revisions")
async def revisions(backend: Uses, sight: Sees) -> list[RevisionReport]:
    """Every change of definitions that was accepted, oldest first. A team sees those that changed its own."""
    return await read_revisions(backend.pool, sight.reads)


@router.get("/diff")
async def diff(
    backend: Uses,
    sight: Sees,
    old: Annotated[int, Query(ge=0, lt=2**63, description="A revision, or 0 for no definitions at all")],
    new: Annotated[int | None, Query(ge=0, lt=2**63, description="By default, the revision in force")] = None,
) -> list[Changed]:
    """What differs between the definitions of two revisions, with the old and the new values."""
    before, after = await read_versions(backend.pool, old, new)

    def compared() -> list[Changed]:
        changes = readable(sight.reads, differences(before, after), before, after)
        return [
            with_values(each, before, after, secrets=sight.edits.has_alone(each.kind, each.name)) for each in changes
        ]

    return await asyncio.to_thread(compared)
