"""Who can reach what, on the real servers."""

import json
from dataclasses import astuple, replace
from uuid import uuid4

import asyncpg
import psutil
import pytest
from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, TopicPartition, errors
from kafka.admin import ConfigResource, KafkaAdminClient

from infra.support import add_agent, client_options, every_topic, login_in, nightrun, pids
from nightrun import topics
from nightrun.runtime.kafka import clients
from nightrun_infra.home.config import KafkaLogin
from nightrun_infra.kafka.provision import settings_of
from nightrun_infra.servers import Servers


async def rights(home, login):
    """The topics that the login can read, and those that it can write."""
    reads, writes = set(), set()
    async with AIOKafkaProducer(**client_options(home.config().kafka_login("services"))) as services:
        for topic in every_topic(home):
            await services.send_and_wait(topic, b"{}")
            try:
                async with AIOKafkaProducer(**client_options(login)) as producer:
                    await producer.send_and_wait(topic, b"{}")
                writes.add(topic)
            except errors.TopicAuthorizationFailedError:
                pass
            try:
                options = client_options(login) | {"auto_offset_reset": "earliest", "fetch_max_wait_ms": 10}
                async with AIOKafkaConsumer(topic, **options) as consumer:
                    await consumer.getone()
                reads.add(topic)
            except errors.TopicAuthorizationFailedError:
                pass
    return reads, writes


async def commit(login, group, topic):
    async with AIOKafkaConsumer(**client_options(login), group_id=group) as consumer:
        consumer.assign([partition := TopicPartition(topic, 0)])
        await consumer.commit({partition: 0})


async def test_every_topic_has_one_partition_and_provisioning_again_changes_nothing(running):
    await Servers.of(running.config()).prepare()
    found = every_topic(running)
    assert found.keys() >= {*map(topics.inbox, topics.LINKED_SERVICES), topics.DEAD_LETTERS, topics.COMMANDS}
    assert {len(topic["partitions"]) for topic in found.values()} == {1}


def test_internal_topics_are_kept_for_minutes_and_the_others_for_a_week(running):
    resources = [ConfigResource("TOPIC", topic) for topic in every_topic(running)]
    with KafkaAdminClient(**client_options(running.config().kafka_login("services"))) as admin:
        configs = admin.describe_configs(resources)["topic"]
    assert configs.keys() == every_topic(running).keys()
    for topic, config in configs.items():
        is_internal = topic.startswith(("nightrun.inbox.", "nightrun.agent."))
        assert int(config["retention.ms"]["value"]) == (15 if is_internal else 7 * 24 * 60) * 60_000


async def test_a_client_reaches_exactly_the_public_topics(running):
    login = KafkaLogin(**json.loads(nightrun(running, "connection", "--json").stdout)["kafka"])
    assert await rights(running, login) == ({*topics.CLIENT_READS}, {*topics.CLIENT_WRITES})


async def test_the_token_only_login_reaches_exactly_its_two_topics_and_no_group(running):
    shown = json.loads(nightrun(running, "connection", "--token-only", "--json").stdout)["kafka"]
    assert shown.pop("token_only")
    assert await rights(running, KafkaLogin(**shown)) == ({topics.TOKEN_REPLIES}, {topics.TOKEN_COMMANDS})
    with pytest.raises(errors.GroupAuthorizationFailedError):
        await commit(KafkaLogin(**shown), "reports", topics.TOKEN_REPLIES)


async def test_an_agent_reaches_exactly_its_own_topics(running):
    added = add_agent(running, "srv-1.example", "--remote")
    assert add_agent(running, "srv-1.example", "--remote") == added
    add_agent(running, "srv-1.example.inbox")
    for name, variables in {"srv-1.example": added, "localhost": running.service_environment("executor")}.items():
        assert variables["NIGHTRUN_AGENT"] == name
        assert await rights(running, login_in(variables)) == ({*topics.agent_reads(name)}, {*topics.agent_writes(name)})


@pytest.mark.parametrize("name", ["../up", "", "localhost"])
def test_an_agent_needs_a_valid_name_of_its_own(running, name):
    assert "name" in nightrun(running, "add-agent", name, status=1).stderr


async def test_a_client_may_use_any_group_but_a_services(running):
    await commit(running.connection().kafka, "reports", topics.EVENTS)
    with pytest.raises(errors.GroupAuthorizationFailedError):
        await commit(running.connection().kafka, topics.SERVICE_GROUPS + "notifier", topics.EVENTS)


async def test_a_command_may_be_idempotent_and_compressed_but_not_huge(running):
    options = client_options(running.connection().kafka) | {"max_request_size": clients.MAX_RECORD_BYTES}
    async with AIOKafkaProducer(**options, enable_idempotence=True, compression_type="gzip") as producer:
        await producer.send_and_wait(topics.COMMANDS, b"{}")
        with pytest.raises(errors.MessageSizeTooLargeError):
            await producer.send_and_wait(topics.COMMANDS, b" " * 2**21)


async def test_a_link_carries_large_records(running):
    async with clients.producer(settings_of(running.config().kafka_login("services"))) as producer:
        await producer.send_and_wait(topics.inbox(topics.LOCKS), bytes(clients.MAX_RECORD_BYTES - 1024))


async def test_kafka_refuses_whoever_lacks_credentials(running):
    config, client = running.config(), running.connection().kafka
    controller = f"127.0.0.1:{config.ports.controller}"
    for login in (
        replace(client, security_protocol="PLAINTEXT"),
        replace(client, password=uuid4().hex),
        replace(client, bootstrap=controller),
        replace(client, bootstrap=controller, security_protocol="PLAINTEXT"),
    ):
        producer = AIOKafkaProducer(**client_options(login))
        try:
            with pytest.raises((errors.KafkaConnectionError, errors.SaslAuthenticationFailed)):
                await producer.start()
        finally:
            await producer.stop()


async def test_postgres_is_durable_and_refuses_whoever_lacks_credentials(running):
    url = running.config().database_url
    for wrong in ({"password": "wrong"}, {"user": "postgres"}):
        with pytest.raises(asyncpg.InvalidAuthorizationSpecificationError):
            await asyncpg.connect(url, **wrong)
    database = await asyncpg.connect(url)
    shown = [await database.fetchval(f"SHOW {name}") for name in ("fsync", "server_encoding", "is_superuser")]
    await database.close()
    assert shown == ["on", "UTF8", "off"]


def test_nothing_is_open_to_other_users_or_hosts(running):
    config = running.config()
    processes = {name: psutil.Process(pid) for name, pid in pids(running).items()}
    assert [path for path in running.path.iterdir() if path.stat().st_mode & 0o077] == []
    arguments = " ".join(word for p in [*processes.values(), processes["kafka"].parent()] for word in p.cmdline())
    assert not any(secret in arguments for secret in astuple(config.secrets))
    sockets = [socket for name in ("kafka", "postgres") for socket in processes[name].net_connections("all")]
    listening = {"{}:{}".format(*socket.laddr) for socket in sockets if socket.status == psutil.CONN_LISTEN}
    on_loopback = {f"127.0.0.1:{port}" for port in (config.ports.postgres, config.ports.kafka, config.ports.controller)}
    assert listening == on_loopback | {config.options.agents_at}
    assert not any(isinstance(socket.laddr, str) and socket.laddr for socket in sockets)


def test_only_the_services_that_read_secrets_get_the_users_whole_environment(running):
    environments = {name: psutil.Process(pid).environ() for name, pid in pids(running).items() if name != "postgres"}
    holders = {name for name, variables in environments.items() if "SOME_SECRET" in variables}
    assert holders == {"executor", "notifier"}
    assert {"PATH", "HOME"} <= environments["executor"].keys()
