"""Joins the executor to Kafka."""

import asyncio
import signal
from contextlib import closing
from datetime import timedelta

import structlog
from aiokafka import AIOKafkaProducer
from aiokafka.errors import KafkaError
from pydantic import TypeAdapter

from nightrun import topics
from nightrun.messages.agent import LogReply, LogRequest, Trust
from nightrun.runtime.kafka import clients, wire
from nightrun.runtime.process import announce_draining, announce_ready, run_service
from nightrun.runtime.tasks import Tasks
from nightrun.settings import ExecutorSettings
from nightrun_executor.executor import Executor
from nightrun_executor.storage.authorities import Authorities

_MAX_LOG_REQUESTS = 8
_REQUEST: TypeAdapter[LogRequest | Trust] = TypeAdapter(LogRequest | Trust)

log = structlog.get_logger()


def main() -> None:
    settings = ExecutorSettings()
    run_service("executor", lambda: _serve(settings), settings)


async def _serve(settings: ExecutorSettings) -> None:
    with closing(Executor(settings)) as executor:
        authorities = Authorities(settings)
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(executor.run(announce_ready))
            if settings.drain:
                tasks.create_task(_drain_when_asked(executor, settings.drain))
            await stay_connected(executor, authorities)


async def stay_connected(executor: Executor, authorities: Authorities) -> None:
    while True:
        # A client cannot change whom it trusts. The links send again whatever is lost in between.
        settings = authorities.settings
        async with wire.connect(topics.agent_peer(settings.agent), settings) as connected, Tasks() as tasks:
            executor.connect(connected.publish)
            linking = tasks.create_task(connected.run(executor.deliver))
            await _serve_requests(executor, authorities, connected.log_requests)
            linking.cancel()


async def _drain_when_asked(executor: Executor, limit: timedelta) -> None:
    """SIGINT still stops the executor at once."""
    asked = asyncio.Event()
    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, asked.set)
    await asked.wait()
    announce_draining()
    try:
        await asyncio.wait_for(executor.drain(), limit.total_seconds())
    except TimeoutError:
        log.warning("jobs_left_running")
    signal.raise_signal(signal.SIGINT)


async def _serve_requests(executor: Executor, authorities: Authorities, requests: asyncio.Queue[bytes]) -> None:
    """Returns when Kafka's authorities have changed."""
    room, settings = asyncio.Semaphore(_MAX_LOG_REQUESTS), authorities.settings
    replies = topics.log_replies(settings.agent)
    record = await requests.get()  # Most agents are never asked, and so need no connection for replies.
    async with clients.producer(settings) as producer, asyncio.TaskGroup() as tasks:
        while True:
            try:
                request = _REQUEST.validate_json(record)
            except ValueError as error:
                log.error("log_request_dropped", error=str(error)[:300])
            else:
                if executor.is_admitted and isinstance(request, Trust):
                    await _send(await _learn(authorities, request), producer, replies)
                elif executor.is_admitted and isinstance(request, LogRequest):
                    await room.acquire()
                    answer = tasks.create_task(_answer(executor, request, producer, replies))
                    answer.add_done_callback(lambda _: room.release())
            if authorities.settings.kafka_ca != settings.kafka_ca:
                return
            record = await requests.get()


async def _answer(executor: Executor, request: LogRequest, producer: AIOKafkaProducer, topic: str) -> None:
    await _send(await executor.read_log(request), producer, topic)


async def _learn(authorities: Authorities, told: Trust) -> LogReply:
    try:
        await asyncio.to_thread(authorities.learn, told)
    except (OSError, ValueError) as error:
        return LogReply(id=told.id, error=f"it cannot store the authorities: {error}")
    log.info("authorities_stored", trusted=len(told.trusted))
    return LogReply(id=told.id)


async def _send(reply: LogReply, producer: AIOKafkaProducer, topic: str) -> None:
    try:
        await producer.send_and_wait(topic, reply.model_dump_json().encode(), partition=0)
    except KafkaError as error:
        log.warning("log_reply_not_sent", request=reply.id, error=str(error))
