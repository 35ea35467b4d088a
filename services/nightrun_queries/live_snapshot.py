"""A snapshot that is brought up to date for each question, at the cost of what has changed."""

import asyncio
from collections.abc import Callable
from datetime import UTC, datetime
from typing import TypeVar

from nightrun.runtime.postgres.database import Pool
from nightrun.runtime.postgres.mirror import Look, Mirror
from nightrun_calendar.rules.state import Calendar
from nightrun_dependencies.rules.state.night import Night
from nightrun_locks.rules.state import LocksState
from nightrun_queries.snapshot import Snapshot
from nightrun_queries.sql import one_moment

Answer = TypeVar("Answer")


class _Night(Night):
    """Takes over the triggers of jobs that have not changed, as parsing conditions is most of the cost of indexing."""

    _inherited: frozenset[str] = frozenset()

    def inherit(self, old: Night) -> None:
        """A job's triggers follow from its definition and its override."""
        rows, jobs = self.definitions.rows, self.jobs.rows
        self._inherited = frozenset(
            name
            for name, row in old.definitions.rows.items()
            if rows.get(name) is row and jobs[name].override == old.jobs.rows[name].override
        )
        for name in old.definitions.rows.keys() - self._inherited:
            old.unindex(name)
        self.triggers = old.triggers

    def index(self, name: str) -> None:
        if name in self._inherited:
            self.boxes.index(name)
        else:
            super().index(name)


class LiveSnapshot:
    def __init__(self, pool: Pool, zone: str) -> None:
        self._pool, self._zone = pool, zone
        self._one_at_a_time = asyncio.Lock()
        self._kept: tuple[Snapshot, list[Mirror]] | None = None
        self._prepared_for: int | None = None

    async def ask(self, question: Callable[[Snapshot], Answer]) -> Answer:
        """The question runs in a thread. It must neither change the snapshot nor keep it."""
        # Shielded, or a caller that gives up would free the lock while the thread is still at work.
        return await asyncio.shield(self._ask(question))

    async def prepare(self, revision: int | None) -> None:
        """Parses a new revision before anybody waits for it."""
        if revision != self._prepared_for:
            self._prepared_for = revision
            await self.ask(lambda _: None)

    async def _ask(self, question: Callable[[Snapshot], Answer]) -> Answer:
        async with self._one_at_a_time:
            # An update that fails half way leaves nothing behind.
            kept, self._kept = self._kept, None
            self._kept = snapshot, _ = await self._updated(kept)
            snapshot.night.now = snapshot.locks.now = snapshot.calendar.now = datetime.now(UTC)
            return await asyncio.to_thread(question, snapshot)

    async def _updated(self, kept: tuple[Snapshot, list[Mirror]] | None) -> tuple[Snapshot, list[Mirror]]:
        async with one_moment(self._pool) as connection:
            generation = await connection.fetchval("SELECT generation FROM nightrun.installation")
            if kept is None or kept[0].night.generation != generation:
                empty = Snapshot(*(kind(self._zone, generation) for kind in (Night, LocksState, Calendar)))  # type: ignore[arg-type]
                kept = empty, [Mirror(), Mirror(), Mirror()]
                for state in (empty.night, empty.locks, empty.calendar):
                    state.build_indexes()
            old, mirrors = kept
            states = (old.night, old.locks, old.calendar)
            looks = [await mirror.look(connection, state) for mirror, state in zip(mirrors, states, strict=True)]
        return await asyncio.to_thread(_rebuilt, old, mirrors, looks), mirrors


def _rebuilt(old: Snapshot, mirrors: list[Mirror], looks: list[dict[str, Look]]) -> Snapshot:
    zone, generation = old.night.zone, old.night.generation
    new = Snapshot(
        _Night(zone, generation) if looks[0] else old.night,
        LocksState(zone, generation) if looks[1] else old.locks,
        Calendar(zone, generation) if looks[2] else old.calendar,
    )
    for state, mirror, changes in zip((new.night, new.locks, new.calendar), mirrors, looks, strict=True):
        if changes:
            mirror.fill(state, changes)
            if isinstance(state, _Night):
                state.inherit(old.night)
            state.build_indexes()
    return new
