"""Connections to Kafka."""

import asyncio
import logging
import ssl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any, TypeVar

import structlog
from aiokafka import AIOKafkaConsumer, AIOKafkaProducer
from aiokafka.errors import KafkaError

from nightrun import trust
from nightrun.runtime.kafka import closed_sockets
from nightrun.settings import KafkaSettings

MAX_RECORD_BYTES = 8 * 1024 * 1024
SAFE_RECORD_BYTES = 900_000
"""What any broker takes with its default limit of 1 MB, with room for a key and headers."""

log = structlog.get_logger()
Client = TypeVar("Client", AIOKafkaConsumer, AIOKafkaProducer)

closed_sockets.mend()
# aiokafka says this on every connection. The settings, not the log, decide whether Kafka is reached over TLS.
logging.getLogger("aiokafka.conn").addFilter(lambda record: record.msg != "Sending username and password in the clear")


def tls_context(settings: KafkaSettings) -> ssl.SSLContext | None:
    uses_tls = settings.kafka_security_protocol.endswith("SSL")
    return trust.client_context(settings.kafka_ca_file, settings.kafka_ca) if uses_tls else None


def connection_options(settings: KafkaSettings) -> dict[str, Any]:
    return {
        "bootstrap_servers": settings.kafka_bootstrap.split(","),
        "security_protocol": settings.kafka_security_protocol,
        "ssl_context": tls_context(settings),
        "sasl_mechanism": settings.kafka_sasl_mechanism,
        "sasl_plain_username": settings.kafka_username,
        "sasl_plain_password": settings.kafka_password and settings.kafka_password.get_secret_value(),
        "request_timeout_ms": 10_000,
    }


@asynccontextmanager
async def _started(client: Client) -> AsyncIterator[Client]:
    try:
        while True:
            try:
                await client.start()
                break
            except KafkaError as error:
                log.warning("kafka_unavailable", error=str(error))
                await asyncio.sleep(1)
        yield client
    finally:
        # A producer would wait for ever to flush to a broker that is gone.
        await asyncio.wait([asyncio.ensure_future(client.stop())], timeout=1)


@asynccontextmanager
async def producer(settings: KafkaSettings, **options: Any) -> AsyncIterator[AIOKafkaProducer]:
    client = AIOKafkaProducer(**connection_options(settings), max_request_size=MAX_RECORD_BYTES, **options)
    async with _started(client):
        yield client


def retry_briefly(client: AIOKafkaProducer) -> None:
    """A batch must not outlast the broker, which may come back empty: it would pass for all that went before it.

    aiokafka has no setting for this apart from the time that it gives a slow broker to answer.
    """
    client._message_accumulator._batch_ttl = 1.0


@asynccontextmanager
async def consumer(settings: KafkaSettings, *topics: str, **options: Any) -> AsyncIterator[AIOKafkaConsumer]:
    """Unless told otherwise, it is in no group and reads from the end."""
    defaults = {"enable_auto_commit": False, "fetch_max_wait_ms": 2000, "check_crcs": False}
    client = AIOKafkaConsumer(*topics, **connection_options(settings), **defaults | options)
    async with _started(client):
        yield client
