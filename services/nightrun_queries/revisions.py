"""Reads the history of the definitions. A revision holds only what it changed, and is never pruned."""

import asyncio
from collections.abc import Collection
from typing import Any

from pydantic_core import from_json

from nightrun.changes.rollbacks import Move, Past, no_such_revision
from nightrun.changes.sources import Key
from nightrun.model.estate import Definitions, Origin
from nightrun.reports.revisions import RevisionReport
from nightrun.rights.ownership import Scope
from nightrun.runtime.postgres.database import Connection, Pool
from nightrun_queries.folders import read_folders
from nightrun_queries.sql import one_moment

_LIST = """
    SELECT number AS revision, r.at, actor,
           coalesce(command ->> 'source', (
               SELECT string_agg(path, ', ') FROM jsonb_array_elements_text(command -> 'load' -> 'paths') path
           )) AS source,
           coalesce(command ->> 'comment', 'rollback to revision ' || (command ->> 'revision')) AS comment
    FROM gateway.revisions r JOIN gateway.commands ON revision = number
    WHERE accepted ORDER BY number
"""
_CHANGES = """
    SELECT number, kind, name, change
    FROM gateway.revisions, jsonb_to_recordset(changes) AS (kind text, name text, change text) WHERE accepted
"""
_TOUCHED = f"SELECT number, kind, name, change FROM ({_CHANGES}) c WHERE number > $1 AND number <= $2 ORDER BY number"
_LAST_PUT = f"""
    SELECT number, array_agg(kind) AS kinds, array_agg(name) AS names FROM (
        SELECT DISTINCT ON (kind, name) * FROM ({_CHANGES}) c
        JOIN unnest($2::text[], $3::text[]) AS wanted (kind, name) USING (kind, name)
        WHERE number <= $1 ORDER BY kind, name, number DESC
    ) latest WHERE change <> 'removed' GROUP BY number ORDER BY number
"""
_LATER = """
    SELECT moves, (content -> 'renamed')::jsonb AS renamed, (content -> 'removed' -> 'jobs')::jsonb AS removed
    FROM gateway.revisions WHERE accepted AND number > $1 ORDER BY number
"""
_LAST_DECIDED = """
    SELECT value - (SELECT count(*) FROM gateway.revisions WHERE accepted IS NULL)
    FROM gateway.counters WHERE name = 'revision'
"""
_ANY = 2**63 - 1


async def read_revisions(pool: Pool, scope: Scope | None = None) -> list[RevisionReport]:
    """Those that changed something of the scope's."""
    listed = [RevisionReport(**row) for row in await pool.fetch(_LIST)]
    if scope is None or scope.is_everything:
        return listed
    rows = await pool.fetch(f"SELECT number, array_agg(kind), array_agg(name) FROM ({_CHANGES}) c GROUP BY number")
    own = await asyncio.to_thread(lambda: {each for each, kinds, names in rows if any(map(scope.has, kinds, names))})
    return [report for report in listed if report.revision in own]


async def read_versions(pool: Pool, first: int, second: int | None) -> tuple[Definitions, Definitions]:
    """At each of two revisions, the definitions that were touched between them. None is the one in force."""
    async with one_moment(pool) as connection:
        for number in filter(None, (first, second)):
            if not await _exists(connection, number):
                raise no_such_revision(number)
        other = _ANY if second is None else second
        keys = {(row["kind"], row["name"]) for row in await connection.fetch(_TOUCHED, *sorted((first, other)))}
        return await _defined_at(connection, first, keys), await _defined_at(connection, other, keys)


async def read_past(pool: Pool, number: int) -> Past:
    folders = tuple(report.folder for report in await read_folders(pool) if report.chain is None)
    async with one_moment(pool) as connection:
        last = await connection.fetchval(_LAST_DECIDED) or 0
        if not await _exists(connection, number):
            return Past(last_number=last, exists=False)
        touched = await connection.fetch(_TOUCHED, number, _ANY)
        last_changes = {(row["kind"], row["name"]): row["change"] for row in touched}
        definitions = await _defined_at(connection, number, last_changes)
        later = await connection.fetch(_LATER, number)
        moves = [Move.model_validate(move) for row in reversed(later) for move in row["moves"]]
        removed = {key for key, change in last_changes.items() if change == "removed"}
        unrecorded = removed - {(move.kind, move.name) for move in moves if move.to is None}
        moves += await _removals_of(connection, unrecorded)
    return Past.model_construct(
        last_number=last,
        definitions=definitions,
        absent=tuple((kind, name) for kind, name in last_changes if name not in definitions.of_kind(kind)),
        moves=tuple(moves),
        renamed=_names_then(later),
        folders=folders,
    )


async def _exists(connection: Connection, number: int) -> bool:
    return bool(await connection.fetchval("SELECT accepted FROM gateway.revisions WHERE number = $1", number))


async def _defined_at(connection: Connection, number: int, keys: Collection[Key]) -> Definitions:
    found: dict[Key, Any] = {}
    for row in await connection.fetch(_LAST_PUT, number, [key[0] for key in keys], [key[1] for key in keys]):
        text = await connection.fetchval("SELECT content::text FROM gateway.revisions WHERE number = $1", row["number"])
        found |= await asyncio.to_thread(_put_by, text, set(zip(row["kinds"], row["names"], strict=True)))
    return Definitions.of(found)


def _put_by(revision: str, wanted: set[Key]) -> dict[Key, Any]:
    """It validates no others, as one job may be wanted of a whole estate."""
    bodies = {
        kind: {name: body for name, body in named.items() if (kind, name) in wanted}
        for kind, named in from_json(revision)["put"].items()
    }
    return {(kind, name): each for kind, named in Definitions.model_validate(bodies) for name, each in named.items()}


async def _removals_of(connection: Connection, keys: set[Key]) -> list[Move]:
    """For revisions that recorded no moves: a definition was where it was last loaded from."""
    moves: list[Move] = []
    query = "SELECT number, origins FROM gateway.revisions WHERE accepted AND number < $1 ORDER BY number DESC LIMIT 1"
    before = _ANY
    while keys and (row := await connection.fetchrow(query, before)):
        before, origins = row
        found = {(kind, name) for kind, name in keys if name in origins.get(kind, ())}
        moves += [Move(kind=kind, name=name, was=Origin(**origins[kind][name])) for kind, name in found]
        keys = keys - found
    return moves + [Move(kind=kind, name=name, was=Origin(file="", line=0)) for kind, name in keys]


def _names_then(later: Collection[Any]) -> dict[str, str]:
    names: dict[str, str] = {}
    for row in later:
        carried = {new: names.get(old, old) for old, new in (row["renamed"] or {}).items()}
        for name in row["removed"] or ():
            names.pop(name, None)
        names |= carried
    return names
