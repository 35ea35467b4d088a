"""What the queries' SQL shares."""

from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager

from nightrun.model.patterns import is_pattern, matching
from nightrun.model.status import Status
from nightrun.runtime.postgres.database import Connection, Pool


def one_of(statuses: Iterable[Status]) -> str:
    """For `status IN ...`. It is part of the text, as a prepared plan cannot match a parameter to a partial index."""
    return "(" + ", ".join(f"'{status}'" for status in sorted(statuses)) + ")"


@asynccontextmanager
async def one_moment(pool: Pool) -> AsyncIterator[Connection]:
    """All that is read through this connection is of the same instant."""
    async with pool.acquire() as connection, connection.transaction(isolation="repeatable_read", readonly=True):
        yield connection


async def names_for(pattern: str | None, pool: Pool, candidates: str, *values: object) -> list[str] | None:
    """None stands for all. The query `candidates` is asked only for a pattern with wildcards."""
    if pattern is None or not is_pattern(pattern):
        return None if pattern is None else [pattern]
    return matching(pattern, [row[0] for row in await pool.fetch(candidates, *values)])
