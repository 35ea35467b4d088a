"""Puts every event to the notifier's rules, once and in order."""

import asyncio
import json
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import PurePath
from typing import Any

import structlog
from asyncpg import Record

from nightrun.messages.base import Message
from nightrun.messages.events import Event
from nightrun.runtime.decider import Decider
from nightrun.runtime.postgres.store import Store
from nightrun.tables import Table
from nightrun_notifier.delivery import Deliverer
from nightrun_notifier.rules.dead_letters import LAST_LETTER, SetAside
from nightrun_notifier.rules.rows import Routing
from nightrun_notifier.rules.state import Notifier

_PAGE = 1000
_CHECK_EVERY = 2.0
_GATHER = 0.05
"""Faust hands over a batch of events one by one, and each commit costs as much as dozens of them."""
_ON_THEIR_WAY = timedelta(milliseconds=200)
"""For the news of a try that ended just in time."""
_AFTER_AN_OUTAGE = timedelta(seconds=5)
"""For agents to report what ended while the whole scheduler was down."""
# A letter about a letter is left out, or a fault in telling of one would never end.
_LETTERS = f"""
    SELECT position, time, service, letter FROM gateway.letters_view
    WHERE position > $1 AND value NOT LIKE '_{SetAside.__name__} %' ORDER BY position LIMIT {_PAGE}
"""

log = structlog.get_logger()


class Follower:
    """Takes events from the topic, and from PostgreSQL those that the topic has lost or not yet brought."""

    def __init__(
        self, decider: Decider[Notifier], store: Store, deliverer: Deliverer, notified: Callable[[], None]
    ) -> None:
        self._deliverer = deliverer
        self._definitions: list[Record] | None = None
        self._decider, self._store, self._notified = decider, store, notified
        self._offered: dict[int, Event] = {}
        self._more = asyncio.Event()
        self._letters_read_at = 0.0

    def offer(self, record: bytes) -> None:
        try:
            event = Event.model_validate_json(record)
        except ValueError as error:
            log.error("event_unreadable", error=str(error)[:300])
            return
        if event.id > self._decider.state.last_event and len(self._offered) < _PAGE:
            self._offered[event.id] = event
            self._more.set()

    async def run(self) -> None:
        while True:
            self._more.clear()
            # A timer may fire only once the record itself shows that nothing came before it.
            alarm_is_due = self._seconds_to_alarm() <= 0
            async with self._deliverer.turn:
                offered = [] if alarm_is_due else self._take_offered()
                events = offered or await self._read_stored()
                caught_up = len(events) < _PAGE
                messages = [*await self._new_routing(), *events, *await self._new_letters()]
                await self.decide(messages, "topic" if offered else "database", timers=alarm_is_due and caught_up)
            if caught_up:
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._more.wait(), min(_CHECK_EVERY, max(self._seconds_to_alarm(), 0.001)))
                    await asyncio.sleep(_GATHER)

    def _seconds_to_alarm(self) -> float:
        state = self._decider.state
        if (timer := state.next_timer()) is None:
            return _CHECK_EVERY
        at = timer.at + _ON_THEIR_WAY if timer.at > state.booted_at else state.booted_at + _AFTER_AN_OUTAGE
        return (at - datetime.now(UTC)).total_seconds()

    def _take_offered(self) -> list[Event]:
        """Nothing, unless they follow on without a gap."""
        offered, self._offered = self._offered, {}
        last = self._decider.state.last_event
        fresh = sorted(number for number in offered if number > last)
        return [offered[number] for number in fresh] if fresh and fresh[-1] == last + len(fresh) else []

    async def _read_stored(self) -> list[Event]:
        query = f"SELECT to_json(e)::text FROM dependencies.events_view e WHERE id > $1 ORDER BY id LIMIT {_PAGE}"
        rows = await self._store.connection.fetch(query, self._decider.state.last_event)
        return [Event.model_validate_json(row[0]) for row in rows]

    async def _new_routing(self) -> list[Routing]:
        """It is read after the events, so it holds every `apply` that was answered before any of them."""
        rows = await self._store.connection.fetch("SELECT * FROM gateway.routing_view ORDER BY kind, name")
        if rows == self._definitions:
            return []
        self._definitions = rows
        fields: dict[str, dict[str, object]] = {"channels": {}, "notify": {}, "folders": {}}
        for row in rows:
            fields[row["kind"]][row["name"]] = json.loads(row["body"])
            if row["kind"] == "channels":
                fields["folders"][row["name"]] = str(PurePath(row["file"]).parent)
        return [Routing.model_validate(fields)]

    async def _new_letters(self) -> list[SetAside]:
        if time.monotonic() < self._letters_read_at + _CHECK_EVERY:
            return []
        self._letters_read_at = time.monotonic()
        rows = await self._store.connection.fetch(_LETTERS, self._decider.state.counted(LAST_LETTER))
        return [SetAside(**dict(row)) for row in rows]

    async def decide(
        self, messages: Sequence[Message], source: str, also: Sequence[Table[Any, Any]] = (), *, timers: bool = False
    ) -> None:
        """Within the deliverer' turn. `also` commits with what is decided."""
        await self._decider.decide(messages, timers=timers)
        channels = {delivery.channel for delivery in self._decider.state.deliveries.written.values()}
        raised = list(self._decider.state.notifications.written.values())
        await self._store.commit([*self._decider.tables(), *also])
        self._deliverer.dispatch(self._decider.state.routing, channels)
        for notification in raised:
            log.info("notified", job=notification.job, run=notification.run, reason=notification.reason, source=source)
            self._notified()
