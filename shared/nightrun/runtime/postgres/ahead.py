"""Writes the rows of a large commit before it comes, so that the commit itself is short.

They go into an open transaction on a second connection, where nobody sees them and a crash undoes them. The commit that
writes those same rows joins that transaction, and sends only what differs from them. If any other commit touches one of
them, the transaction is dropped. So a wrong guess costs time, and changes nothing in what is stored.
"""

import asyncio
from collections.abc import Iterable, Iterator
from copy import copy
from itertools import islice
from typing import Any

import structlog

from nightrun.runtime.postgres.store import Store
from nightrun.tables import Foreseen, Table

_ROWS_AT_A_TIME = 500
"""Other commits wait while these are written."""
_BEGIN = "SET idle_in_transaction_session_timeout = '20s'; BEGIN"

Tables = list[Table[Any, Any]]

log = structlog.get_logger()


class WritingAhead:
    """All of a service's commits must pass through it. One that did not could wait for the transaction's locks."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._turn = asyncio.Lock()
        self._writer: asyncio.Task[None] | None = None
        self._second: Store | None = None
        self._sent: dict[str, Table[Any, Any]] = {}

    def begin(self, rows: Iterable[Foreseen]) -> asyncio.Task[None]:
        """The rows are taken a few at a time, between other commits. Nothing may change them afterwards."""
        self.drop()
        self._writer = asyncio.create_task(self._write(iter(rows)))
        return self._writer

    def drop(self) -> None:
        if self._writer:
            self._writer.cancel()
        if self._second:
            self._second.connection.terminate()
        self._writer, self._second, self._sent = None, None, {}

    async def commit(self, tables: Tables) -> None:
        async with self._turn:
            if not (self._second and self._is_touched_by(tables) and await self._join(self._second, tables)):
                try:
                    await self._store.commit(tables)
                except BaseException:
                    self.drop()  # The search for the row at fault commits by itself.
                    raise

    async def _write(self, rows: Iterator[Foreseen]) -> None:
        try:
            self._second = second = await self._store.second()
            await second.connection.execute(_BEGIN)
            some, statement = await _next_rows(second, rows)
            while some:
                async with self._turn:
                    _note(some, self._sent)
                    writing = second.connection.execute(*statement)
                    _, (some, statement) = await asyncio.gather(writing, _next_rows(second, rows))
        except Exception as error:
            log.warning("not_written_ahead", error=repr(error))
            self.drop()

    def _is_touched_by(self, tables: Tables) -> bool:
        return any(
            not rows.keys().isdisjoint(earlier.keys())
            for table in tables
            if (sent := self._sent.get(table.name)) is not None
            for rows in (table.written, table.deleted)
            for earlier in (sent.written, sent.deleted)
        )

    async def _join(self, second: Store, tables: Tables) -> bool:
        """Whether the tables have been committed. Either way, the transaction is over."""
        try:
            by_name = {table.name: table for table in tables}
            if not all(name in by_name and _covers(by_name[name], sent) for name, sent in self._sent.items()):
                log.info("writing_ahead_dropped")
                return False
            try:
                await second.commit([_rest_of(table, self._sent.get(table.name)) for table in tables])
                await second.connection.execute("SELECT")  # There may have been nothing left to send.
            except Exception as error:
                log.warning("not_written_ahead", error=repr(error))
                return False
            await second.connection.execute("COMMIT")
        finally:
            self.drop()
        for table in tables:
            table.mark_stored()
        log.info("written_ahead")
        return True


async def _next_rows(store: Store, rows: Iterator[Foreseen]) -> tuple[list[Foreseen], list[str]]:
    """They are made while PostgreSQL writes those before them."""
    await asyncio.sleep(0)
    some = list(islice(rows, _ROWS_AT_A_TIME))
    return some, store.statement_for(_note(some, {}))


def _note(rows: Iterable[Foreseen], by_name: dict[str, Table[Any, Any]]) -> Tables:
    for table, row, is_deleted in rows:
        if table.name not in by_name:
            by_name[table.name] = Table(table.name, table.row_type, *table.key_columns)
        noted = by_name[table.name]
        (noted.deleted if is_deleted else noted.written)[table.key_of(row)] = row
    return list(by_name.values())


def _covers(table: Table[Any, Any], sent: Table[Any, Any]) -> bool:
    """Whether it has a change for each row that was sent."""
    written, deleted = table.written, table.deleted
    return all(key in written or key in deleted for rows in (sent.written, sent.deleted) for key in rows)


def _rest_of(table: Table[Any, Any], sent: Table[Any, Any] | None) -> Table[Any, Any]:
    """What is left to store of its changes."""
    rest, (written, deleted) = copy(table), ({}, {}) if sent is None else (sent.written, sent.deleted)
    rest.written = {key: row for key, row in table.written.items() if row != written.get(key)}
    rest.deleted = {key: row for key, row in table.deleted.items() if key not in deleted}
    return rest
