"""Joins the executor to Kafka."""

import asyncio
import signal
from contextlib import closing
from datetime import timedelta

import structlog
from aiokafka import AIOKafkaProducer
from aiokafka.errors import KafkaError

from nightrun import topics
from nightrun.messages.agent import LogRequest
from nightrun.runtime.kafka import clients, wire
from nightrun.runtime.process import announce_draining, announce_ready, run_service
from nightrun.settings import ExecutorSettings
from nightrun_executor.executor import Executor

_MAX_LOG_REQUESTS = 8

log = structlog.get_logger()


def main() -> None:
    settings = ExecutorSettings()
    run_service("executor", lambda: _serve(settings), settings)


async def _serve(settings: ExecutorSettings) -> None:
    with closing(Executor(settings)) as executor:
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(executor.run(announce_ready))
            tasks.create_task(_serve_logs(executor, settings))
            if settings.drain:
                tasks.create_task(_drain_when_asked(executor, settings.drain))
            async with wire.connect(topics.agent_peer(settings.agent), settings) as connected:
                executor.connect(connected.publish)
                await connected.run(executor.deliver)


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


async def _serve_logs(executor: Executor, settings: ExecutorSettings) -> None:
    room = asyncio.Semaphore(_MAX_LOG_REQUESTS)
    async with (
        clients.producer(settings) as producer,
        # A topic that is lost with Kafka's data is found again only when the metadata is next read.
        clients.consumer(settings, topics.log_requests(settings.agent), metadata_max_age_ms=5000) as requests,
        asyncio.TaskGroup() as tasks,
    ):
        while True:
            try:
                request = LogRequest.model_validate_json((await requests.getone()).value or b"")
            except KafkaError as error:
                log.warning("log_requests_unreadable", error=str(error))
                await asyncio.sleep(1)
            except ValueError as error:
                log.error("log_request_dropped", error=str(error)[:300])
            else:
                if not executor.is_admitted:
                    continue
                await room.acquire()
                answer = tasks.create_task(_answer(executor, request, producer, topics.log_replies(settings.agent)))
                answer.add_done_callback(lambda _: room.release())


async def _answer(executor: Executor, request: LogRequest, producer: AIOKafkaProducer, topic: str) -> None:
    reply = await executor.read_log(request)
    try:
        await producer.send_and_wait(topic, reply.model_dump_json().encode(), partition=0)
    except KafkaError as error:
        log.warning("log_reply_not_sent", try_id=request.try_id, error=str(error))
