"""Checks a home's PostgreSQL and Kafka directly, for when the gateway cannot say what is wrong."""

import asyncio
import logging
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path

from aiokafka import AIOKafkaConsumer
from aiokafka.cluster import ClusterMetadata
from aiokafka.errors import KafkaError
from cryptography import x509

from nightrun import trust
from nightrun.errors import NightrunError
from nightrun.findings import Finding, fault, ok, warning
from nightrun.runtime.kafka.clients import connection_options
from nightrun.runtime.postgres.database import migrations, stored_version
from nightrun_infra.home.config import LOCAL_AGENT, SERVICES_USER, Config, KafkaLogin
from nightrun_infra.kafka.provision import settings_of, topic_configs
from nightrun_infra.servers import connected

_PATIENCE = 8
_NOTICE = timedelta(days=30)
_RESTART = "Run `nightrun down` and `nightrun up`"


def check_postgres(config: Config, cure: str) -> list[Finding]:
    try:
        return asyncio.run(asyncio.wait_for(_postgres(config), _PATIENCE))
    except TimeoutError:
        return [fault("postgres", f"the database did not answer in {_PATIENCE} s", cure)]
    except NightrunError as error:
        return [fault("postgres", str(error).removesuffix("."), cure)]


async def _postgres(config: Config) -> list[Finding]:
    known = max(migrations())
    async with connected(config.database_url) as database:
        found = [ok("postgres", f"PostgreSQL {database.get_server_version().major} answers")]
        if await database.fetchval("SELECT current_setting('transaction_read_only')::boolean"):
            found = [fault("postgres", "the database is read-only", "Name the primary server, or promote this one.")]
        schema = await stored_version(database)
        if schema != known:
            cure = "Upgrade Nightrun." if schema > known else f"{_RESTART}, which brings it up to date."
            return [*found, fault("schema", f"the database has schema {schema}, and this Nightrun knows {known}", cure)]
        found.append(ok("schema", f"version {schema}"))
        query = "SELECT certificate FROM nightrun.authority WHERE stage = 'current'"
        if (config.options.agents_at or config.options.tls_at) and (pem := await database.fetchval(query)):
            cure = "Replace it: `nightrun authority add`, then `switch` and `retire`."
            found.append(expiry("the agents' authority", x509.load_pem_x509_certificates(pem.encode()), cure))
        return found


def check_kafka(config: Config, cure: str) -> Iterator[Finding]:
    login = config.kafka_login(SERVICES_USER)
    yield from _trusted(login)
    # The finding says what aiokafka would, once.
    logging.getLogger("aiokafka").setLevel(logging.CRITICAL)
    try:
        cluster = asyncio.run(_cluster_of(login))
    except (KafkaError, OSError) as error:
        reason = str(error) or f"no answer in {_PATIENCE} s"
        yield fault("kafka", f"Kafka at {login.bootstrap} does not serve Nightrun: {reason}", cure)
        return
    if missing := sorted(topic_configs([LOCAL_AGENT]).keys() - cluster.topics()):
        yield fault("kafka", f"these topics are missing: {', '.join(missing)}", f"{_RESTART}, which creates them.")
    else:
        yield ok("kafka", f"Kafka at {login.bootstrap} answers, and has the topics")
    if len(cluster.brokers()) > 1 and (lone := sorted(_unreplicated(cluster))):
        message = f"work stops with the one broker that has each of these topics: {', '.join(lone[:20])}"
        yield warning("kafka", message, "Give them more replicas, with kafka-reassign-partitions.")


def _unreplicated(cluster: ClusterMetadata) -> Iterator[str]:
    for topic in cluster.topics():
        if topic.startswith("nightrun.") and any(
            len(each.replicas) == 1 for each in cluster._partitions[topic].values()
        ):
            yield topic


async def _cluster_of(login: KafkaLogin) -> ClusterMetadata:
    consumer = AIOKafkaConsumer(**connection_options(settings_of(login)))
    try:
        async with asyncio.timeout(_PATIENCE):
            await consumer.start()
            return await consumer._client.fetch_all_metadata()
    finally:
        await consumer.stop()


def _trusted(login: KafkaLogin) -> Iterator[Finding]:
    cure = "Give `nightrun up --kafka` the broker's present authority."
    try:
        if login.ca_file:
            yield expiry(login.ca_file, x509.load_pem_x509_certificates(Path(login.ca_file).read_bytes()), cure)
        if login.ca:
            yield expiry("NIGHTRUN_KAFKA_CA", x509.load_pem_x509_certificates(trust.as_pem(login.ca).encode()), cure)
    except (OSError, ValueError) as error:
        yield fault("certificate", f"Kafka's authority cannot be read: {error}", cure)


def expiry(name: str, certificates: list[x509.Certificate], cure: str) -> Finding:
    """A bundle may keep an old certificate beside its successor."""
    end, now = max(each.not_valid_after_utc for each in certificates), datetime.now(UTC)
    if end > now + _NOTICE:
        return ok("certificate", f"{name} is valid until {end:%Y-%m-%d}")
    if end > now:
        return warning("certificate", f"{name} expires on {end:%Y-%m-%d}", cure)
    return fault("certificate", f"{name} expired on {end:%Y-%m-%d}", cure)
