"""The Kafka login that acts only by the token in each command."""

import asyncio
import json

import pytest

from live.topics import Topics
from nightrun import topics
from nightrun.client import Client
from nightrun.errors import NightrunError, Refused
from nightrun.messages.sealed import SealedReply


@pytest.fixture(scope="module")
def found(nightrun):
    return nightrun.json("connection", "--token-only")


def test_a_command_has_the_rights_of_its_token_and_only_that_token_reads_the_reply(nightrun, jobs, found):
    client, operator = Client.from_connection(found), nightrun.token("operator")
    assert nightrun.connection["token"] not in json.dumps(found)

    async def send():
        givens = ((jobs.one, operator), (jobs.two, nightrun.token("viewer")), (jobs.three, "nr_made_up"))
        return await asyncio.gather(*(client.command("set", id=n, name=n, value="kept", token=t) for n, t in givens))

    replies = asyncio.run(send())
    assert [reply.code for reply in replies] == ["ok", "forbidden", "forbidden"]
    [record] = Topics(found["kafka"]).wait(topics.TOKEN_REPLIES, id=jobs.one)
    assert record.value.keys() == {"id", "accepted", "code", "sealed"}
    assert SealedReply(**record.value).opened(operator) == replies[0]
    assert SealedReply(**record.value).opened(nightrun.connection["token"]) is None


def test_a_command_with_no_token_is_refused_and_does_not_use_up_its_id(nightrun, jobs, found):
    own, command = Topics(found["kafka"]), {"id": jobs.bare, "command": "set", "name": jobs.bare, "value": "1"}
    own.publish(command, topic=topics.TOKEN_COMMANDS)
    [record] = own.wait(topics.TOKEN_REPLIES, id=jobs.bare)
    assert record.value == {"id": jobs.bare, "accepted": False, "code": "forbidden"}
    assert nightrun.http.post("commands", json=command).json()["accepted"]


async def test_the_library_says_what_the_login_cannot_do(found, monkeypatch):
    monkeypatch.delenv("NIGHTRUN_TOKEN", raising=False)
    client = Client.from_connection(found)
    with pytest.raises(NightrunError, match="acts only by a token"):
        await client.command("pause")
    with pytest.raises(Refused, match="may only send commands"):
        await client.subscribe().__aenter__()
