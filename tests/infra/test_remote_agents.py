"""The listener for agents on other hosts, and the end of a login."""

import asyncio
import ssl
from dataclasses import replace

import pytest
from aiokafka import AIOKafkaProducer, errors

from infra.support import add_agent, client_options, every_topic, login_in, nightrun
from nightrun import topics
from nightrun.runtime.authority import Authority
from nightrun.runtime.kafka.clients import tls_context
from nightrun_infra.home.config import Options
from nightrun_infra.home.configure import configure, create_folders
from nightrun_infra.kafka.provision import create_topics, settings_of


@pytest.fixture(scope="module")
def far(running):
    return login_in(add_agent(running, "far", "--remote"))


async def is_let_in(login):
    producer = AIOKafkaProducer(**client_options(login))
    try:
        await producer.start()
    except (errors.KafkaConnectionError, errors.SaslAuthenticationFailed, errors.UnsupportedSaslMechanismError):
        return False
    finally:
        await producer.stop()
    return True


async def test_an_agent_knows_the_broker_by_the_installations_authority_and_its_name(running, far):
    async def shake_hands(login, name):
        host, port = login.bootstrap.split(":")
        context = tls_context(settings_of(login))
        context.verify_flags |= ssl.VERIFY_X509_STRICT  # The default from Python 3.13.
        _, writer = await asyncio.open_connection(host, port, ssl=context, server_hostname=name)
        writer.transport.abort()

    assert (far.bootstrap, far.security_protocol) == (running.config().options.agents_at, "SASL_SSL")
    await shake_hands(far, "127.0.0.1")
    for login, name in ((far, "localhost"), (replace(far, ca=Authority.new().on_one_line), "127.0.0.1")):
        with pytest.raises(ssl.SSLCertVerificationError):
            await shake_hands(login, name)


async def test_only_agents_get_in_there_and_only_with_tls(running, far):
    services = running.config().kafka_login("services")
    assert await is_let_in(far)
    for login in (
        replace(far, security_protocol="SASL_PLAINTEXT"),
        replace(far, security_protocol="SSL"),
        replace(far, password="wrong"),
        replace(far, username=services.username, password=services.password),
        replace(far, username=services.username, password=services.password, sasl_mechanism="PLAIN"),
    ):
        assert not await is_let_in(login)


async def test_a_revoked_login_is_cut_off_for_good_even_where_it_is_connected(running):
    old, topic = login_in(add_agent(running, "leaver", "--remote")), topics.log_replies("leaver")
    async with AIOKafkaProducer(**client_options(old)) as connected:
        await connected.send_and_wait(topic, b"before")
        nightrun(running, "revoke-agent", "leaver")
        assert not await is_let_in(old)
        assert topic in every_topic(running)
        new = login_in(add_agent(running, "leaver", "--remote"))
        with pytest.raises(errors.TopicAuthorizationFailedError):
            await connected.send_and_wait(topic, b"after")
    async with AIOKafkaProducer(**client_options(new)) as producer:
        assert (await producer.send_and_wait(topic, b"anew")).offset == 1


def test_revoking_an_unknown_agent_says_so(running, far):
    assert "did you mean far?" in nightrun(running, "revoke-agent", "farr", status=1).stderr


def test_a_home_that_is_down_changes_no_login(home):
    create_folders(home)
    home.remember(configure(None, Options(), print))
    assert "nightrun up" in nightrun(home, "revoke-agent", "far", status=3).stderr


def test_a_name_that_kafka_cannot_tell_from_another_is_refused_and_leaves_nothing(running):
    add_agent(running, "db.one")
    assert "cannot tell db_one from the agent db.one" in nightrun(running, "add-agent", "db_one", status=1).stderr
    add_agent(running, "db.one")


def test_an_agent_whose_topics_kafka_refuses_is_not_kept(running):
    create_topics(settings_of(running.config().kafka_login("services")), ["odd.one"])
    assert "collides" in nightrun(running, "add-agent", "odd_one", status=1).stderr
    add_agent(running, "far")
