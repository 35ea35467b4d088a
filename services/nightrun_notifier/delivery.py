"""Delivers each channel's backlog, in order, with one worker for each channel."""

import asyncio
import time
from collections import defaultdict, deque
from collections.abc import Awaitable, Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import structlog
from pydantic import TypeAdapter

from nightrun.messages.base import Message
from nightrun.model.channels import Channel
from nightrun.runtime.postgres.store import Store, load_tables
from nightrun.tables import Table
from nightrun_notifier import senders
from nightrun_notifier.leads import LeadFinder
from nightrun_notifier.rules import pacing
from nightrun_notifier.rules.deliveries import Failure, seconds_to_next_try, settle
from nightrun_notifier.rules.rows import Delivery, Health, Routing
from nightrun_notifier.rules.state import Notifier
from nightrun_notifier.rules.undelivered import GivenUp

_BACKLOGGED = "SELECT DISTINCT channel FROM notifier.deliveries WHERE outcome = 'waiting'"
_OLDEST = """
    SELECT to_json(d)::text FROM notifier.deliveries d
    WHERE channel = $1 AND outcome = 'waiting' AND id NOT IN (SELECT unnest($2::bigint[])) ORDER BY id LIMIT 1
"""
_DELIVERY = TypeAdapter(Delivery)

log = structlog.get_logger()


Decide = Callable[[Sequence[Message], str, Sequence[Table[Any, Any]]], Awaitable[None]]


@dataclass
class _Worker:
    """Its times are those of `time.monotonic`."""

    news: asyncio.Event = field(default_factory=asyncio.Event)
    paused_until: float = 0
    aside: dict[int, float] = field(default_factory=dict)
    """The deliveries that later ones may pass, each with the time of its next try."""

    async def wait(self, until: float) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(self.news.wait(), until - time.monotonic())


class Deliverer:
    _decide: Decide

    def __init__(self, store: Store, tasks: asyncio.TaskGroup, finder: LeadFinder) -> None:
        self._store, self._tasks, self._finder = store, tasks, finder
        self.turn = asyncio.Lock()
        """For the store's one connection. It is never held while a channel is waited for."""
        self._routing = Routing()
        self._health: Table[str, Health] = Table("health", Health, "channel")
        self._working: dict[str, _Worker] = {}
        self._delivered: dict[str, deque[float]] = defaultdict(lambda: deque(maxlen=pacing.REMEMBERED))

    async def resume(self, routing: Routing, decide: Decide) -> None:
        self._routing, self._decide = routing, decide
        await load_tables(self._store.connection, Notifier.service, [self._health])
        self.dispatch(routing, [row[0] for row in await self._store.connection.fetch(_BACKLOGGED)])

    def dispatch(self, routing: Routing, channels: Iterable[str]) -> None:
        """After a commit of deliveries to these channels. A change of a channel's definition ends its pauses."""
        before, self._routing = self._routing, routing
        for name, worker in self._working.items() if routing is not before else ():
            if routing.channels.get(name) != before.channels.get(name):
                worker.paused_until, worker.aside = 0, {}
                worker.news.set()
        for name in channels:
            if name not in self._working:
                self._working[name] = _Worker()
                self._tasks.create_task(self._work(name))
            self._working[name].news.set()

    async def _work(self, name: str) -> None:
        worker = self._working[name]
        while True:
            worker.news.clear()
            if worker.paused_until > time.monotonic():
                await worker.wait(worker.paused_until)
                continue
            async with self.turn:
                now = time.monotonic()
                worker.aside = {number: due for number, due in worker.aside.items() if due > now}
                row = await self._store.connection.fetchval(_OLDEST, name, list(worker.aside))
                if not (row or worker.aside):
                    # Within the turn, so that no delivery is committed between the look and the worker's end.
                    del self._working[name]
                    return
            if row:
                await self._try(_DELIVERY.validate_json(row), worker)
            else:
                await worker.wait(min(worker.aside.values()))

    async def _try(self, delivery: Delivery, worker: _Worker) -> None:
        channel = self._routing.channels.get(delivery.channel)
        leads = await self._finder.find(delivery.notice.notification, output=bool(channel and channel.carries_output))
        whole = replace(delivery, notice=delivery.notice.model_copy(update={"leads": leads}))
        failure = await senders.send(channel, whole, Path(self._routing.folders.get(delivery.channel, ".")))
        await self._record(delivery, failure, channel)
        if failure is None:
            self._delivered[delivery.channel].append(time.monotonic())
        if channel:
            worker.paused_until = pacing.next_turn(channel.kind, time.monotonic(), self._delivered[delivery.channel])
        if failure is None or self._routing.channels.get(delivery.channel) != channel:
            return
        due = time.monotonic() + seconds_to_next_try(delivery, failure)
        if delivery.outcome == "waiting" and failure.aside:
            worker.aside[delivery.id] = due
        elif delivery.outcome == "waiting" or failure.retry_after:
            worker.paused_until = due

    async def _record(self, delivery: Delivery, failure: Failure | None, channel: Channel | None) -> None:
        deliveries: Table[int, Delivery] = Table("deliveries", Delivery, "id")
        async with self.turn:
            now = datetime.now(UTC)
            health = self._health.put(self._health.get(delivery.channel) or Health(delivery.channel))
            settle(deliveries.put(delivery), health, failure, now, channel.give_up if channel else timedelta(0))
            is_lost = failure and (delivery.outcome == "rejected" or failure.is_partly_final)
            # Whoever deletes a channel means to drop its backlog. A job's own mail was never theirs to drop.
            if is_lost and (channel or delivery.recipients):
                given_up = GivenUp(time=now, channel=delivery.channel, lost=delivery.notice.notification)
                await self._decide([given_up], "channel", [deliveries, self._health])
            else:
                await self._store.commit([deliveries, self._health])
        about = {"channel": delivery.channel, "notification": delivery.notice.notification.id, "tries": delivery.tries}
        if failure:
            log.warning("not_delivered", **about, outcome=delivery.outcome, error=delivery.error)
        else:
            log.info("delivered", **about)
