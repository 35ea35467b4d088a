"""The shape that every service's rules have: a state, a message and the time go in; changes and messages come out."""

import heapq
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from typing import Any, ClassVar, Generic, Self, TypeVar

from nightrun.messages.base import Message, StoredMessage
from nightrun.tables import Replaced, Table


@dataclass(slots=True)
class Timer:
    name: str
    at: datetime
    message: StoredMessage


@dataclass(slots=True)
class Counter:
    name: str
    value: int


class State:
    service: ClassVar[str]

    def __init__(self, zone: str, generation: int) -> None:
        self.zone, self.generation = zone, generation
        self.secret = ""
        """The installation's, for signing jobs' tokens."""
        self.now = self.booted_at = datetime.fromtimestamp(0, UTC)
        self.outgoing: list[tuple[str, Message]] = []
        self.timers: Table[str, Timer] = Table("timers", Timer, "name")
        self.counters: Table[str, Counter] = Table("counters", Counter, "name")
        self._by_time: list[tuple[datetime, str]] = []

    def tables(self) -> list[Table[Any, Any]]:
        return self._tables

    @cached_property
    def _tables(self) -> list[Table[Any, Any]]:
        return [table for table in vars(self).values() if isinstance(table, Table)]

    def build_indexes(self) -> None:
        """Derives what is kept only in memory, once the tables are loaded."""
        self._sort_timers()

    def renewed(self, replaced: Replaced) -> Self:
        """What a fresh load of these rows would give. It uses this state up.

        The indexes may say anything of the rows that were replaced, but must be true of all others.
        """
        new = type(self)(self.zone, self.generation)
        new.secret, new.booted_at = self.secret, self.booted_at
        for empty, full in zip(new.tables(), self.tables(), strict=True):
            if full.loaded != "false":
                rows = full.rows
                empty.rows = {key: rows[key] for key in sorted(rows)} if replaced.get(full.name) else rows
        new.build_indexes_from(self, replaced)
        return new

    def build_indexes_from(self, old: Self, replaced: Replaced) -> None:
        """A state with an index that is slow to build takes that from `old`, and mends it."""
        self.build_indexes()

    def send(self, peer: str, message: Message) -> None:
        self.outgoing.append((peer, message))

    def take_outgoing(self) -> list[tuple[str, Message]]:
        """At the end of a batch."""
        outgoing, self.outgoing = self.outgoing, []
        return outgoing

    def counted(self, name: str) -> int:
        return self.counters[name].value if name in self.counters else 0

    def count(self, name: str) -> int:
        """The next number of a series that begins at 1 and has no gaps."""
        return self.counters.put(Counter(name, self.counted(name) + 1)).value

    def is_new(self, name: str, number: int) -> bool:
        """Whether the number differs from the last that was given under this name."""
        last = self.counted(name)
        return self.counters.put(Counter(name, number)).value != last

    def set_timer(self, name: str, at: datetime, message: Message) -> None:
        """Delivers a message to this service later. It replaces a timer of the same name."""
        self.timers.put(Timer(name, at, message))
        heapq.heappush(self._by_time, (at, name))
        if len(self._by_time) > 2 * len(self.timers) + 100:
            self._sort_timers()

    def next_timer(self) -> Timer | None:
        while self._by_time:
            at, name = self._by_time[0]
            if (timer := self.timers.get(name)) and timer.at == at:
                return timer
            heapq.heappop(self._by_time)
        return None

    def take_timer(self, now: datetime) -> Message | None:
        timer = self.next_timer()
        if timer is None or timer.at > now:
            return None
        self.timers.delete(timer.name)
        return timer.message

    def _sort_timers(self) -> None:
        self._by_time = sorted((timer.at, timer.name) for timer in self.timers.values())


S = TypeVar("S", bound=State)


@dataclass(frozen=True)
class Core(Generic[S]):
    state_type: type[S]
    rules: Callable[[S, Message], None]

    def decide(self, state: S, message: Message, now: datetime) -> None:
        state.now = now
        self.rules(state, message)
