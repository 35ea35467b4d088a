"""What the queries' SQL shares."""

import re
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
    if pattern is None or pattern == "*":
        return None
    if not is_pattern(pattern):
        return [pattern]
    query = f"SELECT ARRAY(SELECT name FROM ({candidates}) known (name) WHERE name LIKE ${len(values) + 1})"
    start, bracket, _ = pattern.partition("[")  # LIKE has no sets of characters, so it only narrows the choice.
    return matching(pattern, await pool.fetchval(query, *values, as_like(start) + "%" * len(bracket)))


def as_like(text: str) -> str:
    """A pattern for LIKE, from one that has `*` and `?`."""
    return re.sub(r"[\\%_]", r"\\\g<0>", text).replace("*", "%").replace("?", "_")
