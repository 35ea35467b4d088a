"""Each durable lane is a Kafka consumer group, which elects one reader and keeps the lane's progress.

Every consumer of a queue joins every lane's group. So the topic keeps its one partition and its order, and the
lanes are still worked in parallel.
"""

import asyncio
import time
import uuid
from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import Any

from aiokafka import AIOKafkaConsumer, ConsumerRebalanceListener, TopicPartition
from aiokafka.coordinator.assignors.roundrobin import RoundRobinPartitionAssignor
from aiokafka.coordinator.protocol import ConsumerProtocolMemberAssignment
from aiokafka.errors import CommitFailedError, IllegalStateError
from pydantic import ValidationError

from nightrun.client.broker import PATIENCE
from nightrun.client.lane import Lane, Progress
from nightrun.client.reader import PARTITION

_GROUP_OPTIONS = {
    "session_timeout_ms": 6000,  # The least that a broker allows by default.
    "heartbeat_interval_ms": 500,
    "rebalance_timeout_ms": 300_000,
    "max_poll_interval_ms": 2**31 - 1,  # A lane that waits for its turn does not poll.
}


def new_member_id() -> str:
    """Sorts by age. Kafka begins a member's id with it, so all of a queue's groups see their members in one order."""
    return f"nightrun-{time.time_ns():020}-{uuid.uuid4().hex[:8]}"


def _assignor(lane: int) -> type:
    class ByLane(RoundRobinPartitionAssignor):  # type: ignore[misc]
        name = "nightrun-lanes"

        @classmethod
        def assign(cls, cluster: Any, members: Mapping[str, Any]) -> dict[str, Any]:
            reader, whole = sorted(members)[lane % len(members)], [(PARTITION.topic, [PARTITION.partition])]
            return {
                member: ConsumerProtocolMemberAssignment(cls.version, whole if member == reader else [], b"")
                for member in members
            }

    return ByLane


class Member:
    def __init__(self, lane: Lane, group: str, member_id: str) -> None:
        self._lane = lane
        self._options = _GROUP_OPTIONS | {
            "group_id": f"{group}.{lane.number}",
            "client_id": member_id,
            "partition_assignment_strategy": (_assignor(lane.number),),
        }

    async def run(self) -> None:
        async with self._lane.terms.broker.consumer(**self._options) as consumer:
            member = _Member(self._lane, consumer)
            consumer.subscribe([PARTITION.topic], listener=member)
            try:
                while True:
                    await asyncio.wait([member.failure], timeout=1)
                    if member.failure.done():
                        member.failure.result()
                    await member.check()
            finally:
                await member.leave()


class _Member(ConsumerRebalanceListener):  # type: ignore[misc]
    """Works the lane for as long as the group gives it to this consumer."""

    def __init__(self, lane: Lane, consumer: AIOKafkaConsumer) -> None:
        self._lane, self._consumer = lane, consumer
        self._working: asyncio.Task[None] | None = None
        self._has_left = False
        self.failure: asyncio.Future[None] = asyncio.get_running_loop().create_future()

    async def on_partitions_assigned(self, assigned: Collection[TopicPartition]) -> None:
        if assigned and not self._has_left:
            self._working = asyncio.create_task(self._work())

    async def on_partitions_revoked(self, revoked: Collection[TopicPartition]) -> None:
        # The group waits for a delivery to be settled, so a consumer that joins causes no second one.
        if self._working:
            async with self._lane.delivering:
                await self._stop_working()

    async def check(self) -> None:
        """aiokafka does not rejoin after some faults until it has raised them, which it does only to a reader."""
        if not self._working:
            self._consumer._coordinator.check_errors()

    async def leave(self) -> None:
        self._has_left = True
        await self._stop_working()

    async def _stop_working(self) -> None:
        if working := self._working:
            working.cancel()
            await asyncio.wait([working])
            self._working = None

    async def _work(self) -> None:
        try:
            # Memory is ahead of Kafka when the last commit failed, or when Kafka has lost its data.
            # A lane that has read nothing yet goes by Kafka: a restore moves the subscription's own beginning on.
            stored, own = await self._load(), self._lane.progress
            if stored and (stored.rank() >= own.rank() or not (own.offset or own.deliveries)):
                self._lane.progress = stored
            await self._save(self._lane.progress)
            await self._lane.work(self._consumer, self._save)
        except Exception as error:
            if not self.failure.done():
                was_dropped = isinstance(error, IllegalStateError | CommitFailedError)
                self.failure.set_exception(ConnectionError("the group went on without us") if was_dropped else error)

    async def _load(self) -> Progress | None:
        # The consumer's own `committed` leaves out the metadata.
        async with asyncio.timeout(PATIENCE):
            found = await self._consumer._coordinator.fetch_committed_offsets([PARTITION])
        with suppress(KeyError, ValidationError):
            return Progress.model_validate_json(found[PARTITION].metadata)
        return None

    async def _save(self, progress: Progress) -> None:
        async with asyncio.timeout(PATIENCE):
            await self._consumer.commit({PARTITION: (progress.offset, progress.model_dump_json())})
