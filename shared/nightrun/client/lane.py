"""Delivers a share of the topic in order. A subscription is one lane, and a queue is several."""

import asyncio
import zlib
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from dataclasses import dataclass

from aiokafka import AIOKafkaConsumer
from pydantic import BaseModel

from nightrun import topics
from nightrun.client.broker import PATIENCE, Broker
from nightrun.client.delivery import Delivery, Desk, Redelivery, Verdict
from nightrun.client.reader import PARTITION, batches
from nightrun.messages.events import DeadNotification, Notification
from nightrun.selectors import Selector

_UNANSWERED = "its consumer stopped without acknowledging it"
_MAX_ERROR = 500
"""Characters. Kafka keeps 4,096 beside an offset."""


@dataclass(frozen=True)
class Terms:
    broker: Broker
    desk: Desk
    name: str | None
    selector: Selector
    redelivery: Redelivery
    lanes: int


class Progress(BaseModel, frozen=True):
    offset: int
    after: int | None
    """The id up to which all is done."""
    deliveries: int = 0
    """Of the next id. So is `error`."""
    error: str = ""

    def rank(self) -> tuple[int, int]:
        return self.after or 0, self.deliveries


Save = Callable[[Progress], Awaitable[None]]


class Lane:
    def __init__(self, terms: Terms, number: int, after: int | None, offset: int = 0) -> None:
        self.terms, self.number = terms, number
        self.progress = Progress(offset=offset, after=after)
        self.delivering = asyncio.Lock()

    async def run_alone(self) -> None:
        """In no group, with its progress in memory."""

        async def forget(_: Progress) -> None:
            pass

        async with self.terms.broker.consumer() as consumer:
            consumer.assign([PARTITION])
            await self.work(consumer, forget)

    async def work(self, consumer: AIOKafkaConsumer, save: Save) -> None:
        async for batch in batches(consumer, self.progress.offset, self.progress.after):
            for offset, notification in batch:
                if self.progress.after != notification.id - 1:
                    self.progress = Progress(offset=offset, after=notification.id - 1)
                done = Progress(offset=offset + 1, after=notification.id)
                if self._wants(notification):
                    await self._see_through(notification, done, save)
                self.progress = done
            await save(self.progress)

    def _wants(self, notification: Notification) -> bool:
        is_own = zlib.crc32(notification.job.encode()) % self.terms.lanes == self.number
        return is_own and self.terms.selector.matches(notification.properties())

    async def _see_through(self, notification: Notification, done: Progress, save: Save) -> None:
        rule = self.terms.redelivery
        while self.progress.deliveries < rule.limit:
            if await self._deliver(notification, done, save):
                return
            if self.progress.deliveries < rule.limit:
                await asyncio.sleep(rule.delay)
        async with self.delivering:
            await self._give_up(notification)
            self.progress = done
            await save(done)

    async def _deliver(self, notification: Notification, done: Progress, save: Save) -> bool:
        verdict, count = Verdict(), self.progress.deliveries + 1
        async with AsyncExitStack() as held:
            held.callback(verdict.done.set)
            async with self.terms.desk.turn():
                await held.enter_async_context(self.delivering)
                # Stored first, so that a notification which kills its consumer reaches the limit too.
                begun = self.progress.model_copy(update={"deliveries": count, "error": _UNANSWERED})
                await save(begun)
                self.progress = begun
                self.terms.desk.hand(Delivery(notification, count, verdict), verdict)
            await verdict.given.wait()
            error = verdict.error and verdict.error[:_MAX_ERROR].encode(errors="replace").decode()
            self.progress = done if error is None else begun.model_copy(update={"error": error})
            await save(self.progress)
            verdict.is_stored = True
        return error is None

    async def _give_up(self, notification: Notification) -> None:
        name, progress = self.terms.name, self.progress
        dead = DeadNotification(
            **dict(notification), subscription=name, deliveries=progress.deliveries, error=progress.error
        )
        async with asyncio.timeout(PATIENCE):
            await self.terms.broker.publish(
                topics.DEAD_NOTIFICATIONS, dead.job, dead.model_dump_json().encode(), dead.headers()
            )
