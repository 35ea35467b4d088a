"""A standby's copy of its service's state, which follows the commits, so that a takeover reads only the last few.

The active instance does nothing for it. The copy is never trusted to be up to date: it is brought up to date once
more after the takeover has fenced the old instance out, when nobody else can commit.
"""

import time
from typing import Generic

import asyncpg
import structlog

from nightrun.core import S
from nightrun.garbage_collection import uncollected
from nightrun.runtime.postgres import mirror
from nightrun.runtime.postgres.database import Connection
from nightrun.runtime.postgres.store import empty_state, load_state
from nightrun.tables import Replaced

_LOOK_EVERY = 3.0
"""Seconds. Each look passes over all of the service's rows in PostgreSQL."""
_MOST_UNINDEXED = 2000
"""Replaced rows. Mending the indexes has a cost however few they are, and a takeover must mend what is left."""
# Else a standby that froze during a look would hold up vacuums and migrations for ever.
_LIMIT_THE_LOOK = "SET LOCAL idle_in_transaction_session_timeout = '5min'"

log = structlog.get_logger()


class Standby(Generic[S]):
    def __init__(self, state_type: type[S], zone: str) -> None:
        self._state_type, self._zone = state_type, zone
        self._copy: tuple[S, mirror.Moment] | None = None
        self._unindexed: Replaced = {}
        self._next_look = 0.0

    async def follow(self, connection: Connection) -> None:
        """Looks, if it is time to."""
        if time.monotonic() < self._next_look:
            return
        is_first = self._copy is None
        try:
            await self._look(connection, _MOST_UNINDEXED)
        except (ValueError, asyncpg.SyntaxOrAccessError) as error:  # A newer Nightrun has written what it cannot read.
            log.warning("standby_cannot_follow", error=str(error)[:1000])
            self._next_look = float("inf")
            return
        self._next_look = time.monotonic() + _LOOK_EVERY
        if is_first:
            log.info("standby_following")

    async def take_state(self, connection: Connection) -> S:
        """As it is committed. An instance that has not followed loads it all."""
        state, self._copy = await self._look(connection, most_unindexed=0), None
        return state

    async def _look(self, connection: Connection, most_unindexed: int) -> S:
        copy, self._copy = self._copy, None  # A look that fails leaves no copy.
        with uncollected():
            async with connection.transaction(isolation="repeatable_read", readonly=True):
                await connection.execute(_LIMIT_THE_LOOK)
                moment = await mirror.moment_of(connection)
                if copy and await self._is_of_this_installation(connection, copy[0]):
                    state, seen = copy
                    if seen != moment:
                        await self._catch_up(connection, state, seen)
                else:
                    state, self._unindexed = await load_state(connection, self._state_type, self._zone), {}
            if sum(map(len, self._unindexed.values())) > most_unindexed:
                state, self._unindexed = state.renewed(self._unindexed), {}
        self._copy = state, moment
        return state

    async def _is_of_this_installation(self, connection: Connection, state: S) -> bool:
        """A restore makes another."""
        stored = await empty_state(connection, self._state_type, self._zone)
        return (stored.generation, stored.secret) == (state.generation, state.secret)

    async def _catch_up(self, connection: Connection, state: S, seen: mirror.Moment) -> None:
        changes = await mirror.look(connection, state, seen)
        for table in state.tables():
            had = table.take_stored({table.key_of(change.row): change.new for change in changes.get(table.name, ())})
            self._unindexed[table.name] = had | self._unindexed.get(table.name, {})
