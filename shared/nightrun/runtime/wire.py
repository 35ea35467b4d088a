"""Carries a peer's envelopes over Kafka. Any of them may be lost: the links send again."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import asynccontextmanager, suppress

import structlog
from aiokafka import AIOKafkaConsumer, AIOKafkaProducer
from aiokafka.errors import KafkaError
from aiokafka.protocol.metadata import MetadataRequest

from nightrun import topics
from nightrun.links import Envelope
from nightrun.runtime import kafka
from nightrun.settings import KafkaSettings

_MAX_UNSENT = 1000
_PROBE_EVERY = 2.0

log = structlog.get_logger()


class Wire:
    def __init__(self, name: str, producer: AIOKafkaProducer, consumer: AIOKafkaConsumer) -> None:
        self._name, self._producer, self._consumer = name, producer, consumer
        self._unsent: asyncio.Queue[tuple[str, bytes]] = asyncio.Queue(_MAX_UNSENT)

    def publish(self, envelopes: Iterable[tuple[str, Envelope]]) -> None:
        """Never waits, so a broker that is down delays no decision."""
        for peer, envelope in envelopes:
            if not self._unsent.full():
                self._unsent.put_nowait((topics.link_topic(self._name, peer), envelope.encode()))

    async def run(self, deliver: Callable[[Envelope], None]) -> None:
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._send())
            tasks.create_task(self._probe())
            tasks.create_task(self._watch_clients())
            tasks.create_task(self._receive(deliver))

    async def _send(self) -> None:
        while True:
            topic, record = await self._unsent.get()
            try:
                await self._producer.send(topic, record, partition=0)
            except KafkaError as error:
                log.warning("envelope_not_sent", topic=topic, error=str(error))

    async def _probe(self) -> None:
        """The producer awaits no answers, so it would write into a dead connection for as long as TCP lets it.

        A question that times out makes the client connect afresh.
        """
        client = self._producer.client
        while True:
            await asyncio.sleep(_PROBE_EVERY)
            for broker in client.cluster.brokers():
                with suppress(KafkaError):
                    await client.send(broker.nodeId, MetadataRequest([]))

    async def _watch_clients(self) -> None:
        """aiokafka never restarts a task of its own that has failed, so the service must end rather than go deaf."""
        own_tasks = [self._producer._sender.sender_task, self._consumer._fetcher.error_future]
        ended, _ = await asyncio.wait(own_tasks, return_when=asyncio.FIRST_COMPLETED)
        raise ConnectionError("the Kafka client has stopped working") from ended.pop().exception()

    async def _receive(self, deliver: Callable[[Envelope], None]) -> None:
        while True:
            try:
                record = await self._consumer.getone()
            except KafkaError as error:
                log.warning("inbox_unreadable", error=str(error))
                await asyncio.sleep(1)
                continue
            try:
                envelope = Envelope.decode(record.value or b"")
                _check_sender(envelope.header.sender, record.topic)
            except ValueError as error:
                log.error("envelope_dropped", topic=record.topic, offset=record.offset, error=str(error)[:300])
            else:
                deliver(envelope)


def _check_sender(sender: str, topic: str) -> None:
    agent = topics.author(topic)
    if sender not in ([topics.agent_peer(agent)] if agent else topics.LINKED_SERVICES):
        raise ValueError(f"{sender} does not write to this topic")


@asynccontextmanager
async def connect(name: str, settings: KafkaSettings) -> AsyncIterator[Wire]:
    """Reads from the end of the inbox: a peer's first envelope asks the others for all that it has not stored."""
    # The links acknowledge from end to end, so a broker's acknowledgement would add nothing but work.
    async with (
        kafka.producer(settings, acks=0) as producer,
        kafka.consumer(settings, metadata_max_age_ms=5000) as inbox,
    ):
        if topics.agent_of(name):
            inbox.subscribe([topics.inbox(name)])
        else:
            inbox.subscribe(pattern=topics.link_pattern(name))
        while not inbox.assignment():
            await asyncio.sleep(0.02)
        # A new consumer finds the end by itself. Seeking it again would first wait out an empty fetch.
        for partition in inbox.assignment():
            await inbox.position(partition)
        yield Wire(name, producer, inbox)
