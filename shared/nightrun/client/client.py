"""The client: commands, subscriptions and queues."""

import asyncio
import os
import uuid
from collections.abc import AsyncIterator, Mapping
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from datetime import UTC, datetime, timedelta
from typing import Any, Self

from aiokafka import TopicPartition
from pydantic_core import to_json

from nightrun import topics
from nightrun.client.broker import Broker, end_of
from nightrun.client.delivery import Desk, Redelivery
from nightrun.client.lane import Lane, Terms
from nightrun.client.login import current_login, login_from
from nightrun.client.membership import Member, new_member_id
from nightrun.client.reader import last_published
from nightrun.client.selecting import selector_of
from nightrun.client.subscription import Subscription, opened
from nightrun.errors import NightrunError, Refused
from nightrun.messages.commands import parse_command
from nightrun.messages.replies import Reply
from nightrun.messages.sealed import SealedReply
from nightrun.settings import ClientSettings, KafkaSettings

QUEUE_LANES = 8
"""Changing it would move jobs to lanes whose progress is not theirs."""
_MAX_COMMAND_BYTES = 1_000_000
_LATE_REPLY = 2.0
_REDELIVERY = Redelivery()


class Client:
    """It holds no connection of its own, so it needs no closing, and tasks may share it."""

    def __init__(self, login: KafkaSettings) -> None:
        self._broker = Broker(login)
        self._is_token_only = isinstance(login, ClientSettings) and login.kafka_token_only

    @classmethod
    def from_connection(cls, connection: Mapping[str, Any]) -> Self:
        """From what `nightrun connection --json` prints, or its `kafka` part. The token in it is not used."""
        return cls(login_from(connection))

    @classmethod
    def from_environment(cls) -> Self:
        """From the `NIGHTRUN_KAFKA_*` variables, or else the local installation."""
        return cls(current_login())

    async def command(self, verb: str, /, *, id: str | None = None, timeout: float = 20, **fields: Any) -> Reply:
        """Publishes a command and returns its reply, accepted or not. Repeating it with the same `id` is safe.

        The command expires after `timeout` seconds. If no reply has come soon after that, this raises `Unreachable`.
        """
        id = uuid.uuid4().hex if id is None else id
        fields = {"expires": datetime.now(UTC) + timedelta(seconds=timeout), **fields, "id": id, "command": verb}
        token, commands, replies = None, topics.COMMANDS, TopicPartition(topics.REPLIES, 0)
        if self._is_token_only:
            token = fields["token"] = fields.get("token") or os.environ.get("NIGHTRUN_TOKEN", "").strip()
            if not token:
                raise NightrunError("this Kafka login acts only by a token: pass `token`, or set NIGHTRUN_TOKEN")
            commands, replies = topics.TOKEN_COMMANDS, TopicPartition(topics.TOKEN_REPLIES, 0)
        parse_command(fields)
        if len(value := to_json(fields)) > _MAX_COMMAND_BYTES:
            raise NightrunError(f"a command on the topic has at most {_MAX_COMMAND_BYTES:,} bytes")
        with self._broker.reaching("The command was not sent."):
            async with self._broker.consumer() as consumer:
                consumer.assign([replies])
                # Known before the command leaves, so that its reply cannot come earlier.
                consumer.seek(replies, await end_of(consumer, replies))
                with self._broker.reaching(f"The outcome of {id} is unknown, but it will not act once it has expired."):
                    async with asyncio.timeout(timeout + _LATE_REPLY):
                        await self._broker.publish(commands, id, value)
                        while True:
                            record = await consumer.getone()
                            if record.key == id.encode() and (reply := _reply_in(record.value, token)):
                                return reply

    def subscribe(
        self, name: str | None = None, *, selector: str = "", redelivery: Redelivery = _REDELIVERY
    ) -> AbstractAsyncContextManager[Subscription]:
        """Without a name: what is raised while it is open. With one: all since the name was first used.

        A second subscriber of the same name stands by until the first is gone.
        """
        return self._open(name, 1, selector, redelivery)

    def queue(
        self, name: str, *, selector: str = "", redelivery: Redelivery = _REDELIVERY
    ) -> AbstractAsyncContextManager[Subscription]:
        """A durable subscription whose consumers share the work. One job's notifications stay in order."""
        return self._open(name, QUEUE_LANES, selector, redelivery)

    async def unsubscribe(self, name: str) -> None:
        """Forgets a durable subscription or queue. Stop its consumers first, as they are not told."""
        await self._accepted("unsubscribe", name=name)

    @asynccontextmanager
    async def _open(
        self, name: str | None, lanes: int, selector: str, redelivery: Redelivery
    ) -> AsyncIterator[Subscription]:
        if self._is_token_only:
            raise Refused("this Kafka login may only send commands: read notifications through the API or a channel")
        terms = Terms(self._broker, Desk(), name, selector_of(selector), redelivery, lanes)
        if name is None:
            with self._broker.reaching():
                offset, after = await last_published(self._broker)
            workers = [Lane(terms, 0, after, offset).run_alone]
        else:
            found = (await self._accepted("subscribe", name=name, queue=lanes > 1, selector=selector)).subscription
            assert found
            member_id = new_member_id()
            workers = [Member(Lane(terms, n, found.after), found.group, member_id).run for n in range(lanes)]
        async with opened(terms.desk, workers) as subscription:
            yield subscription

    async def _accepted(self, verb: str, **fields: Any) -> Reply:
        reply = await self.command(verb, **fields)
        if not reply.accepted:
            raise Refused(reply.message)
        return reply


def _reply_in(value: bytes, sealed_for: str | None) -> Reply | None:
    if sealed_for:
        return SealedReply.model_validate_json(value, extra="ignore").opened(sealed_for)
    return Reply.model_validate_json(value, extra="ignore")
