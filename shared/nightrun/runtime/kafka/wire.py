"""Carries a peer's envelopes over Kafka. Any of them may be lost: the links send again."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import asynccontextmanager, suppress

import structlog
from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, TopicPartition
from aiokafka.errors import IllegalStateError, KafkaError
from aiokafka.protocol.metadata import MetadataRequest

from nightrun import topics
from nightrun.links import Envelope
from nightrun.runtime.kafka import clients, fragments
from nightrun.runtime.tasks import Tasks
from nightrun.settings import KafkaSettings

_MAX_UNSENT = 1000
_PROBE_EVERY = 2.0
_LOOK_EVERY = 1.0
_WAIT_FOR_AGENTS_TOPICS = 2.0

log = structlog.get_logger()


class Wire:
    """Each peer has a queue and a task of its own, so that one whose topic is gone or has no leader delays no other."""

    def __init__(self, name: str, producer: AIOKafkaProducer, consumer: AIOKafkaConsumer) -> None:
        self._name, self._producer, self._consumer = name, producer, consumer
        self._unsent: dict[str, asyncio.Queue[bytes]] = {}
        self._new_peers: asyncio.Queue[str] = asyncio.Queue()
        self._leaderless: dict[TopicPartition, asyncio.Event] = {}

    def publish(self, envelopes: Iterable[tuple[str, Envelope]]) -> None:
        """Never waits, so a broker that is down delays no decision."""
        for peer, envelope in envelopes:
            if (unsent := self._unsent.get(peer)) is None:
                unsent = self._unsent[peer] = asyncio.Queue(_MAX_UNSENT)
                self._new_peers.put_nowait(peer)
            if not unsent.full():
                unsent.put_nowait(envelope.encode())

    async def run(self, deliver: Callable[[Envelope], None]) -> None:
        async with Tasks() as tasks:
            tasks.create_task(self._probe())
            tasks.create_task(self._look_for_leaders())
            tasks.create_task(self._watch_clients())
            tasks.create_task(self._receive(deliver))
            while True:
                tasks.create_task(self._send_to(await self._new_peers.get()))

    async def _send_to(self, peer: str) -> None:
        partition, unsent = TopicPartition(topics.link_topic(self._name, peer), 0), self._unsent[peer]
        while True:
            record = await unsent.get()
            try:
                for fragment in fragments.split(self._name, record):
                    if not self._has_leader(partition):
                        await self._wait_for_leader(partition)
                    await self._producer.send(partition.topic, fragment, partition=0)
            except KafkaError as error:
                log.warning("envelope_not_sent", topic=partition.topic, error=str(error))

    def _has_leader(self, partition: TopicPartition) -> bool:
        return self._producer.client.cluster.leader_for_partition(partition) not in (None, -1)

    async def _wait_for_leader(self, partition: TopicPartition) -> None:
        """Not in the producer, which would ask the brokers without pause, and send others' records only in between."""
        await self._producer.client.force_metadata_update()
        if not self._has_leader(partition):
            log.warning("topic_unavailable", topic=partition.topic)
            found = self._leaderless[partition] = asyncio.Event()
            await found.wait()
            log.info("topic_available", topic=partition.topic)

    async def _look_for_leaders(self) -> None:
        while True:
            await asyncio.sleep(_LOOK_EVERY)
            if self._leaderless:
                await self._producer.client.force_metadata_update()
                for partition in list(filter(self._has_leader, self._leaderless)):
                    self._leaderless.pop(partition).set()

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
        joiner = fragments.Joiner()
        while True:
            try:
                record = await self._consumer.getone()
            except KafkaError as error:
                log.warning("inbox_unreadable", error=str(error))
                await asyncio.sleep(1)
                continue
            try:
                if (whole := joiner.take(record.topic, record.value or b"")) is None:
                    continue
                envelope = Envelope.decode(whole)
                topics.check_sender(envelope.header.sender, record.topic)
            except ValueError as error:
                log.error("envelope_dropped", topic=record.topic, offset=record.offset, error=str(error)[:300])
            else:
                deliver(envelope)


@asynccontextmanager
async def connect(name: str, settings: KafkaSettings) -> AsyncIterator[Wire]:
    """Reads from the end of the inbox: a peer's first envelope asks the others for all that it has not stored."""
    # The links acknowledge from end to end, so a broker's acknowledgement would add nothing but work.
    async with (
        clients.producer(settings, acks=0) as producer,
        clients.consumer(settings, metadata_max_age_ms=5000) as inbox,
    ):
        if topics.agent_of(name):
            inbox.subscribe([topics.inbox(name)])
        else:
            inbox.subscribe(pattern=topics.link_pattern(name))
        while (own := TopicPartition(topics.inbox(name), 0)) not in inbox.assignment():
            await asyncio.sleep(0.02)
        # A new consumer finds the end by itself. Seeking it again would first wait out an empty fetch.
        await inbox.position(own)
        with suppress(TimeoutError, IllegalStateError):  # An agent's topic may have no leader, or be deleted just now.
            async with asyncio.timeout(_WAIT_FOR_AGENTS_TOPICS):
                for partition in inbox.assignment():
                    await inbox.position(partition)
        yield Wire(name, producer, inbox)
