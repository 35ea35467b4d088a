"""Carries a peer's envelopes over Kafka. Any of them may be lost: the links send again."""

import asyncio
import re
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import asynccontextmanager, closing, suppress
from functools import partial

import structlog

from nightrun import topics
from nightrun.links import Envelope
from nightrun.runtime.kafka import fragments
from nightrun.runtime.kafka.brokers import Brokers
from nightrun.runtime.kafka.reader import Others, Reader
from nightrun.runtime.kafka.writer import Writer
from nightrun.runtime.tasks import Tasks
from nightrun.settings import KafkaSettings

_SERVICE_WAIT, _AGENT_WAIT = 2.0, 20.0
"""Seconds for which a fetch waits for a record. A longer one costs less, and shows a dead connection later."""
_FROM_AGENTS = {
    # The end of a try is on the way to the next start.
    topics.DEPENDENCIES: Others(re.compile(topics.from_agents(topics.DEPENDENCIES)), in_a_lane=16, wait=20),
    # Nearly all that locks hears from agents is heartbeats and acknowledgements.
    topics.LOCKS: Others(
        re.compile(topics.from_agents(topics.LOCKS)), in_a_lane=128, wait=2, rest_for_each=0.001, longest_rest=1
    ),
}
_MAX_UNREAD_REQUESTS = 1000

log = structlog.get_logger()


class Wire:
    def __init__(self, name: str, writer: Writer, reader: Reader) -> None:
        self._name, self._writer, self._reader = name, writer, reader
        self._joiner = fragments.Joiner()
        self.log_requests: asyncio.Queue[bytes] = asyncio.Queue(_MAX_UNREAD_REQUESTS)
        """An agent's. They share the fetch of its inbox, and one that is dropped is asked again."""
        self._requests_topic = (agent := topics.agent_of(name)) and topics.log_requests(agent)

    def publish(self, envelopes: Iterable[tuple[str, Envelope]]) -> None:
        """Never waits, so a broker that is down delays no decision."""
        for peer, envelope in envelopes:
            for fragment in fragments.split(self._name, envelope.encode()):
                self._writer.write(topics.link_topic(self._name, peer), fragment)

    async def run(self, deliver: Callable[[Envelope], None]) -> None:
        async with Tasks() as tasks:
            tasks.create_task(self._writer.run())
            tasks.create_task(self._reader.run(partial(self._take, deliver)))

    def _take(self, deliver: Callable[[Envelope], None], topic: str, offset: int, record: bytes) -> None:
        if topic == self._requests_topic:
            with suppress(asyncio.QueueFull):
                self.log_requests.put_nowait(record)
            return
        try:
            if (whole := self._joiner.take(topic, record)) is None:
                return
            envelope = Envelope.decode(whole)
            topics.check_sender(envelope.header.sender, topic)
        except ValueError as error:
            log.error("envelope_dropped", topic=topic, offset=offset, error=str(error)[:300])
        else:
            deliver(envelope)


@asynccontextmanager
async def connect(name: str, settings: KafkaSettings) -> AsyncIterator[Wire]:
    """Reads from the end of the inbox: a peer's first envelope asks the others for all that it has not stored."""
    with closing(Brokers(settings)) as brokers:
        if agent := topics.agent_of(name):
            reader = Reader(brokers, topics.agent_reads(agent), _AGENT_WAIT)
            writer = Writer(brokers, [topics.link_topic(name, service) for service in _FROM_AGENTS])
        else:
            reader = Reader(brokers, [topics.inbox(name)], _SERVICE_WAIT, _FROM_AGENTS.get(name))
            writer = Writer(brokers)
        await reader.start()
        yield Wire(name, writer, reader)
