"""Loads a service's tables, and commits what changed in them as one statement."""

import dataclasses
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import asynccontextmanager
from functools import cache
from typing import Any, Self, cast

import asyncpg
from pydantic import BaseModel, TypeAdapter
from pydantic_core import PydanticSerializationError

from nightrun.core import S
from nightrun.runtime.postgres.database import Connection
from nightrun.runtime.postgres.watched_connection import WatchedConnection
from nightrun.tables import Table

UNSTORABLE = (
    asyncpg.DataError,
    asyncpg.IntegrityConstraintViolationError,
    asyncpg.ProgramLimitExceededError,
    PydanticSerializationError,
)
"""A commit that fails with one of these would fail again, as the fault is in its rows."""
# Plans are kept for the life of the connection, and one made for an empty table would scan a full one.
# A commit is acted on at once, so it must be on disk whatever the server does for others.
_SETTINGS = """
    SET enable_seqscan = off; SET enable_hashjoin = off; SET enable_mergejoin = off;
    SET plan_cache_mode = force_generic_plan;
    SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'
"""
_END_SECOND = """
    SELECT pg_terminate_backend(pid) FROM pg_stat_activity
    WHERE datname = current_database() AND usename = current_user AND application_name = $1
"""


def _second_of(service: str) -> str:
    return f"nightrun.{service} ahead"


@cache
def _adapter(row_type: type) -> TypeAdapter[list[Any]]:
    return TypeAdapter(list[row_type])  # type: ignore[valid-type]


def parse_rows(table: Table[Any, Any], texts: Iterable[str]) -> list[Any]:
    return _adapter(table.row_type).validate_json("[" + ",".join(texts) + "]")


async def load_tables(connection: Connection, service: str, tables: Iterable[Table[Any, Any]]) -> None:
    for table in tables:
        order = ", ".join(table.key_columns)
        query = f"SELECT to_json(t)::text FROM {service}.{table.name} t WHERE {table.loaded} ORDER BY {order}"
        found = await connection.fetch(query)
        rows = parse_rows(table, (record[0] for record in found))
        table.rows = {table.key_of(row): row for row in rows}
        table.mark_stored()


async def empty_state(connection: Connection, state_type: type[S], zone: str) -> S:
    state = state_type(zone, await connection.fetchval("SELECT generation FROM nightrun.installation"))
    state.secret = await connection.fetchval("SELECT secret FROM nightrun.installation")
    return state


async def load_state(connection: Connection, state_type: type[S], zone: str) -> S:
    state = await empty_state(connection, state_type, zone)
    await load_tables(connection, state.service, state.tables())
    state.build_indexes()
    return state


class Store:
    def __init__(self, connection: Connection, service: str, epoch: int) -> None:
        self.connection, self._service, self._epoch = connection, service, epoch

    @classmethod
    async def take_over(cls, connection: Connection, service: str) -> Self:
        """Fences out every earlier instance of the service."""
        await connection.execute(_SETTINGS)
        await connection.execute(_END_SECOND, _second_of(service))
        query = "UPDATE nightrun.epochs SET epoch = epoch + 1 WHERE service = $1 RETURNING epoch"
        return cls(connection, service, await connection.fetchval(query, service))

    async def second(self) -> Self:
        """The same, on a connection of its own. The next instance ends that, as it may hold locks."""
        setup = f"SET application_name = '{_second_of(self._service)}'; {_SETTINGS}"
        return type(self)(await cast(WatchedConnection, self.connection).another(setup), self._service, self._epoch)

    @asynccontextmanager
    async def rehearsal(self) -> AsyncIterator[None]:
        """What is committed within it is undone at its end."""
        transaction = self.connection.transaction()
        await transaction.start()
        try:
            yield
        finally:
            await transaction.rollback()

    async def commit(self, tables: list[Table[Any, Any]]) -> None:
        """One statement is one transaction, and one round trip."""
        if statement := self.statement_for(tables):
            await self.connection.execute(*statement)
            for table in tables:
                table.mark_stored()

    def statement_for(self, tables: list[Table[Any, Any]]) -> list[str]:
        """Its text and its values, or nothing if nothing has changed."""
        steps: list[str] = []
        values: list[str] = []
        for table in tables:
            for rows, statement, only in _parts(table):
                if rows:
                    include = {"__all__": {*table.key_columns, *only}} if only else None
                    values.append(_adapter(table.row_type).dump_json(list(rows.values()), include=include).decode())
                    name = f"{self._service}.{table.name}"
                    source = f"json_populate_recordset(NULL::{name}, ${len(values)})"
                    step = statement(name, source, only or table.row_type, table.key_columns)
                    steps.append(f"s{len(values)} AS ({step})")
        fence = f"SELECT nightrun.fence('{self._service}', {self._epoch})"
        return [f"WITH {', '.join(steps)} {fence}", *values] if steps else []


def _parts(table: Table[Any, Any]) -> tuple[tuple[dict[Any, Any], Callable[..., str], tuple[str, ...]], ...]:
    """Rows, with the statement that stores them and the columns that it is limited to."""
    if not table.closing:
        return (table.written, _upsert, ()), (table.deleted, _delete, ())
    kept = {key: row for key, row in table.written.items() if key in table}
    closed = {key: row for key, row in table.written.items() if key not in table}
    return (kept, _upsert, ()), (closed, _update, table.closing), (table.deleted, _delete, ())


@cache
def _update(name: str, source: str, columns: tuple[str, ...], key: tuple[str, ...]) -> str:
    updates = ", ".join(f'"{column}" = given."{column}"' for column in columns)
    return f"UPDATE {name} t SET {updates} FROM {source} given WHERE " + " AND ".join(f"t.{c} = given.{c}" for c in key)


@cache
def _upsert(name: str, source: str, row_type: Any, key: tuple[str, ...]) -> str:
    if issubclass(row_type, BaseModel):
        columns = [field.serialization_alias or column for column, field in row_type.model_fields.items()]
    else:
        columns = [field.name for field in dataclasses.fields(row_type)]
    updates = ", ".join(f'"{column}" = excluded."{column}"' for column in columns if column not in key)
    action = f"UPDATE SET {updates}" if updates else "NOTHING"
    return f"INSERT INTO {name} SELECT * FROM {source} ON CONFLICT ({', '.join(key)}) DO {action}"


@cache
def _delete(name: str, source: str, row_type: Any, key: tuple[str, ...]) -> str:
    return f"DELETE FROM {name} t USING {source} gone WHERE " + " AND ".join(f"t.{c} = gone.{c}" for c in key)
