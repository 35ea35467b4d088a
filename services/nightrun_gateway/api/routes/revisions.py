"""The part of the HTTP API that shows the history of the definitions. `rollback` is a command."""

import asyncio
from typing import Annotated

from fastapi import APIRouter, Query

from nightrun.changes.plans import differences
from nightrun.changes.values import with_values
from nightrun.messages.replies import Changed
from nightrun.reports.revisions import RevisionReport
from nightrun.rights.history import readable
from nightrun.rights.ownership import Ownership, Scope
from nightrun_gateway.api.backend import Backend, Caller, Uses
from nightrun_gateway.auth.actors import Actor
from nightrun_queries.revisions import read_revisions, read_versions
from nightrun_queries.teams import read_teams

router = APIRouter()


@router.get("/revisions")
async def revisions(backend: Uses, actor: Caller) -> list[RevisionReport]:
    """Every change of definitions that was accepted, oldest first. A team sees those that changed its own."""
    return await read_revisions(backend.pool, await _scope_of(backend, actor))


@router.get("/diff")
async def diff(
    backend: Uses,
    actor: Caller,
    old: Annotated[int, Query(ge=0, lt=2**63, description="A revision, or 0 for no definitions at all")],
    new: Annotated[int | None, Query(ge=0, lt=2**63, description="By default, the revision in force")] = None,
) -> list[Changed]:
    """What differs between the definitions of two revisions, with the old and the new values."""
    before, after = await read_versions(backend.pool, old, new)
    scope, secrets = await _scope_of(backend, actor), actor.rights.everywhere("admin")

    def compared() -> list[Changed]:
        changes = readable(scope, differences(before, after), before, after)
        return [with_values(each, before, after, secrets=secrets) for each in changes]

    return await asyncio.to_thread(compared)


async def _scope_of(backend: Backend, actor: Actor) -> Scope:
    jobs = {} if actor.rights.everywhere("viewer") else (await backend.outline.current()).jobs
    return Scope.of(actor.rights, "viewer", Ownership(await read_teams(backend.pool), jobs))
