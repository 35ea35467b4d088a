"""Serves `nightrun.commands`, and `nightrun.token-commands`, on which a command acts only by its token."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial
from typing import NamedTuple

import structlog
from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, ConsumerRecord, TopicPartition
from aiokafka.errors import KafkaError
from pydantic import TypeAdapter, ValidationError
from pydantic_core import from_json

from nightrun import topics
from nightrun.errors import NightrunError
from nightrun.job_process import job_tokens
from nightrun.messages.base import Message
from nightrun.messages.commands import CommandId, parse_command
from nightrun.messages.replies import Reply
from nightrun.messages.sealed import SealedReply
from nightrun.runtime.kafka import clients
from nightrun.runtime.tasks import Tasks
from nightrun.settings import KafkaSettings
from nightrun_gateway.auth.actors import Actor, Actors
from nightrun_gateway.intake.submissions import Intake
from nightrun_gateway.rules.commands import Repeat, Submit, Unreadable

_ID = TypeAdapter(CommandId)
_LONGEST_MESSAGE = 100_000
"""In characters. Sealed, it still fits any broker's records."""

log = structlog.get_logger()


class _Read(NamedTuple):
    message: Message
    token: str | None = None


_Handler = Callable[[list[ConsumerRecord]], Awaitable[None]]


async def serve_commands(settings: KafkaSettings, intake: Intake, actors: Actors) -> None:
    async with clients.producer(settings, acks="all") as producer, Tasks() as tasks:
        tasks.create_task(_serve(settings, topics.COMMANDS, partial(_take, intake, actors)))
        tasks.create_task(_serve(settings, topics.TOKEN_COMMANDS, partial(_answer, intake, actors, producer)))


async def _take(intake: Intake, actors: Actors, records: list[ConsumerRecord]) -> None:
    await intake.take([(await _dated(record, actors)).message for record in records])


async def _answer(intake: Intake, actors: Actors, producer: AIOKafkaProducer, records: list[ConsumerRecord]) -> None:
    """Tokens are stored nowhere, so replies are sealed here. After a crash, the records are read and answered again."""

    async def answer(message: Message, token: str | None) -> None:
        if isinstance(message, Submit):
            reply: Reply = await intake.ask(message)
        else:
            await intake.take([message])
            if not isinstance(message, Repeat):
                return
            reply = message.reply
        short = reply.model_copy(update={"message": reply.message[:_LONGEST_MESSAGE]})
        value = SealedReply.of(short, token).model_dump_json(exclude_none=True)
        await producer.send_and_wait(topics.TOKEN_REPLIES, value.encode(), reply.id.encode())

    read = [await _dated(record, actors) for record in records]
    # They reach the intake in this order. All are waited for, so that none is left to run on after a fault.
    for fault in await asyncio.gather(*(answer(*each) for each in read), return_exceptions=True):
        if fault:
            raise fault


async def _serve(settings: KafkaSettings, topic: str, handle: _Handler) -> None:
    """The group only keeps the offset. It is a hint: a command that is read again has an id that was seen."""
    group = topics.SERVICE_GROUPS + topics.GATEWAY
    while True:
        try:
            async with clients.consumer(settings, group_id=group, auto_offset_reset="earliest") as consumer:
                await _follow(consumer, topic, handle)
        except KafkaError as error:
            log.warning("commands_unreadable", topic=topic, error=repr(error))
            await asyncio.sleep(1)


async def _follow(consumer: AIOKafkaConsumer, topic: str, handle: _Handler) -> None:
    """Returns if the offset has gone with Kafka's data: the new topic may have grown past this consumer's place."""
    partition = TopicPartition(topic, 0)
    consumer.assign([partition])
    had_offset = await consumer.committed(partition) is not None
    while True:
        records = (await consumer.getmany(timeout_ms=2000, max_records=500)).get(partition)
        if had_offset and await consumer.committed(partition) is None:
            return
        if records:
            await handle(records)
            await consumer.commit()
            had_offset = True


async def _dated(record: ConsumerRecord, actors: Actors) -> _Read:
    message, token = await _interpret(record.value or b"", record.topic, actors)
    if isinstance(message, Submit):
        message = message.model_copy(update={"sent_at": record.timestamp})
    return _Read(message, token)


async def _interpret(value: bytes, topic: str, actors: Actors) -> _Read:
    """A finished run's token is left for dependencies to refuse, so that a record read twice gets its first reply."""
    try:
        fields = from_json(value.decode("utf-8-sig"))
    except ValueError as error:
        return _junk(value, topic, f"it is not JSON: {error}")
    try:
        given = fields["id"]
        command_id = _ID.validate_python(str(given) if type(given) is int else given)
    except (TypeError, KeyError, ValidationError):
        reason = 'it is not a JSON object with an "id" of 1 to 500 characters, so it cannot be answered'
        return _junk(value, topic, reason)
    try:
        envelope, command = parse_command(fields)
    except NightrunError as error:
        reason = job_tokens.hidden_in(str(error)).replace("\0", "")[:1000]
        reply = Reply(id=job_tokens.hidden_in(command_id), accepted=False, message=reason, code="invalid")
        return _Read(Repeat(reply=reply), token if isinstance(token := fields.get("token"), str) else None)
    anyone = Actor("kafka") if topic == topics.COMMANDS else None
    actor = anyone if envelope.token is None else await actors.of(envelope.token)
    if actor is None:
        impostor = Actor("kafka", "viewer").submits(command_id, command, None)
        return _Read(impostor.model_copy(update={"is_impostor": True}), envelope.token)
    return _Read(actor.submits(command_id, command, envelope.expires), envelope.token)


def _junk(value: bytes, topic: str, error: str) -> _Read:
    log.warning("junk_command", error=error)
    return _Read(Unreadable.of(value.decode(errors="backslashreplace"), error, topic=topic))
