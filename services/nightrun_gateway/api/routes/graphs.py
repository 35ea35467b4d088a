"""The part of the HTTP API that draws boxes, chains and a job's neighbourhood."""

from typing import Annotated

from fastapi import APIRouter, Query

from nightrun.errors import NightrunError
from nightrun.messages.commands import JobReference
from nightrun.model.values import Text
from nightrun.reports.graphs import Choices, LiveGraph
from nightrun_gateway.api.backend import Uses
from nightrun_gateway.api.parameters import Sees
from nightrun_queries.graphs.live import read_chain_graph, read_choices, read_job_graph

router = APIRouter()


@router.get("/graph")
async def graph(
    backend: Uses,
    sight: Sees,
    job: JobReference | None = None,
    chain: JobReference | None = None,
    depth: Annotated[int, Query(ge=0, le=20)] = 1,
) -> LiveGraph:
    """A chain's steps, or a job with its members and what is within `depth` conditions of them: about 300 at most."""
    if job and not chain:
        return await read_job_graph(backend.pool, await backend.outline.current(), job, depth)
    if chain and not job:
        sight.require("chains", chain)
        return await read_chain_graph(backend.pool, backend.forecaster, chain)
    raise NightrunError("a graph is of either a job or a chain")


@router.get("/graphs")
async def graphs(backend: Uses, sight: Sees, search: Text = "") -> Choices:
    """Up to 200 boxes and chains whose names hold `search`: first those that failed, then those under way."""
    return await read_choices(backend.pool, await backend.outline.current(), search, sight.reads)
