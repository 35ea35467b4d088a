"""Feeds a public topic from a table, so that nothing is lost with Kafka's data."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any, NamedTuple

import structlog
from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, TopicPartition
from aiokafka.errors import KafkaError
from pydantic_core import from_json, to_json

from nightrun.runtime.kafka import clients
from nightrun.runtime.postgres.database import UNAVAILABLE, Pool
from nightrun.settings import KafkaSettings

RETENTION = timedelta(days=7)
"""How far back an empty topic is filled."""
_POSITION = "nightrun-position"
_PAGE = 1000
_BATCH_BYTES = 512 * 1024
_CHECK_EVERY = 10.0

log = structlog.get_logger()


class Record(NamedTuple):
    key: str | None
    value: str
    headers: tuple[tuple[str, str], ...] = ()


@dataclass
class Feed:
    """The topic's last record says how far the feed has got, so there is no cursor that could disagree with it."""

    topic: str
    table: str
    position: str
    """A column that grows in the order of commits. The table also has a column `time`."""
    render: Callable[[dict[str, Any]], Record]
    pause: float = 0.0
    """Seconds to let rows gather, where they come from the path that starts jobs."""
    _more: asyncio.Event = field(default_factory=asyncio.Event)

    def wake(self) -> None:
        self._more.set()

    async def run(self, settings: KafkaSettings, pool: Pool) -> None:
        async with clients.producer(settings, acks="all", max_batch_size=_BATCH_BYTES) as producer:
            clients.retry_briefly(producer)
            while True:
                try:
                    async with clients.consumer(settings, fetch_max_wait_ms=100) as consumer:
                        await self._follow(producer, consumer, pool)
                except (KafkaError, *UNAVAILABLE) as error:
                    log.warning("feed_interrupted", topic=self.topic, error=repr(error))
                    await asyncio.sleep(1)

    async def _follow(self, producer: AIOKafkaProducer, consumer: AIOKafkaConsumer, pool: Pool) -> None:
        """Returns when the topic does not end where this feed left it."""
        partition = TopicPartition(self.topic, 0)
        async with asyncio.timeout(30):
            end, position = await _tail(consumer, partition)
        if position is None:
            query = f"SELECT coalesce(max({self.position}), 0) FROM {self.table} WHERE time < now() - $1::interval"
            position = await pool.fetchval(query, RETENTION)
        query = f"SELECT * FROM {self.table} WHERE {self.position} > $1 ORDER BY {self.position} LIMIT {_PAGE}"
        while True:
            self._more.clear()
            if rows := await pool.fetch(query, position):
                async with asyncio.timeout(30):
                    if (await consumer.end_offsets([partition]))[partition] != end:
                        return
                    await self._send(producer, [dict(row) for row in rows])
                end, position = end + len(rows), rows[-1][self.position]
            if len(rows) < _PAGE:
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._more.wait(), _CHECK_EVERY)
                if not self._more.is_set() and (await consumer.end_offsets([partition]))[partition] != end:
                    return
                await asyncio.sleep(self.pause)

    async def _send(self, producer: AIOKafkaProducer, rows: list[dict[str, Any]]) -> None:
        batch = producer.create_batch()
        for row in rows:
            key, value, headers = self.render(row)
            encoded = [(name, text.encode()) for name, text in (*headers, (_POSITION, str(row[self.position])))]
            record = {
                "timestamp": None,
                "key": key.encode() if key else None,
                "value": fitted(value.encode()),
                "headers": encoded,
            }
            # An empty batch takes a record of any size.
            while batch.append(**record) is None:
                await (await producer.send_batch(batch, self.topic, partition=0))
                batch = producer.create_batch()
        await (await producer.send_batch(batch, self.topic, partition=0))


def fitted(value: bytes, limit: int = clients.SAFE_RECORD_BYTES) -> bytes:
    """JSON that a broker would refuse has its longest texts and lists cut short, or no later record could pass it."""
    most = limit
    while len(value) > limit and most:
        most //= 2
        value = to_json(_cut(from_json(value), most))
    return value


def _cut(value: Any, most: int) -> Any:
    match value:
        case str() if len(value) > most:
            return value[:most] + "…"
        case list():
            return [_cut(each, most) for each in value[:most]]
        case dict():
            return {key: _cut(each, most) for key, each in value.items()}
    return value


async def _tail(consumer: AIOKafkaConsumer, partition: TopicPartition) -> tuple[int, int | None]:
    """The topic's end offset, and the position of its last record."""
    end = (await consumer.end_offsets([partition]))[partition]
    if end == (await consumer.beginning_offsets([partition]))[partition]:
        return end, None
    consumer.assign([partition])
    consumer.seek(partition, end - 1)
    last = await consumer.getone()
    consumer.unsubscribe()
    position = dict(last.headers).get(_POSITION)
    return end, position and int(position)
