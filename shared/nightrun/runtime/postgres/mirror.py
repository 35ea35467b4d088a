"""Follows another service's tables, and parses only the rows that have changed since the last look."""

from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

from nightrun.core import State
from nightrun.runtime.postgres.database import Connection
from nightrun.runtime.postgres.store import parse_rows
from nightrun.tables import Change, Changes, Table

_AT_A_TIME = 2000
_MOMENT = """
    SELECT pg_snapshot_xmax(s)::text::bigint, ARRAY(SELECT pg_snapshot_xip(s)::xid::text) FROM pg_current_snapshot() s
"""
# A row's `xmin` is the transaction that wrote it. Their numbers wrap round, which `age` allows for.
_IS_NEW = "age(xmin) BETWEEN 0 AND (SELECT age($1::text::xid)) OR xmin = ANY($2::text[]::xid[])"
_ALL_ROWS = "SELECT '{name}', (SELECT count(*) {source}), ARRAY(SELECT to_json(t)::text {source})"
# One pass counts the rows, and finds where the new ones are.
_NEW_ROWS = f"""
    SELECT '{{name}}', total, ARRAY(SELECT to_json(t)::text {{source}} AND ctid = ANY(places))
    FROM (SELECT count(*) AS total, array_agg(ctid) FILTER (WHERE {_IS_NEW}) AS places {{source}}) found
"""


class Moment(NamedTuple):
    """Which transactions a look has not seen."""

    first_unseen: int
    under_way: list[str]


async def moment_of(connection: Connection) -> Moment:
    [row] = await connection.fetch(_MOMENT)
    return Moment(*row)


async def look(connection: Connection, state: State, since: Moment | None, only: Collection[str] = ()) -> Changes:
    """How the stored rows differ from the state's. The connection must be in a REPEATABLE READ transaction."""
    tables = {
        table.name: table for table in state.tables() if table.loaded != "false" and (not only or table.name in only)
    }
    sources = {name: f"FROM {state.service}.{name} t WHERE ({table.loaded})" for name, table in tables.items()}
    form = _NEW_ROWS if since else _ALL_ROWS
    query = " UNION ALL ".join(form.format(name=name, source=source) for name, source in sources.items())
    unseen = (str(since.first_unseen % 2**32), since.under_way) if since else ()
    found: Changes = {}
    for name, count, texts in await connection.fetch(query, *unseen):
        table = tables[name]
        changes = list(_written(table, texts))
        if count != len(table) + sum(change.old is None for change in changes):
            rows = await connection.fetch(f"SELECT {', '.join(table.key_columns)} {sources[name]}")
            left = {tuple(row) if len(row) > 1 else row[0] for row in rows}
            changes += [Change(table.rows[key], None) for key in table.rows.keys() - left]
        if changes:
            found[name] = changes
    return found


def take_over(state: State, changes: Changes) -> None:
    """Changes the rows, and no index but that of the timers."""
    for table in state.tables():
        for old, new in changes.get(table.name, ()):
            if new is None:
                del table.rows[table.key_of(old)]
            elif table is state.timers:
                state.set_timer(new.name, new.at, new.message)
            else:
                table.rows[table.key_of(new)] = new
    state.timers.mark_stored()


def _written(table: Table[Any, Any], texts: list[str]) -> Iterator[Change]:
    for first in range(0, len(texts), _AT_A_TIME):
        for row in parse_rows(table, texts[first : first + _AT_A_TIME]):
            if row != (old := table.rows.get(table.key_of(row))):
                yield Change(old, row)
