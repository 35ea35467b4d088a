"""A client's connections. Unlike a service's, they fail rather than wait, and print nothing."""

import asyncio
import logging
from collections.abc import AsyncIterator, Iterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager, contextmanager
from dataclasses import dataclass
from typing import Any

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, TopicPartition
from aiokafka.errors import KafkaError

from nightrun.errors import Unreachable
from nightrun.runtime.kafka.clients import connection_options
from nightrun.settings import KafkaSettings

FAULTS = (KafkaError, OSError)
"""`TimeoutError` is among them."""
PATIENCE = 10.0

# In a program that has not set up logging, aiokafka would print a warning for every connection.
logging.getLogger("aiokafka").addHandler(logging.NullHandler())


@dataclass(frozen=True)
class Broker:
    login: KafkaSettings

    def consumer(self, **options: Any) -> AbstractAsyncContextManager[AIOKafkaConsumer]:
        """An offset that the topic no longer has leads to its beginning, so that nothing is passed over."""
        own = {"enable_auto_commit": False, "auto_offset_reset": "earliest"}
        return _started(AIOKafkaConsumer(**connection_options(self.login), **own, **options))

    async def publish(self, topic: str, key: str, value: bytes, headers: dict[str, str] | None = None) -> None:
        encoded = [(name, text.encode()) for name, text in (headers or {}).items()]
        async with _started(AIOKafkaProducer(**connection_options(self.login), acks="all")) as producer:
            await producer.send_and_wait(topic, value, key.encode(), headers=encoded)

    @contextmanager
    def reaching(self, consequence: str = "") -> Iterator[None]:
        try:
            yield
        except FAULTS as error:
            cause = "no answer came in time" if isinstance(error, TimeoutError) else str(error).rstrip(".")
            if "Unable to bootstrap" in cause:
                cause = "it does not answer, or it refuses the login"
            where = f"Kafka at {self.login.kafka_bootstrap}"
            raise Unreachable(f"Cannot reach Nightrun through {where}: {cause}. {consequence}".strip()) from error


async def end_of(consumer: AIOKafkaConsumer, partition: TopicPartition) -> int:
    return int((await consumer.end_offsets([partition]))[partition])


@asynccontextmanager
async def _started(client: Any) -> AsyncIterator[Any]:
    try:
        async with asyncio.timeout(PATIENCE):
            await client.start()
        yield client
    finally:
        # Stopping would wait for ever on a broker that is gone.
        await asyncio.wait([asyncio.ensure_future(client.stop())], timeout=2)
