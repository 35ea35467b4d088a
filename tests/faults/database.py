"""In place of PostgreSQL: it takes the statements that the services make, and its commits go wrong."""

import asyncio
import json
import re
from collections import Counter, defaultdict
from collections.abc import Callable
from functools import cache
from typing import Any

from pydantic_core import from_json, to_json

from faults.fate import Fate

Row = dict[str, Any]


class Crash(Exception):
    """Ends a process, as any fault does."""

    def __init__(self, *, all_is_stored: bool = False) -> None:
        self.all_is_stored = all_is_stored


@cache
def _steps(statement: str) -> list[tuple[str, str, list[str]]]:
    """Of `Store.commit`: for each value, its verb, on which table, and by which key."""
    steps = []
    for step in re.split(r"\bs\d+ AS \(", statement)[1:]:
        verb, table = re.match(r"(INSERT INTO|UPDATE|DELETE FROM) (\S+)", step).groups()
        conflict = re.search(r"ON CONFLICT \((.*?)\)", step)
        steps.append((verb, table, conflict[1].split(", ") if conflict else re.findall(r"\bt\.(\w+) =", step)))
    return steps


class Database:
    def __init__(self, fate: Fate) -> None:
        self._fate = fate
        self.tables: defaultdict[str, dict[tuple[Any, ...], Row]] = defaultdict(dict)
        self.epochs: Counter[str] = Counter()

    def rows(self, table: str) -> list[Row]:
        return list(self.tables[table].values())

    def commit(self, statement: str, values: tuple[str, ...]) -> bool:
        """False if it is fenced out."""
        fence = re.search(r"nightrun\.fence\('(\w+)', (\d+)\)", statement)
        if fence and self.epochs[fence[1]] != int(fence[2]):
            self._fate.counts["commits fenced out"] += 1
            self._fate.note(fence[1], f"a commit of epoch {fence[2]} is fenced out")
            return False
        self._fate.counts["commits"] += 1
        for (verb, table, key_columns), value in zip(_steps(statement), values, strict=True):
            for row in from_json(value):
                assert not table.endswith(".dead_letters"), f"the rules failed: {row['error']} on {row['message']}"
                key = tuple(row[column] for column in key_columns)
                if verb == "DELETE FROM":
                    self.tables[table].pop(key, None)
                elif verb == "UPDATE":
                    self.tables[table][key] = self.tables[table][key] | row
                else:
                    self.tables[table][key] = row
        return True

    async def fetchval(self, query: str, *values: Any) -> Any:
        if "gateway.revisions_view" in query:
            return json.dumps(self.tables["gateway.revisions"][values][query.split()[1].removesuffix("::text")])
        if "dependencies.past_runs" in query:
            rows = [row for _, row in sorted(self.tables["dependencies.past_runs"].items())]
            found = [row for row in rows if row["date"] == str(values[0]) and values[1] in row["results"]]
            return json.dumps(found[-1]) if found else None
        return {"generation": 1, "secret": "secret"}[re.fullmatch(r"SELECT (\w+) FROM nightrun.installation", query)[1]]

    async def fetch(self, query: str, *values: Any) -> list[Any]:
        if load := re.fullmatch(r"SELECT to_json\(t\)::text FROM (\S+) t WHERE (\w+)( IS NULL)? ORDER BY .*", query):
            table, where, is_column = load.groups()
            rows = [] if where == "false" else [row for _, row in sorted(self.tables[table].items())]
            return [(to_json(row).decode(),) for row in rows if not is_column or row[where] is None]
        if "FROM gateway.commands WHERE id = ANY" in query:
            return list(filter(None, (self.tables["gateway.commands"].get((id,)) for id in values[0])))
        if "FROM dependencies.events_view" in query:
            return [(json.dumps(row),) for row in self.rows("dependencies.events")[values[0] :]]
        is_empty = any(f"gateway.{view}_view" in query for view in ("routing", "letters", "forecast"))
        assert is_empty, f"tests/faults/database.py does not know the query {query}"
        return []


class Connection:
    """The one on which an instance commits."""

    def __init__(self, database: Database, fate: Fate, name: str, on_freeze: Callable[[], None]) -> None:
        self._database, self._fate, self._name, self._on_freeze = database, fate, name, on_freeze
        self.fetch, self.fetchval = database.fetch, database.fetchval

    def is_closed(self) -> bool:
        """Never, so that nothing but the epoch stops an instance that has been replaced."""
        return False

    async def execute(self, statement: str, *values: str) -> None:
        fate, name = self._fate, self._name
        if fate.strikes("crash before a commit", 0.004, name):
            raise Crash
        if fate.strikes("time-out of a commit that failed", 0.002, name):
            await fate.pause(5)
            raise Crash
        if fate.strikes("time-out of a commit that is still on its way", 0.003, name):
            asyncio.get_running_loop().call_later(fate.uniform(0, 3), self._database.commit, statement, values)
            raise Crash
        await self._maybe_freeze("frozen before a commit")
        await fate.pause(0.003, 0.003, 0.05)
        if not self._database.commit(statement, values):
            raise Crash
        if fate.strikes("crash between a commit and publishing", 0.006, name):
            raise Crash(all_is_stored=True)
        if fate.strikes("time-out of a commit that happened", 0.002, name):
            await fate.pause(5)
            raise Crash
        await self._maybe_freeze("frozen between a commit and publishing")

    async def _maybe_freeze(self, fault: str) -> None:
        if self._fate.strikes(fault, 0.003, self._name):
            self._on_freeze()
            await self._fate.pause(5, 30)
