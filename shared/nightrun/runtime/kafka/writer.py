"""Writes records to many topics without waiting. Any of them may be lost."""

import asyncio
import time
from collections import deque
from collections.abc import Sequence
from contextlib import suppress

import structlog
from aiokafka.conn import AIOKafkaConnection
from aiokafka.errors import for_code
from aiokafka.protocol.metadata import MetadataRequest
from aiokafka.protocol.produce import ProduceRequest
from aiokafka.record.default_records import DefaultRecordBatchBuilder

from nightrun.runtime.kafka.brokers import ANSWER_WITHIN, FAULTS, Address, Brokers, Leaders, ask
from nightrun.runtime.kafka.clients import SAFE_RECORD_BYTES
from nightrun.runtime.tasks import Tasks

_MAX_UNSENT = 1000
"""For each topic."""
_CONFIRM_EVERY = 2.0
_PROBE_AFTER = 5.0
"""Longer than the time between an agent's heartbeats, which are then its only requests."""
_LOOK_EVERY = 1.0
_PAUSE_AFTER_FAULT = 0.1

log = structlog.get_logger()

Unsent = dict[str, deque[bytes]]
"""By topic, in the order of their turns."""


class _Outlet:
    """What waits for one broker."""

    def __init__(self) -> None:
        self.unsent: Unsent = {}
        self.wake = asyncio.Event()


class Writer:
    """Each broker has a task of its own, and a topic without a leader waits apart. So neither delays any other."""

    def __init__(self, brokers: Brokers, expected: Sequence[str] = ()) -> None:
        """Whenever it looks for leaders, it also looks for those of the expected topics, which may save a login."""
        self._expected = expected
        self._brokers = brokers
        self._leaders: Leaders = {}
        self._outlets: dict[Address, _Outlet] = {}
        self._leaderless: Unsent = {}
        self._reported: set[str] = set()
        self._look = asyncio.Event()

    def write(self, topic: str, record: bytes) -> None:
        if address := self._leaders.get(topic):
            unsent = self._outlets[address].unsent
            self._outlets[address].wake.set()
        else:
            unsent = self._leaderless
            if topic not in unsent:
                self._look.set()
        if len(records := unsent.setdefault(topic, deque())) < _MAX_UNSENT:
            records.append(record)

    async def run(self) -> None:
        async with Tasks() as tasks:
            while True:
                with suppress(TimeoutError):
                    async with asyncio.timeout(_LOOK_EVERY if self._leaderless else None):
                        await self._look.wait()
                self._look.clear()
                for topic, address in (await self._find_leaders()).items():
                    if (outlet := self._outlets.get(address)) is None:
                        outlet = self._outlets[address] = _Outlet()
                        tasks.create_task(self._serve(address, outlet))
                    self._leaders[topic] = address
                    if topic in self._leaderless:
                        outlet.unsent[topic] = self._leaderless.pop(topic)
                        outlet.wake.set()

    async def _find_leaders(self) -> Leaders:
        wanted = list(self._leaderless)
        others = [topic for topic in self._expected if topic not in self._leaders and topic not in self._leaderless]
        try:
            found = await self._brokers.leaders([*wanted, *others]) if wanted else {}
        except FAULTS as error:
            if self._reported.isdisjoint(wanted):
                log.warning("kafka_unavailable", error=repr(error))
            self._reported.update(wanted)
            return {}
        for topic in wanted:
            if topic in found and topic in self._reported:
                self._reported.remove(topic)
                log.info("topic_available", topic=topic)
            elif topic not in found and topic not in self._reported:
                self._reported.add(topic)
                log.warning("topic_unavailable", topic=topic)
        return found

    async def _serve(self, address: Address, outlet: _Outlet) -> None:
        pause = _LOOK_EVERY
        try:
            async with self._brokers.connection(address) as connection:
                pause = _PAUSE_AFTER_FAULT
                await self._send_all(connection, outlet)
        except FAULTS as error:
            log.warning("envelope_not_sent", broker=f"{address.host}:{address.port}", error=repr(error))
        await asyncio.sleep(pause)
        del self._outlets[address]
        self._leaders = {topic: leader for topic, leader in self._leaders.items() if leader != address}
        self._leaderless |= outlet.unsent
        self._look.set()

    async def _send_all(self, connection: AIOKafkaConnection, outlet: _Outlet) -> None:
        """Returns if the broker has closed the connection, which is how it refuses a request that wants no answer.

        The links acknowledge from end to end. A broker is asked to answer now and then only to show that it is there.
        """
        answered_at = -_CONFIRM_EVERY
        while True:
            if not outlet.unsent:
                outlet.wake.clear()
                alarm = asyncio.get_running_loop().call_later(_PROBE_AFTER, outlet.wake.set)
                await outlet.wake.wait()
                alarm.cancel()
            if not connection.connected():
                return
            if not outlet.unsent:
                await ask(connection, MetadataRequest([]))
            elif time.monotonic() < answered_at + _CONFIRM_EVERY:
                async with asyncio.timeout(ANSWER_WITHIN):
                    await connection.send(_request(outlet.unsent, acks=0), expect_response=False)
                continue
            else:
                for topic, [(_, code, *_)] in (await ask(connection, _request(outlet.unsent, acks=1))).topics:
                    if code:
                        self._forget_leader(topic, outlet, for_code(code).__name__)
            answered_at = time.monotonic()

    def _forget_leader(self, topic: str, outlet: _Outlet, error: str) -> None:
        log.warning("envelope_not_sent", topic=topic, error=error)
        del self._leaders[topic]
        if topic in outlet.unsent:
            self._leaderless[topic] = outlet.unsent.pop(topic)
            self._look.set()


def _request(unsent: Unsent, acks: int) -> ProduceRequest:
    """Takes a batch from each topic in turn, until the request is large. A topic with more goes to the back."""
    batches, size = [], 0
    while unsent and size < SAFE_RECORD_BYTES:
        records = unsent.pop(topic := next(iter(unsent)))
        batches.append((topic, [(0, batch := _batch(records))]))
        size += len(batch)
        if records:
            unsent[topic] = records
            break
    return ProduceRequest(None, acks, int(ANSWER_WITHIN * 1000), batches)


def _batch(records: deque[bytes]) -> bytes:
    builder = DefaultRecordBatchBuilder(
        magic=2,
        compression_type=0,
        is_transactional=0,
        producer_id=-1,
        producer_epoch=-1,
        base_sequence=-1,
        batch_size=SAFE_RECORD_BYTES,
    )
    offset = 0
    while records and builder.append(offset, None, None, records[0], []):  # It takes a first record of any size.
        records.popleft()
        offset += 1
    return bytes(builder.build())
