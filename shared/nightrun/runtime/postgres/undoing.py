"""Undoes a batch that was not committed, by reading again the rows that its rules have touched."""

from collections.abc import Collection
from typing import Any

from pydantic_core import to_json

from nightrun.core import S, State
from nightrun.runtime.postgres.database import Connection
from nightrun.runtime.postgres.store import parse_rows
from nightrun.tables import Replaced, Table, Touched


def note_touches(state: State) -> None:
    """From now on. The state must be as it is stored."""
    for table in state.tables():
        if (touched := table.touched) is None:
            table.touched = None if table.loaded == "false" else Touched()
        elif touched.keys or touched.everything:
            table.touched = Touched()


async def undone(connection: Connection, state: S) -> S:
    """The state as it was at `note_touches`. It uses the given one up."""
    replaced: Replaced = {}
    for table in state.tables():
        if touched := table.touched:
            keys = touched.keys | table.rows.keys() if touched.everything else touched.keys
            # The key of a row that the batch has added may be one that PostgreSQL refuses.
            found = await _read(connection, state.service, table, keys - touched.added)
            replaced[table.name] = table.take_stored(dict.fromkeys(keys) | found)
    return state.renewed(replaced)


async def _read(connection: Connection, service: str, table: Table[Any, Any], keys: Collection[Any]) -> dict[Any, Any]:
    if not keys:
        return {}
    name, columns = f"{service}.{table.name}", table.key_columns
    wanted = [dict(zip(columns, key if columns[1:] else [key], strict=True)) for key in keys]
    is_wanted = " AND ".join(f"{column} = wanted.{column}" for column in columns)
    query = f"""
        SELECT to_json(t)::text FROM json_populate_recordset(NULL::{name}, $1) wanted,
        LATERAL (SELECT * FROM {name} WHERE {is_wanted} AND ({table.loaded})) t
    """
    found = await connection.fetch(query, to_json(wanted).decode())
    return {table.key_of(row): row for row in parse_rows(table, (record[0] for record in found))}
