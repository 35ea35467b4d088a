"""The Faust app that reads `nightrun.events`. It has no tables, as they could not commit with PostgreSQL."""

import asyncio
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import faust
from faust.transport.utils import DefaultSchedulingStrategy
from faust.types import TP

from nightrun import topics
from nightrun.runtime.kafka import tls_context
from nightrun.settings import KafkaSettings

_BACKLOG = 20


class _LastOfABacklog(DefaultSchedulingStrategy):
    """Faust spends more on a record than the rules do. The follower sees the gap, and fills it with one query."""

    def iterate(self, records: Mapping[TP, list[Any]]) -> Iterator[tuple[TP, Any]]:
        for partition, fetched in records.items():
            yield from ((partition, record) for record in (fetched[-1:] if len(fetched) > _BACKLOG else fetched))


def build_app(settings: KafkaSettings, offer: Callable[[bytes], None]) -> faust.App:
    app = faust.App(
        topics.SERVICE_GROUPS + "notifier",
        broker=[f"kafka://{server}" for server in settings.kafka_bootstrap.split(",")],
        broker_credentials=_credentials(settings),
        # A killed worker's successor waits this long for the partition.
        broker_session_timeout=6.0,
        broker_heartbeat_interval=2.0,
        consumer_auto_offset_reset="latest",
        ConsumerScheduler=_LastOfABacklog,
        store="memory://",
        topic_allow_declare=False,
        topic_disable_leader=True,
        web_enabled=False,
        loop=asyncio.get_running_loop(),
    )

    async def events(stream: Any) -> None:
        async for record in stream:
            offer(record)

    # The notifier's place among the events commits with its decisions, so Kafka keeps no offset for it.
    app.agent(app.topic(topics.EVENTS, key_serializer="raw", value_serializer="raw", acks=False))(events)
    return app


def _credentials(settings: KafkaSettings) -> Any:
    if not settings.kafka_security_protocol.startswith("SASL"):
        return tls_context(settings)
    return faust.SASLCredentials(
        username=settings.kafka_username or "",
        password=settings.kafka_password.get_secret_value() if settings.kafka_password else "",
        mechanism=settings.kafka_sasl_mechanism,
        ssl_context=tls_context(settings),
    )
