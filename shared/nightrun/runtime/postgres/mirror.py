"""Follows another service's tables, and parses only the rows that have changed since the last look."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from nightrun.core import State
from nightrun.runtime.postgres.database import Connection
from nightrun.runtime.postgres.store import parse_rows
from nightrun.tables import Table

_AT_A_TIME = 200
"""Parsing holds the interpreter's lock, so a thread that does it must stop often."""


@dataclass
class Look:
    """A version is a row's key and the transaction that wrote it."""

    versions: list[str]
    texts: dict[str, str]
    """Of the rows that are new to the mirror, by version."""


class Mirror:
    def __init__(self) -> None:
        self._rows: defaultdict[str, dict[str, Any]] = defaultdict(dict)

    async def look(self, connection: Connection, state: State) -> dict[str, Look]:
        """At the tables that have changed. The connection must be in a REPEATABLE READ transaction."""
        looks = {}
        for table in (table for table in state.tables() if table.loaded != "false"):
            key, known = ", ".join(table.key_columns), self._rows[table.name]
            version = f"concat(xmin, ' ', ROW({key}))"
            source = f"FROM {state.service}.{table.name} t WHERE ({table.loaded})"
            versions = await connection.fetchval(f"SELECT ARRAY(SELECT {version} {source} ORDER BY {key})")
            writers = {each.partition(" ")[0] for each in versions if each not in known}
            query = f"SELECT {version}, to_json(t)::text {source} AND xmin::text IN (SELECT unnest($1::text[]))"
            found = await connection.fetch(query, list(writers)) if writers else []
            if found or len(versions) != len(known):
                looks[table.name] = Look(versions, {row[0]: row[1] for row in found})
        return looks

    def fill(self, state: State, looks: dict[str, Look]) -> None:
        """Rows are shared with the states that were filled before, so nothing may change them."""
        for table in state.tables():
            if look := looks.get(table.name):
                known = self._rows[table.name] | dict(_parsed(table, look.texts))
                self._rows[table.name] = {version: known[version] for version in look.versions}
            table.rows = {table.key_of(row): row for row in self._rows[table.name].values()}


def _parsed(table: Table[Any, Any], texts: dict[str, str]) -> Iterator[tuple[str, Any]]:
    versions = list(texts)
    for first in range(0, len(versions), _AT_A_TIME):
        some = versions[first : first + _AT_A_TIME]
        yield from zip(some, parse_rows(table, (texts[version] for version in some)), strict=True)
