import asyncio
import json

import pytest

from channels.servers import HOST, PASSWORD, activemq
from channels.support import AWKWARD, attempt
from nightrun_infra.home import ports

CLEAR = ports.pick()
SECURE = ports.pick([CLEAR])
ARTEMIS = ports.pick([CLEAR, SECURE])
PREFIXED = ports.pick([CLEAR, SECURE, ARTEMIS])


@pytest.fixture(scope="module")
def classic(authority, tmp_path_factory):
    connectors = (f"stomp://{HOST}:{CLEAR}", f"stomp+ssl://{HOST}:{SECURE}")
    with activemq(tmp_path_factory.mktemp("broker"), *connectors, keystore=authority.keystore) as running:
        yield running


@pytest.fixture(scope="module")
def artemis(tmp_path_factory):
    prefixes = "anycastPrefix=/queue/;multicastPrefix=/topic/"
    acceptors = (f"tcp://{HOST}:{ARTEMIS}?protocols=STOMP", f"tcp://{HOST}:{PREFIXED}?protocols=STOMP;{prefixes}")
    with activemq(tmp_path_factory.mktemp("artemis"), *acceptors, kind="Artemis") as running:
        yield running


@pytest.fixture(params=[("classic", CLEAR), ("artemis", ARTEMIS)], ids=["classic", "artemis"])
def either(request):
    return request.getfixturevalue(request.param[0]), request.param[1]


def jms(scheme="stomp", port=CLEAR, password="${SECRET}", **keys):
    return {"jms": {"url": f"{scheme}://batch:{password}@{HOST}:{port}"} | keys}


async def test_a_jms_client_selects_persistent_text_messages(either):
    broker, port = either
    assert await attempt(jms(port=port, queue="alerts"), id=1, type="WARNING", reason="stderr") is None
    assert await attempt(jms(port=port, queue="alerts"), id=2) is None
    seen = broker.receive("alerts", "JMSType = 'ERROR' AND notification_type = 'ERROR' AND job LIKE 'lo%'")
    assert (seen["persistent"], seen["run"], json.loads(seen["text"])["id"]) == ("true", "3", 2)
    assert broker.receive("alerts", "reason = 'stderr'")["notification_id"] == "1"


async def test_a_name_and_a_message_stay_text(either):
    broker, port = either
    assert await attempt(jms(port=port, queue="text"), job=AWKWARD, message=AWKWARD + "\0SEND") is None
    seen = broker.receive("text", "reason = 'failed'")
    assert (seen["job"], json.loads(seen["text"])["message"]) == (AWKWARD, AWKWARD + "\0SEND")
    assert "Bcc" not in seen


async def test_a_topics_subscriber_gets_it(either):
    broker, port = either
    assert await attempt(jms(port=port, topic="news"), id=5) is None
    assert broker.receive("news", "")["notification_id"] == "5"


async def test_artemis_with_prefixes_has_it_in_the_same_queue(artemis):
    assert await attempt(jms(port=PREFIXED, queue="night.alerts"), id=6) is None
    assert artemis.receive("night.alerts", "reason = 'failed'")["notification_id"] == "6"


@pytest.mark.parametrize(("path", "named"), [("", "/"), ("/", "/"), ("/%2F", "/"), ("/a%2fb", "a/b"), ("/ops", "ops")])
async def test_the_path_names_a_virtual_host(path, named):
    frames = []

    async def listen(reader, writer):
        frames.append(await reader.readuntil(b"\0"))
        writer.close()

    async with await asyncio.start_server(listen, HOST, 0) as server:
        url = f"stomp://{HOST}:{server.sockets[0].getsockname()[1]}"
        await attempt({"jms": {"url": url + path, "queue": "alerts"}})
        assert "control character" in (await attempt({"jms": {"url": f"{url}/a%0Alogin:b", "queue": "alerts"}})).error
    assert [f"\nhost:{named}\n".encode() in frame for frame in frames] == [True]


async def test_tls_is_verified_and_a_login_is_checked(classic, authority):
    assert "CERTIFICATE_VERIFY_FAILED" in (await attempt(jms("stomp+ssl", SECURE, topic="all"))).error
    assert await attempt(jms("stomp+ssl", SECURE, topic="all", ca_file=authority.ca_file)) is None
    failure = await attempt(jms(password="x${SECRET}", topic="all"))
    assert ("ERROR" in failure.error, PASSWORD in failure.error, failure.for_good) == (True, False, False)


async def test_nothing_is_delivered_without_a_receipt():
    async def forgetful(reader, writer):
        await reader.readuntil(b"\0")
        writer.write(b"CONNECTED\nversion:1.2\n\n\0")
        await reader.readuntil(b"\0")
        writer.close()

    async with await asyncio.start_server(forgetful, HOST, 0) as server:
        failure = await attempt(jms(port=server.sockets[0].getsockname()[1], queue="alerts"))
    assert ("before its RECEIPT" in failure.error, failure.for_good) == (True, False)
