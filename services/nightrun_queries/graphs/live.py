"""Puts the present statuses and orders on a drawing, and lists what can be drawn."""

import asyncio
from functools import lru_cache

from nightrun.errors import Refused
from nightrun.model.chain import Chain
from nightrun.model.patterns import no_such_job
from nightrun.model.status import FAILURES
from nightrun.reports.graphs import Choice, Choices, Graph, LiveGraph
from nightrun.reports.jobs import OrderReport
from nightrun.rights.ownership import Scope
from nightrun.runtime.postgres.database import Pool
from nightrun_queries.actions import with_actions
from nightrun_queries.deadlines import read_most_urgent
from nightrun_queries.graphs.outline import Outline
from nightrun_queries.graphs.selection import of_chain, of_job
from nightrun_queries.live_snapshot import Snapshots
from nightrun_queries.sql import one_of

MAX_ORDERS = MAX_CHOICES = 200

_STATUSES = "SELECT job, status FROM dependencies.jobs_view WHERE job = ANY($1)"
_CHAIN = "SELECT body::text FROM gateway.definitions WHERE kind = 'chains' AND name = $1"
_OPEN = 'FROM dependencies.orders_view WHERE chain = $1 AND "end" IS NULL'
_CHOICES = f"""
    SELECT *, count(*) OVER () AS total FROM (
        SELECT 'box' AS kind, job AS name, status, 0 AS orders FROM dependencies.jobs_view WHERE type = 'box'
        UNION ALL
        SELECT 'chain', name, NULL, coalesce(orders, 0) FROM gateway.definitions LEFT JOIN (
            SELECT chain AS name, count(*) AS orders FROM dependencies.orders_view WHERE "end" IS NULL GROUP BY chain
        ) open USING (name) WHERE kind = 'chains' AND name <> ALL($3::text[])
    ) choices WHERE strpos(lower(name), lower($1)) > 0
    ORDER BY status IN {one_of(FAILURES)} IS TRUE DESC, (status = 'RUNNING' OR orders > 0) IS TRUE DESC, name
    LIMIT $2
"""

_of_job = lru_cache(maxsize=16)(of_job)


@lru_cache(maxsize=16)
def _of_chain(definition: str) -> Graph:
    return of_chain(Chain.model_validate_json(definition))


async def read_job_graph(pool: Pool, outline: Outline, job: str, depth: int) -> LiveGraph:
    if job not in outline.jobs:
        raise no_such_job(job, list(outline.jobs))
    drawn = await asyncio.to_thread(_of_job, outline, job, depth)
    return await _live(pool, drawn, [], {})


async def read_chain_graph(pool: Pool, live: Snapshots, chain: str) -> LiveGraph:
    if not (definition := await pool.fetchval(_CHAIN, chain)):
        raise Refused(f"there is no chain named {chain}")
    drawn = await asyncio.to_thread(_of_chain, definition)
    rows = await pool.fetch(f"SELECT * {_OPEN} ORDER BY number LIMIT $2", chain, MAX_ORDERS)
    counts = await pool.fetch(f"SELECT step, count(*) {_OPEN} GROUP BY step", chain)
    orders = await with_actions(live, [OrderReport(**row) for row in rows])
    return await _live(pool, drawn, orders, {row[0]: row[1] for row in counts})


async def read_choices(pool: Pool, outline: Outline, search: str, scope: Scope) -> Choices:
    chains = (
        [] if scope.is_everything else await pool.fetch("SELECT name FROM gateway.definitions WHERE kind = 'chains'")
    )
    rows = await pool.fetch(
        _CHOICES, search, MAX_CHOICES, [name for (name,) in chains if not scope.has("chains", name)]
    )
    deadlines = await read_most_urgent(pool, [row["name"] for row in rows if row["kind"] == "box"])
    choices = [
        Choice(
            kind=kind,
            name=name,
            status=status,
            deadline=deadlines.get(name) if kind == "box" else None,
            orders=orders,
            members=len(outline.members.get(name, ())),
        )
        for kind, name, status, orders, _ in rows
    ]
    return Choices(choices=choices, total=rows[0]["total"] if rows else 0)


async def _live(pool: Pool, drawn: Graph, orders: list[OrderReport], orders_at: dict[str, int]) -> LiveGraph:
    jobs = [node.job for node in drawn.nodes if node.job]
    return LiveGraph(
        graph=drawn,
        statuses={row[0]: row[1] for row in await pool.fetch(_STATUSES, jobs)},
        deadlines=list((await read_most_urgent(pool, jobs)).values()),
        orders=orders,
        orders_at=orders_at,
    )
