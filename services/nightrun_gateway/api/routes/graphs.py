"""The part of the HTTP API that draws boxes, chains and a job's neighbourhood."""

import asyncio
from functools import lru_cache
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Request

from nightrun.errors import NightrunError, Refused
from nightrun.messages.commands import JobReference
from nightrun.model.chain import Chain
from nightrun.model.patterns import no_such_job
from nightrun.model.status import Status
from nightrun.model.values import Frozen, Text
from nightrun.reports.jobs import OrderReport
from nightrun_queries.actions import with_actions
from nightrun_queries.graphs.outline import Current
from nightrun_queries.graphs.selection import Graph, of_chain, of_job

MAX_ORDERS = MAX_CHOICES = 200

_STATUSES = "SELECT job, status FROM dependencies.jobs_view WHERE job = ANY($1)"
_CHAIN = "SELECT body::text FROM gateway.definitions WHERE kind = 'chains' AND name = $1"
_OPEN = 'FROM dependencies.orders_view WHERE chain = $1 AND "end" IS NULL'
_CHOICES = """
    SELECT *, count(*) OVER () AS total FROM (
        SELECT 'box' AS kind, job AS name, status, 0 AS orders FROM dependencies.jobs_view WHERE type = 'box'
        UNION ALL
        SELECT 'chain', name, NULL, coalesce(orders, 0) FROM gateway.definitions LEFT JOIN (
            SELECT chain AS name, count(*) AS orders FROM dependencies.orders_view WHERE "end" IS NULL GROUP BY chain
        ) open USING (name) WHERE kind = 'chains'
    ) choices WHERE strpos(lower(name), lower($1)) > 0
    ORDER BY status IN ('FAILURE', 'TERMINATED') IS TRUE DESC, (status = 'RUNNING' OR orders > 0) IS TRUE DESC, name
    LIMIT $2
"""

router = APIRouter()
_of_job = lru_cache(maxsize=16)(of_job)


class LiveGraph(Frozen):
    graph: Graph
    """The same until the definitions change."""
    statuses: dict[str, Status]
    orders: list[OrderReport]
    """The oldest of a chain's open orders."""
    orders_at: dict[str, int]
    """How many stand at each step."""


class Choice(Frozen):
    kind: Literal["box", "chain"]
    name: str
    status: Status | None
    members: int
    orders: int


class Choices(Frozen):
    choices: list[Choice]
    total: int


@lru_cache(maxsize=16)
def _of_chain(definition: str) -> Graph:
    return of_chain(Chain.model_validate_json(definition))


@router.get("/graph")
async def graph(
    request: Request,
    outline: Current,
    job: JobReference | None = None,
    chain: JobReference | None = None,
    depth: Annotated[int, Query(ge=0, le=20)] = 1,
) -> LiveGraph:
    """A chain's steps, or a job with its members and what is within `depth` conditions of them: about 300 at most."""
    pool, orders, orders_at = request.app.state.backend.pool, [], {}
    if job and not chain:
        if job not in outline.jobs:
            raise no_such_job(job, list(outline.jobs))
        drawn = await asyncio.to_thread(_of_job, outline, job, depth)
    elif chain and not job:
        if not (definition := await pool.fetchval(_CHAIN, chain)):
            raise Refused(f"there is no chain named {chain}")
        drawn = await asyncio.to_thread(_of_chain, definition)
        rows = await pool.fetch(f"SELECT * {_OPEN} ORDER BY number LIMIT $2", chain, MAX_ORDERS)
        orders = await with_actions(request.app.state.backend.snapshot, [OrderReport(**row) for row in rows])
        orders_at = dict(await pool.fetch(f"SELECT step, count(*) {_OPEN} GROUP BY step", chain))
    else:
        raise NightrunError("a graph is of either a job or a chain")
    statuses = dict(await pool.fetch(_STATUSES, [node.job for node in drawn.nodes]))
    return LiveGraph(graph=drawn, statuses=statuses, orders=orders, orders_at=orders_at)


@router.get("/graphs")
async def graphs(request: Request, outline: Current, search: Text = "") -> Choices:
    """Up to 200 boxes and chains whose names hold `search`: first those that failed, then those under way."""
    rows = await request.app.state.backend.pool.fetch(_CHOICES, search, MAX_CHOICES)
    choices = [
        Choice(kind=kind, name=name, status=status, orders=orders, members=len(outline.members.get(name, ())))
        for kind, name, status, orders, _ in rows
    ]
    return Choices(choices=choices, total=rows[0]["total"] if rows else 0)
