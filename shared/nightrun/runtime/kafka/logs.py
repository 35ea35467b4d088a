"""Pulls a try's output from its agent, by byte range.

Each reply stays in Kafka until the broker deletes it. So an agent whose replies fill their room is not asked.
"""

import asyncio
import uuid
from collections import deque
from contextlib import suppress
from typing import Literal

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, TopicPartition
from aiokafka.errors import KafkaError

from nightrun import topics
from nightrun.errors import NightrunError, Unreachable
from nightrun.messages.agent import LOG_CHUNK, LogReply, LogRequest
from nightrun.runtime.kafka import clients
from nightrun.settings import LogReaderSettings

_ASK_AGAIN_AFTER = 2.0
_GIVE_UP_AFTER = 15.0
_AT_ONCE = 4
_LOOK_AGAIN_AFTER = 0.2
_LISTEN_FOR = 60.0
"""Seconds after the last request to an agent. Listening takes a connection, and there may be very many agents."""
_SMALL_BYTES = 64 * 1024
_OVERHEAD_BYTES = 512
"""Of a reply, for its request and both records' headers."""


class _Replies:
    """One agent's, to any gateway or notifier."""

    def __init__(self, agent: str) -> None:
        self.partition = TopicPartition(topics.log_replies(agent), 0)
        self.at_once = asyncio.Semaphore(_AT_ONCE)
        self.is_heard = asyncio.Event()
        self.consumer: AIOKafkaConsumer
        self.listening: asyncio.Task[None] | None = None
        self.end_of_listening: asyncio.TimerHandle | None = None
        self.bytes_kept = 0
        self._kept: deque[tuple[int, int]] = deque()

    def stop_listening(self) -> None:
        if self.listening:
            self.listening.cancel()
        self.listening = None
        self.is_heard.clear()

    def add(self, offset: int, size: int) -> None:
        if self._kept and offset <= self._kept[-1][0]:  # Kafka has lost its data.
            self._kept, self.bytes_kept = deque(), 0
        self.bytes_kept += size
        if self._kept and self._kept[-1][1] < _SMALL_BYTES:  # Following a log makes very many small ones.
            size += self._kept.pop()[1]
        self._kept.append((offset, size))

    async def forget_deleted(self) -> None:
        last = self._kept[-1][0] if self._kept else 0
        first = (await self.consumer.beginning_offsets([self.partition]))[self.partition]
        is_lost = (await self.consumer.end_offsets([self.partition]))[self.partition] <= last
        while self._kept and (is_lost or self._kept[0][0] < first):
            self.bytes_kept -= self._kept.popleft()[1]


class LogPuller:
    def __init__(self, settings: LogReaderSettings, producer: AIOKafkaProducer, tasks: asyncio.TaskGroup) -> None:
        self._settings, self._producer, self._tasks = settings, producer, tasks
        self._replies: dict[str, _Replies] = {}
        self._asked: dict[tuple[str, str], asyncio.Future[LogReply]] = {}

    async def pull(
        self, agent: str, try_id: str, stream: Literal["stdout", "stderr"], offset: int, length: int = LOG_CHUNK
    ) -> LogReply:
        request = LogRequest(id=uuid.uuid4().hex, try_id=try_id, stream=stream, offset=offset, length=length)
        answer: asyncio.Future[LogReply] = asyncio.get_running_loop().create_future()
        self._asked[agent, request.id] = answer
        replies = self._listen_to(agent)
        try:
            async with asyncio.timeout(_GIVE_UP_AFTER), replies.at_once:
                await replies.is_heard.wait()
                while not answer.done():
                    if self._is_full(replies):
                        await replies.forget_deleted()
                    if self._is_full(replies):
                        await asyncio.wait([answer], timeout=_LOOK_AGAIN_AFTER)
                        continue
                    await self._producer.send(topics.log_requests(agent), request.model_dump_json().encode())
                    await asyncio.wait([answer], timeout=_ASK_AGAIN_AFTER)
        except (TimeoutError, KafkaError):
            if self._is_full(replies):
                raise Unreachable(
                    f"Kafka holds {replies.bytes_kept / 2**20:,.0f} MiB of logs that were read from agent {agent}: "
                    "try again when it has deleted them, or raise the gateway's NIGHTRUN_LOGS_IN_KAFKA"
                ) from None
            raise Unreachable(f"agent {agent}, which keeps this log, does not answer") from None
        finally:
            del self._asked[agent, request.id]
        if error := answer.result().error:
            raise NightrunError(f"agent {agent}: {error}")
        return answer.result()

    def _is_full(self, replies: _Replies) -> bool:
        return replies.bytes_kept >= self._settings.logs_in_kafka

    def _listen_to(self, agent: str) -> _Replies:
        if (replies := self._replies.get(agent)) is None:
            replies = self._replies[agent] = _Replies(agent)
        if replies.listening is None:
            replies.listening = self._tasks.create_task(self._listen(agent))
        if replies.end_of_listening:
            replies.end_of_listening.cancel()
        replies.end_of_listening = asyncio.get_running_loop().call_later(_LISTEN_FOR, replies.stop_listening)
        return replies

    async def _listen(self, agent: str) -> None:
        while True:
            with suppress(KafkaError):
                async with clients.consumer(self._settings) as consumer:
                    await self._hand_out(agent, consumer)
            await asyncio.sleep(1)

    async def _hand_out(self, agent: str, consumer: AIOKafkaConsumer) -> None:
        replies = self._replies[agent]
        consumer.assign([replies.partition])
        await consumer.seek_to_end()
        replies.consumer = consumer
        replies.is_heard.set()
        async for record in consumer:
            replies.add(record.offset, len(record.value or b"") + _OVERHEAD_BYTES)
            with suppress(ValueError):
                reply = LogReply.model_validate_json(record.value or b"")
                if (answer := self._asked.get((agent, reply.id))) and not answer.done():
                    answer.set_result(reply)
