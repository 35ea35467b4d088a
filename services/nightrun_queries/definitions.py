"""Reads the definitions in force, and says which of them are at work."""

import asyncio
from collections.abc import Sequence
from typing import Any

from pydantic_core import from_json

from nightrun.model.estate import KINDS, Definitions, Origin
from nightrun.model.status import FINAL
from nightrun.runtime.postgres.database import Pool
from nightrun_queries.jobs import with_contents
from nightrun_queries.sql import names_for, one_of

Bodies = dict[str, dict[str, Any]]
"""By kind and name, with the keys of the YAML format."""

_STORED = """
    SELECT {} FROM gateway.definitions
    LEFT JOIN dependencies.jobs_view ON kind = 'jobs' AND job = name
    WHERE kind = ANY($1) AND ($2::text[] IS NULL OR name = ANY($2))
    ORDER BY position, origin ->> 'file', (origin ->> 'line')::bigint, name
"""
_NAMES = "SELECT name FROM gateway.definitions WHERE kind = ANY($1)"
# A box whose member went in mid-run would succeed without it, or repeat it when its file came back.
_BUSY = f"""
WITH RECURSIVE inside (job, box) AS (
    SELECT member.job, box FROM dependencies.jobs_view member JOIN dependencies.unfinished_view run ON run.job = box
    UNION SELECT member.job, inside.box FROM dependencies.jobs_view member JOIN inside ON member.box = inside.job
)
SELECT 'jobs', job, 'it is in box ' || min(box) || ', whose run is unfinished' FROM inside GROUP BY job
UNION ALL
SELECT 'jobs', job, 'its run ' || min(run) || ' is unfinished' FROM dependencies.runs_view
WHERE "end" IS NULL AND status NOT IN {one_of(FINAL)} GROUP BY job
UNION ALL
SELECT 'chains', chain, 'it has unfinished orders' FROM dependencies.orders_view WHERE "end" IS NULL GROUP BY chain"""


async def read_revision(pool: Pool) -> int | None:
    """The number of the latest change that was accepted."""
    number: int | None = await pool.fetchval("SELECT number FROM gateway.revision_view")
    return number


async def read_bodies(pool: Pool, kinds: Sequence[str], pattern: str | None, *, contents: bool = False) -> Bodies:
    """With `contents`, a box that matches brings all that is inside it."""
    if (names := await names_for(pattern or None, pool, _NAMES, kinds)) and contents:
        names = await with_contents(pool, names)
    return await asyncio.to_thread(_bodies, kinds, await pool.fetch(_STORED.format("kind, name, body"), kinds, names))


async def read_estate(pool: Pool) -> tuple[Definitions, dict[tuple[str, str], Origin]]:
    """With the origin of each definition, by kind and name."""
    rows = await pool.fetch(_STORED.format("kind, name, body, origin"), KINDS, None)

    def parsed() -> tuple[Definitions, dict[tuple[str, str], Origin]]:
        origins = {(row["kind"], row["name"]): Origin(**row["origin"]) for row in rows}
        return Definitions.model_validate(_bodies(KINDS, rows)), origins

    return await asyncio.to_thread(parsed)


async def read_busy(pool: Pool) -> dict[tuple[str, str], str]:
    """By kind and name, why a job or chain should not be removed now."""
    return {(kind, name): reason for kind, name, reason in await pool.fetch(_BUSY)}


def _bodies(kinds: Sequence[str], rows: Sequence[Any]) -> Bodies:
    bodies: Bodies = {kind: {} for kind in kinds}
    for row in rows:
        bodies[row["kind"]][row["name"]] = from_json(row["body"])
    return bodies
