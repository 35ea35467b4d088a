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
from nightrun_notifier.forecast import Forecast, may_threaten
from nightrun_notifier.rules import incidents, risks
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
_FORECAST_EVERY = 0.7
_FOR_THREATS, _THREATS_EVERY = timedelta(seconds=4), 0.1
"""How long after a failure its ERROR may wait for the forecast, and how often it looks meanwhile."""
# A letter about a letter is left out, or a fault in telling of one would never end.
_LETTERS = f"""
    SELECT position, time, service, letter FROM gateway.letters_view
    WHERE position > $1 AND value NOT LIKE '_{SetAside.__name__} %' ORDER BY position LIMIT {_PAGE}
"""
_HEARD = "SELECT agent FROM locks.agents_view WHERE agent = ANY($1) AND state NOT IN ('offline', 'absent', 'silent')"

log = structlog.get_logger()


class Follower:
    """Takes events from the topic, and from PostgreSQL those that the topic has lost or not yet brought."""

    def __init__(
        self, decider: Decider[Notifier], store: Store, deliverer: Deliverer, notified: Callable[[], None]
    ) -> None:
        self._deliverer = deliverer
        self._definitions: list[Record] | None = None
        self._revision: int | None = None
        """At which the jobs' places were read, if a team's channel needs them."""
        self._decider, self._store, self._notified = decider, store, notified
        self._offered: dict[int, Event] = {}
        self._more = asyncio.Event()
        self._letters_read_at = self._agents_read_at = 0.0
        self._forecast, self._looked_at = Forecast(store.connection), -_FORECAST_EVERY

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
                if time.monotonic() >= self._looked_at + _FORECAST_EVERY or any(map(may_threaten, events)):
                    await self._look()
                held = self._first_to_hold(events)
                caught_up = len(events) < _PAGE and not held
                ready = await self._forecast.with_threats([event for event in events if not held or event.id < held.id])
                news = await self._forecast.news() if caught_up else []
                heard = await self._agents_heard() if caught_up else []
                messages = [*await self._new_routing(), *ready, *await self._new_letters(), *news, *heard]
                before = self._decider.state.counted("notification")
                await self.decide(messages, "topic" if offered else "database", timers=alarm_is_due and caught_up)
            if held:
                await self._wait_for_threats(held)
            elif news and self._decider.state.counted("notification") - before >= risks.AT_ONCE:
                self._forecast.read_again()
            elif caught_up:
                await self._wait_for_news()

    async def _wait_for_news(self) -> None:
        """Of the forecast, it is told nothing: it looks, and more often if that has any deadlines."""
        until = time.monotonic() + min(_CHECK_EVERY, max(self._seconds_to_alarm(), 0.001))
        while True:
            left = until - time.monotonic()
            wait = min(left, _FORECAST_EVERY) if self._forecast.has_deadlines else left
            with suppress(TimeoutError):
                await asyncio.wait_for(self._more.wait(), wait)
                await asyncio.sleep(_GATHER)
                return
            if wait == left:
                return
            async with self._deliverer.turn:
                await self._look()
            if self._forecast.has_news:
                return

    async def _look(self) -> None:
        self._looked_at = time.monotonic()
        await self._forecast.look()

    def _first_to_hold(self, events: list[Event]) -> Event | None:
        """A failure of which the forecast has yet to say what it threatens. All that is later waits with it."""
        first = next((event for event in events if may_threaten(event) and self._may_wait(event)), None)
        pending = (not row.warned for row in self._decider.state.deadlines.values())
        arming = (event.type == "due" for event in events)
        return first if first and (self._forecast.has_deadlines or any(pending) or any(arming)) else None

    def _may_wait(self, event: Event) -> bool:
        # Its time is by another host's clock, which may be far ahead.
        return event.id > self._forecast.event and abs(datetime.now(UTC) - event.time) < _FOR_THREATS

    async def _wait_for_threats(self, event: Event) -> None:
        while self._may_wait(event):
            await asyncio.sleep(_THREATS_EVERY)
            async with self._deliverer.turn:
                await self._look()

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
        if rows == self._definitions and (self._revision is None or self._revision == await self._read_revision()):
            return []
        self._definitions, self._revision = rows, None
        fields: dict[str, dict[str, object]] = {"channels": {}, "notify": {}, "teams": {}, "folders": {}}
        for row in rows:
            fields[row["kind"]][row["name"]] = json.loads(row["body"])
            if row["kind"] == "channels":
                fields["folders"][row["name"]] = str(PurePath(row["file"]).parent)
        routing = Routing.model_validate(fields)
        if not any(routing.ownership.teams_of("channels", name) for name in routing.channels):
            return [routing]
        self._revision = await self._read_revision()
        places = await self._store.connection.fetch("SELECT * FROM gateway.placed_view")
        return [Routing.model_validate(fields | {"jobs": {name: place for name, *place in places}})]

    async def _read_revision(self) -> int:
        number: int = await self._store.connection.fetchval("SELECT number FROM gateway.revision_view")
        return number

    async def _new_letters(self) -> list[SetAside]:
        if time.monotonic() < self._letters_read_at + _CHECK_EVERY:
            return []
        self._letters_read_at = time.monotonic()
        rows = await self._store.connection.fetch(_LETTERS, self._decider.state.counted(LAST_LETTER))
        return [SetAside(**dict(row)) for row in rows]

    async def _agents_heard(self) -> list[incidents.AgentHeard]:
        """No event tells of the return of an agent that has no runs."""
        if time.monotonic() < self._agents_read_at + _CHECK_EVERY:
            return []
        self._agents_read_at = time.monotonic()
        silent = incidents.silent_agents(self._decider.state)
        rows = await self._store.connection.fetch(_HEARD, silent) if silent else []
        return [incidents.AgentHeard(agent=agent) for (agent,) in rows]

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
