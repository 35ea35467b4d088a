"""The Faust app that reads `nightrun.events`. It has no tables, as they could not commit with PostgreSQL."""

import asyncio
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from nightrun import topics
from nightrun.runtime.kafka.clients import tls_context
from nightrun.settings import KafkaSettings


@contextmanager
def _empty_environment() -> Iterator[None]:
    """Faust reads variables as it is imported. Ours are the user's, who means them for jobs and channels."""
    variables = os.environ.copy()
    os.environ.clear()
    try:
        yield
    finally:
        os.environ.update(variables)


with _empty_environment():
    import faust
    import faust.app.base
    import faust.transport.conductor
    import faust.windows
    from faust.transport.utils import DefaultSchedulingStrategy
    from faust.types import TP

_BACKLOG = 20
_SECONDS_TO_STOP = 2.0


class _App(faust.App):
    def _init_fixups(self) -> list[Any]:
        """The only one starts Django, wherever DJANGO_SETTINGS_MODULE is set."""
        return []


class _LastOfABacklog(DefaultSchedulingStrategy):
    """Faust spends more on a record than the rules do. The follower sees the gap, and fills it with one query."""

    def iterate(self, records: Mapping[TP, list[Any]]) -> Iterator[tuple[TP, Any]]:
        for partition, fetched in records.items():
            yield from ((partition, record) for record in (fetched[-1:] if len(fetched) > _BACKLOG else fetched))


def build_app(settings: KafkaSettings, offer: Callable[[bytes], None]) -> faust.App:
    app = _App(
        topics.SERVICE_GROUPS + "notifier",
        # Variables such as BROKER_URL and APP_VERSION would overrule these settings.
        env={},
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


async def run_app(app: faust.App) -> None:
    async def run() -> None:
        await app.start()
        await app.wait_until_stopped()

    async def stop() -> None:
        await asyncio.gather(*(agent.stop() for agent in app.agents.values()))
        await app.stop()

    # Faust swallows a cancellation while it starts, which would keep a failed notifier alive and idle.
    try:
        await asyncio.shield(run())
    except asyncio.CancelledError:
        # An agent that has not been told to stop logs the end of the loop as a crash.
        await asyncio.wait([asyncio.create_task(stop())], timeout=_SECONDS_TO_STOP)
        raise
    raise RuntimeError(f"the Faust app stopped: {app.crash_reason!r}")


def _credentials(settings: KafkaSettings) -> Any:
    if not settings.kafka_security_protocol.startswith("SASL"):
        return tls_context(settings)
    return faust.SASLCredentials(
        username=settings.kafka_username or "",
        password=settings.kafka_password.get_secret_value() if settings.kafka_password else "",
        mechanism=settings.kafka_sasl_mechanism,
        ssl_context=tls_context(settings),
    )
