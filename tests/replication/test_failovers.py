"""One installation on three brokers and a replicated PostgreSQL, which lose a server each. The tests go in order."""

import asyncio
import json
import socket
from collections import Counter
from contextlib import ExitStack, suppress
from types import SimpleNamespace

import httpx
import pytest
from aiokafka import AIOKafkaProducer
from kafka.admin import ConfigResource, ConfigResourceType

from live.installation import Installation
from live.jobs import Jobs
from live.resilience.test_large_messages import name_globals
from live.topics import Topics
from live.waiting import until
from nightrun import topics
from nightrun_infra.doctor.server_checks import check_kafka
from replication.servers import Brokers, Databases
from upgrade.test_carrying_on import confirms

CHAINS, STEPS = 6, 10


def free_ports(count):
    with ExitStack() as held:
        return [held.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    primary, standby, stale, *ports = free_ports(9)
    folder = tmp_path_factory.mktemp("replication")
    brokers, databases = Brokers(folder, ports), Databases([stale, standby, primary])
    nightrun = Installation(folder / "home")
    with ExitStack() as stack:
        stack.callback(brokers.stop)
        stack.callback(databases.stop)
        brokers.start()
        databases.create(primary)
        databases.start(primary)
        databases.copy(primary, standby)
        databases.start(standby)
        databases.sql(primary, "ALTER SYSTEM SET synchronous_standby_names = '*'", "SELECT pg_reload_conf()")
        until(lambda: databases.sql(primary, "SELECT sync_state FROM pg_stat_replication") == "sync")
        brokers.wait()
        stack.callback(nightrun.cli, "down")
        stack.callback(nightrun.http.close)
        options = "connect_timeout=5&keepalives_idle=20&channel_binding=prefer&target_session_attrs=read-write"
        nightrun.up("--kafka", brokers.bootstrap, "--database-url", f"{databases.url}?{options}", "--slots", "4")
        nightrun.topics = Topics(nightrun.connection["kafka"] | {"sasl_mechanism": "PLAIN"})
        yield SimpleNamespace(
            nightrun=nightrun, brokers=brokers, databases=databases, primary=primary, standby=standby, stale=stale
        )


def answered(ask):
    """Nothing while the gateway is away."""
    with suppress(httpx.HTTPError):
        return ask()


def run_a_batch_through(fault, nightrun, folder):
    jobs = Jobs(nightrun, folder)
    names = [f"c{chain}s{step}" for chain in range(CHAINS) for step in range(STEPS)]
    lines = ["jobs:", "  @batch: {type: box}"]
    for before, name in zip([None, *names], names, strict=False):
        condition = "" if name.endswith("s0") else f", condition: s(@{before})"
        lines.append(f"  @{name}: {{box: @batch, command: '@MARK; sleep 0.1'{condition}}}")
    jobs.apply("\n".join(lines))
    nightrun.do("start", jobs.batch)
    until(lambda: len(jobs.ran()) >= STEPS)
    fault()
    assert len(jobs.ran()) < len(names), "the fault came too late"
    until(lambda: answered(lambda: nightrun.status(jobs.batch)) == "SUCCESS")
    assert Counter(jobs.ran()) == Counter(names)
    runs = nightrun.get("runs", pattern=jobs["c*"])
    assert Counter((run["job"], run["status"]) for run in runs) == Counter((jobs[name], "SUCCESS") for name in names)
    nightrun.topics.wait(topics.EVENTS, job=jobs.batch, status="SUCCESS")
    published = {record.value["id"] for record in nightrun.topics.read(topics.EVENTS)}
    assert published == set(range(1, max(published) + 1))
    assert nightrun.topics.command("set", name="AFTER", value="1")["accepted"]


def test_topics_are_replicated_and_have_only_settings_that_managed_brokers_allow(site):
    with site.brokers.admin() as admin:
        names = [name for name in admin.list_topics() if name.startswith("nightrun.")]
        replicas = {len(topic["partitions"][0]["replica_nodes"]) for topic in admin.describe_topics(names)}
        configs = admin.describe_configs([ConfigResource(ConfigResourceType.TOPIC, name) for name in names])["topic"]
    assert replicas == {3}
    given = {key for own in configs.values() for key in own if own[key]["config_source"] == "DYNAMIC_TOPIC_CONFIG"}
    assert {"retention.ms"} <= given <= {"retention.ms", "message.timestamp.type"}


def test_doctor_warns_of_a_topic_with_one_replica(site):
    with site.brokers.admin() as admin:
        admin.create_topics({"nightrun.old": {"num_partitions": 1, "replication_factor": 1}}, wait_for_metadata=True)
        config = site.nightrun.home.config()
        [warning] = until(lambda: [found for found in check_kafka(config, "") if found.level == "warning"])
        admin.delete_topics(["nightrun.old"])
    assert warning.message.endswith(": nightrun.old")


def test_a_start_is_carried_though_it_is_larger_than_the_brokers_take(site, tmp_path):
    jobs = Jobs(site.nightrun, tmp_path)
    name_globals(site.nightrun, jobs, 20)
    site.nightrun.do("start", jobs.large)
    site.nightrun.wait(jobs.large, "SUCCESS")


@pytest.mark.parametrize("codec", ["gzip", "snappy", "lz4", "zstd"])
def test_a_command_is_read_whatever_its_codec(site, codec):
    async def publish():
        async with AIOKafkaProducer(bootstrap_servers=site.brokers.bootstrap, compression_type=codec) as producer:
            command = {"id": codec, "command": "set", "name": "PACKED", "value": "x" * 1000}
            await producer.send_and_wait(topics.COMMANDS, json.dumps(command).encode())

    asyncio.run(publish())
    assert site.nightrun.topics.wait(topics.REPLIES, id=codec)[0].value["accepted"]


def test_a_batch_outlives_the_leading_broker(site, tmp_path):
    leader = site.brokers.partition(topics.inbox(topics.LOCKS))["leader_id"]
    before = site.nightrun.pids()
    run_a_batch_through(lambda: site.brokers.kill(leader), site.nightrun, tmp_path)
    assert site.brokers.partition(topics.inbox(topics.LOCKS))["leader_id"] != leader
    assert site.nightrun.pids() == before


def test_a_batch_outlives_the_promotion_of_a_synchronous_standby(site, tmp_path):
    def fail_over():
        site.databases.kill(site.primary)
        site.databases.sql(site.standby, "SELECT pg_promote()")

    run_a_batch_through(fail_over, site.nightrun, tmp_path)
    asked = site.nightrun.log("locks", event="agents_asked")
    assert [(line["ahead"], line["unheard"]) for line in asked] == [([], [])] * 2


def test_a_standby_that_lacks_commits_stops_the_services_until_a_restore(site, tmp_path):
    nightrun, databases = site.nightrun, site.databases
    jobs = Jobs(nightrun, tmp_path)
    jobs.define(pay="'@MARK'")
    nightrun.do("pause")
    nightrun.do("start", jobs.pay)
    databases.copy(site.standby, site.stale)
    nightrun.do("resume")
    nightrun.wait(jobs.pay, "SUCCESS")

    databases.kill(site.standby)
    databases.start(site.stale)
    databases.sql(site.stale, "SELECT pg_promote()")
    for service in topics.LINKED_SERVICES:
        [refusal, *_] = until(lambda service=service: nightrun.log(service, event="service_refused"))
        assert "lost commits" in refusal["error"] and "restore --in-place" in refusal["error"]

    nightrun.cli("down")
    nightrun.cli("restore", "--in-place")
    nightrun.up()
    until(lambda: confirms(nightrun))
    nightrun.wait(jobs.pay, "SUCCESS")
    assert jobs.ran() == ["pay"]
