"""A blocking connection to a system's PostgreSQL."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import asyncpg

_PATIENCE = 600


@dataclass
class Database:
    _runner: asyncio.Runner
    _connection: "asyncpg.Connection[asyncpg.Record]"

    def value(self, query: str, *arguments: object) -> Any:
        return self._runner.run(self._connection.fetchval(query, *arguments))

    def execute(self, statement: str, *arguments: object) -> None:
        self._runner.run(self._connection.execute(statement, *arguments))


@contextmanager
def connected(url: str) -> Iterator[Database]:
    with asyncio.Runner(loop_factory=asyncio.new_event_loop) as runner:
        connection = runner.run(asyncpg.connect(url, command_timeout=_PATIENCE))
        try:
            yield Database(runner, connection)
        finally:
            connection.terminate()
