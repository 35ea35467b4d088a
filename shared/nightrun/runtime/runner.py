"""Runs any core: take a batch, decide, commit once, publish."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import asynccontextmanager
from datetime import UTC, datetime
from typing import Any, Generic

from nightrun import topics
from nightrun.core import Core, S
from nightrun.links import Envelope, Links
from nightrun.messages.agent import FromAgent
from nightrun.messages.base import Message, StartPaused, decode
from nightrun.runtime.decider import Decider
from nightrun.runtime.kafka import wire
from nightrun.runtime.leases import Leases
from nightrun.runtime.postgres.ahead import WritingAhead
from nightrun.runtime.postgres.promotions import wait_until_whole
from nightrun.runtime.postgres.standby import Standby
from nightrun.runtime.postgres.store import UNSTORABLE, Store
from nightrun.runtime.postgres.stored_links import StoredLinks
from nightrun.runtime.postgres.takeover import deciding
from nightrun.runtime.preparation import Preparation
from nightrun.runtime.presence import Presence
from nightrun.runtime.tasks import Tasks
from nightrun.settings import ServiceSettings

_LONGEST_SLEEP = 1.0
"""Timers go by the wall clock, which can step while the process sleeps."""

Written = dict[str, list[Any]]
"""The rows that a commit wrote, by table."""


class Runner(Generic[S]):
    def __init__(
        self, decider: Decider[S], store: Store, stored: StoredLinks, carrier: wire.Wire, presence: Presence | None
    ) -> None:
        self._decider, self._store, self._stored, self._wire = decider, store, stored, carrier
        self._links, self._presence, self._leases = stored.links, presence, Leases()
        self._arrived: list[Envelope] = []
        self._own: list[tuple[Sequence[Message], asyncio.Future[None]]] = []
        self._wake = asyncio.Event()
        self.after_commit: list[Callable[[Written], None]] = []
        self.ahead = WritingAhead(store)
        self.preparation = Preparation(store, self.ahead, self._wake.set)

    @property
    def state(self) -> S:
        """To be read at once, and not kept: the next batch changes it."""
        return self._decider.state

    async def submit(self, messages: Sequence[Message]) -> None:
        """Puts messages from this process to the core, and returns once their effect is committed."""
        committed = asyncio.get_running_loop().create_future()
        self._own.append((messages, committed))
        self._wake.set()
        await asyncio.shield(committed)

    async def run(self) -> None:
        async with Tasks() as tasks:
            tasks.create_task(self._wire.run(self._deliver))
            while True:
                await self._batch()
                await self._sleep()

    def _deliver(self, envelope: Envelope) -> None:
        self._arrived.append(envelope)
        self._wake.set()

    async def _batch(self) -> None:
        if self._store.connection.is_closed():
            raise ConnectionError("the connection to PostgreSQL was lost")
        self._wake.clear()
        arrived, own, self._arrived, self._own = self._arrived, self._own, [], []
        if self._presence:
            arrived = [each for each in arrived if self._leases.admit(self._links, each.header, time.monotonic())]
        arrived = self.preparation.admit(arrived)
        messages = [await self.preparation.attach(message) for envelope in arrived for message in self._open(envelope)]
        messages += [message for some, _ in own for message in some]
        if self._presence:
            messages += self._presence.silences(time.monotonic())
        await self._decider.decide(messages)
        try:
            written = await self._commit()
        except UNSTORABLE:
            await self._forget_unstored_sends(arrived)
            await self._decider.decide_again(messages)
            written = await self._commit()
        self._wire.publish(self._links.envelopes(time.monotonic()))
        self.preparation.end_batch()
        for _, committed in own:
            committed.set_result(None)
        for listener in self.after_commit if written else ():
            listener(written)

    async def _commit(self) -> Written:
        state = self._decider.state
        self._stored.record(state.take_outgoing(), time.monotonic())
        tables = [
            table for table in (*self._decider.tables(), *self._stored.tables()) if table.written or table.deleted
        ]
        written = {table.name: list(table.written.values()) for table in tables if table.written}
        await self.ahead.commit(tables)
        return written

    async def _forget_unstored_sends(self, arrived: list[Envelope]) -> None:
        links = Links(self._links.name, self._links.generation, self._links.by_peer)
        self._stored, self._links = await StoredLinks.load(self._store.connection, links), links
        for envelope in arrived:
            links.receive(envelope, time.monotonic())

    def _open(self, envelope: Envelope) -> Iterator[Message]:
        agent = topics.agent_of(envelope.header.sender)
        for line in self._links.receive(envelope, time.monotonic()):
            try:
                message = decode(line)
                if agent != (message.agent if isinstance(message, FromAgent) else None):
                    raise ValueError(f"it is not for {envelope.header.sender} to say")
            except ValueError as error:
                self._decider.dead_letter(line, str(error))
            else:
                yield message
        if agent and self._presence:
            yield from self._presence.hear(agent, time.monotonic())

    async def _sleep(self) -> None:
        seconds = _LONGEST_SLEEP
        if timer := self._decider.state.next_timer():
            seconds = min(seconds, (timer.at - datetime.now(UTC)).total_seconds())
        if (deadline := self._links.next_deadline()) is not None:
            seconds = min(seconds, deadline - time.monotonic())
        alarm = asyncio.get_running_loop().call_later(max(seconds, 0.001), self._wake.set)
        await self._wake.wait()
        alarm.cancel()


@asynccontextmanager
async def open_runner(
    core: Core[S], settings: ServiceSettings, peers: Sequence[str], *, watch_agents: bool = False, follow: bool = True
) -> AsyncIterator[Runner[S]]:
    service, standby = core.state_type.service, Standby(core.state_type, settings.zone)
    async with deciding(settings, service, standby.follow if follow else None) as store:
        await wait_until_whole(store.connection, settings, service)
        decider = Decider(core, store, await standby.take_state(store.connection))
        stored = await StoredLinks.load(store.connection, Links(service, decider.state.generation, peers))
        if settings.start_paused:
            await decider.decide([StartPaused(number=settings.start_paused)], timers=False)
            stored.record(decider.state.take_outgoing(), time.monotonic())
            await store.commit([*decider.tables(), *stored.tables()])
        async with wire.connect(service, settings) as carrier:
            agents = filter(None, map(topics.agent_of, stored.links.by_peer))
            yield Runner(decider, store, stored, carrier, Presence(agents, time.monotonic()) if watch_agents else None)
