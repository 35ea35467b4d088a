"""Reads many topics, each from where it ended when it was first seen.

A fetch costs the broker some work for every topic that it covers. So the topics are read in lanes: a few topics, with a
connection and a waiting fetch of their own. A record then costs the same however many topics are quiet.
"""

import asyncio
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

import structlog
from aiokafka.conn import AIOKafkaConnection
from aiokafka.errors import OffsetOutOfRangeError, for_code
from aiokafka.protocol.fetch import FetchRequest
from aiokafka.protocol.offset import OffsetRequest
from aiokafka.record import MemoryRecords

from nightrun.runtime.kafka.brokers import FAULTS, Address, Brokers, Leaders, ask
from nightrun.runtime.tasks import Tasks

_LIST_EVERY = 5.0
_SHORTEST_PAUSE, _LONGEST_PAUSE = 0.1, 1.0
_WAIT_FOR_OTHER_ENDS = 2.0
_TOPIC_BYTES = 2**20
"""In one fetch, so that a topic that is flooded leaves room for the others."""
_FETCH_BYTES = 16 * 2**20
_END = -1

log = structlog.get_logger()

Take = Callable[[str, int, bytes], None]
"""Gets a record's topic, offset and value."""


@dataclass(frozen=True)
class Others:
    """Topics that come and go."""

    pattern: re.Pattern[str]
    in_a_lane: int
    wait: float
    """Seconds for which a fetch waits for a record."""
    rest_for_each: float = 0.0
    """Seconds between a lane's fetches, for each topic that matches. Records gather meanwhile, and then cost less."""
    longest_rest: float = 0.0


class _Lane(NamedTuple):
    address: Address
    topics: tuple[str, ...]


class Reader:
    def __init__(self, brokers: Brokers, own: Sequence[str], wait: float, others: Others | None = None) -> None:
        self._brokers, self._own, self._wait, self._others = brokers, own, wait, others
        self._offsets: dict[str, int] = {}
        self._leaders: Leaders = {}
        self._wanted: list[_Lane] = []
        self._rest = 0.0
        self._lanes: dict[_Lane, asyncio.Task[None]] = {}
        self._faulty: set[_Lane] = set()
        self._trouble = asyncio.Event()

    async def start(self) -> None:
        """Returns once nothing more can be missed of the first of its own topics, nor as a rule of any other."""
        first = self._own[0]
        while first not in self._offsets:
            try:
                await self._look()
                if first in self._leaders:
                    await self._find_ends_at(self._leaders[first])
            except FAULTS as error:
                log.warning("kafka_unavailable", error=repr(error))
                await asyncio.sleep(_LONGEST_PAUSE)
            else:
                await asyncio.sleep(0 if first in self._offsets else _SHORTEST_PAUSE)
        with suppress(*FAULTS):
            async with asyncio.timeout(_WAIT_FOR_OTHER_ENDS):
                for address in {lane.address for lane in self._wanted} - {self._leaders[first]}:
                    await self._find_ends_at(address)

    async def run(self, take: Take) -> None:
        pause = _SHORTEST_PAUSE
        async with Tasks() as tasks:
            while True:
                self._trouble.clear()
                for lane in self._faulty | (self._lanes.keys() - self._wanted):
                    if task := self._lanes.pop(lane, None):
                        task.cancel()
                self._faulty.clear()
                for lane in self._wanted:
                    if lane not in self._lanes:
                        self._lanes[lane] = tasks.create_task(self._read(lane, take))
                if not all(topic in self._leaders for topic in self._own):
                    self._trouble.set()
                pause = await self._until_next_look(pause)
                while True:
                    with suppress(*FAULTS):
                        await self._look()
                        break
                    await asyncio.sleep(pause := min(2 * pause, _LONGEST_PAUSE))

    async def _until_next_look(self, pause: float) -> float:
        """Returns the next pause, which grows for as long as one trouble follows another."""
        began = asyncio.get_running_loop().time()
        with suppress(TimeoutError):
            async with asyncio.timeout(_LIST_EVERY if self._others else None):
                await self._trouble.wait()
        if asyncio.get_running_loop().time() > began + _LONGEST_PAUSE:
            pause = _SHORTEST_PAUSE
        await asyncio.sleep(pause if self._trouble.is_set() else 0)
        return min(2 * pause, _LONGEST_PAUSE)

    async def _look(self) -> None:
        others = self._others
        leaders = await (self._brokers.all_leaders() if others else self._brokers.leaders(self._own))
        if leaders is self._leaders:
            return
        self._leaders = leaders
        self._wanted = _lanes_for([topic for topic in self._own if topic in leaders], leaders, len(self._own))
        if others:
            matching = sorted(filter(others.pattern.fullmatch, leaders))
            self._wanted += _lanes_for(matching, leaders, others.in_a_lane)
            self._rest = min(len(matching) * others.rest_for_each, others.longest_rest)

    async def _find_ends_at(self, address: Address) -> None:
        topics = [topic for lane in self._wanted if lane.address == address for topic in lane.topics]
        async with self._brokers.connection(address) as connection:
            await self._find_ends(connection, topics)

    async def _find_ends(self, connection: AIOKafkaConnection, topics: Sequence[str]) -> None:
        if unknown := [(topic, [(0, _END)]) for topic in topics if topic not in self._offsets]:
            for topic, [(_, code, _, offset, *_)] in (await ask(connection, OffsetRequest(-1, 0, unknown))).topics:
                if not code:
                    self._offsets.setdefault(topic, offset)

    async def _read(self, lane: _Lane, take: Take) -> None:
        try:
            async with self._brokers.connection(lane.address) as connection:
                await self._find_ends(connection, lane.topics)
                await self._fetch(connection, lane, take)
        except FAULTS as error:
            if not self._faulty:
                log.warning("inbox_unreadable", error=repr(error))
        self._note_fault(lane)

    async def _fetch(self, connection: AIOKafkaConnection, lane: _Lane, take: Take) -> None:
        """A topic that fails is left out, and the lane goes on with the rest until it is started afresh."""
        others = None if lane.topics[0] in self._own else self._others
        wait = others.wait if others else self._wait
        session = _Session([topic for topic in lane.topics if topic in self._offsets], is_kept=bool(others))
        while session.topics:
            if len(session.topics) < len(lane.topics):
                self._note_fault(lane)
            answer = await ask(connection, session.request(self._offsets, wait), wait)
            session.follow(answer)
            for topic, [(_, code, end, *_, data)] in answer.topics:
                if code:
                    session.leave_out(topic)
                    if for_code(code) is OffsetOutOfRangeError:  # Kafka has lost or deleted what was to come next.
                        self._offsets.pop(topic, None)
                elif data:
                    self._take_all(topic, data, end, take)
            # Two turns of the loop let whoever took the records act on them before the next request is made.
            await asyncio.sleep(self._rest if others else 0)
            await asyncio.sleep(0)

    def _take_all(self, topic: str, data: bytes, end: int, take: Take) -> None:
        found, following = [], self._offsets.get(topic, end)
        try:
            batches = MemoryRecords(data)
            while batches.has_next():
                if not (batch := batches.next_batch()).is_control_batch:
                    found += [record for record in batch if record.offset >= following]
                following = max(following, batch.next_offset)
        except Exception as error:  # Each codec has errors of its own, and the writer chooses the codec.
            log.error("envelope_dropped", topic=topic, offset=following, error=repr(error)[:300])
            following = end
        self._offsets[topic] = following
        for record in found:
            take(topic, record.offset, record.value or b"")

    def _note_fault(self, lane: _Lane) -> None:
        self._faulty.add(lane)
        self._trouble.set()


def _lanes_for(topics: list[str], leaders: Leaders, size: int) -> list[_Lane]:
    led: defaultdict[Address, list[str]] = defaultdict(list)
    for topic in topics:
        led[leaders[topic]].append(topic)
    return [
        _Lane(address, tuple(its[start : start + size]))
        for address, its in led.items()
        for start in range(0, len(its), size)
    ]


class _Session:
    """A broker that keeps a fetch session remembers the offsets, and each side names only the topics that moved."""

    def __init__(self, topics: list[str], *, is_kept: bool) -> None:
        self.topics = topics
        self._first_epoch = 0 if is_kept else -1
        self._id, self._epoch = 0, self._first_epoch
        self._moved: list[str] = []

    def request(self, offsets: dict[str, int], wait: float) -> FetchRequest:
        if not self._id:
            # A batch over a topic's limit is sent only if that topic comes first. In a session, the broker rotates.
            self.topics = self._moved = [*self.topics[1:], self.topics[0]]
        wanted = [(topic, [(0, offsets[topic], _TOPIC_BYTES)]) for topic in self._moved if topic in offsets]
        return _Fetch(wanted, wait, self._id, self._epoch)

    def follow(self, answer: Any) -> None:
        """Without an id, the broker has no room for the session or has dropped it."""
        self._id = getattr(answer, "session_id", 0)
        self._epoch = self._epoch % (2**31 - 1) + 1 if self._id else self._first_epoch
        self._moved = [topic for topic, _ in answer.topics]

    def leave_out(self, topic: str) -> None:
        self.topics = [other for other in self.topics if other != topic]
        self._id, self._epoch = 0, self._first_epoch


class _Fetch(FetchRequest):  # type: ignore[misc]
    def __init__(self, topics: list[Any], wait: float, session: int, epoch: int) -> None:
        super().__init__(int(wait * 1000), 1, _FETCH_BYTES, 0, topics)
        self._session = session, epoch

    def build(self, request_struct_class: Any) -> Any:
        request = super().build(request_struct_class)
        request.session_id, request.session_epoch = self._session
        return request
