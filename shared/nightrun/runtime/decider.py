"""Puts a batch of messages to a core, in such a way that one bad message blocks nothing."""

import uuid
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Generic, Literal, Self

import structlog

from nightrun.core import Core, S
from nightrun.garbage_collection import uncollected
from nightrun.messages.base import Message, Undecidable
from nightrun.runtime.postgres.store import UNSTORABLE, Store, load_state
from nightrun.runtime.postgres.undoing import note_touches, undone
from nightrun.tables import Table

_TIMERS_IN_A_BATCH = 2000

log = structlog.get_logger()


@dataclass(slots=True)
class DeadLetter:
    id: str
    at: datetime
    message: str
    error: str


class Decider(Generic[S]):
    def __init__(self, core: Core[S], store: Store, state: S) -> None:
        self._core, self._store, self.state = core, store, state
        self._dead_letters: Table[str, DeadLetter] = Table("dead_letters", DeadLetter, "id", loaded="false")
        self._now = state.booted_at = datetime.now(UTC)
        self._timers = True
        self._failures: dict[int, list[str]] = {}
        """By place in the batch. A message that fails becomes `Undecidable`, and if that fails too, is left out."""

    @classmethod
    async def load(cls, core: Core[S], store: Store, zone: str) -> Self:
        with uncollected():
            return cls(core, store, await load_state(store.connection, core.state_type, zone))

    def tables(self) -> list[Table[Any, Any]]:
        return [*self.state.tables(), self._dead_letters]

    def dead_letter(self, message: str, error: str) -> None:
        log.error("dead_letter", message=message[:300], error=error[:1000])
        self._dead_letters.archive(DeadLetter(uuid.uuid4().hex, datetime.now(UTC), repr(message), repr(error)))

    async def decide(self, messages: Sequence[Message], *, timers: bool = True) -> None:
        """Decides the messages, then the timers that are due. The caller commits `tables` before it asks again."""
        self._now, self._failures, self._timers = datetime.now(UTC), {}, timers
        note_touches(self.state)
        await self._decide_all(messages)

    async def decide_again(self, messages: Sequence[Message]) -> None:
        """After a commit that PostgreSQL refused: stores message by message, on trial, to find those at fault."""
        is_storable = False
        while not is_storable:
            await self._undo()
            async with self._store.rehearsal():
                is_storable = await self._try_all(messages, store_each=True)
        await self._undo()
        await self._decide_all(messages)

    async def _decide_all(self, messages: Sequence[Message]) -> None:
        while not await self._try_all(messages, store_each=False):
            await self._undo()

    async def _undo(self) -> None:
        """The rules may have stopped half-way, so the batch begins again from what is stored."""
        connection, booted_at = self._store.connection, self.state.booted_at
        try:
            self.state = await undone(connection, self.state)
        except Exception:  # To exit would not do, as the message would come again.
            log.exception("batch_not_undone")
            self.state = await load_state(connection, self._core.state_type, self.state.zone)
            self.state.booted_at = booted_at
        note_touches(self.state)

    async def _try_all(self, messages: Sequence[Message], *, store_each: bool) -> bool:
        """Stops at the first message that fails."""
        for place, message in enumerate(self._with_timers(messages)):
            try:
                match self._failures.get(place):
                    case None:
                        self._core.decide(self.state, message, self._now)
                    case [error]:
                        self._core.decide(self.state, Undecidable(message=message, error=error), self._now)
            except Exception as fault:
                return self._fail(place, message, fault)
            if store_each:
                try:
                    await self._store.commit(self.state.tables())
                except UNSTORABLE as fault:
                    return self._fail(place, message, fault)
        return True

    def _fail(self, place: int, message: Message, fault: Exception) -> Literal[False]:
        log.exception("rules_failed")
        self._failures.setdefault(place, []).append(repr(fault))
        self.dead_letter(message.encode(), repr(fault))
        return False

    def _with_timers(self, messages: Sequence[Message]) -> Iterator[Message]:
        yield from messages
        for _ in range(_TIMERS_IN_A_BATCH if self._timers else 0):
            if (message := self.state.take_timer(self._now)) is None:
                return
            yield message
