"""Serves `nightrun.commands`."""

import asyncio

import structlog
from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition
from aiokafka.errors import KafkaError
from pydantic import TypeAdapter, ValidationError
from pydantic_core import from_json

from nightrun import topics
from nightrun.errors import NightrunError
from nightrun.job_process import job_tokens
from nightrun.messages.base import Message
from nightrun.messages.commands import CommandId, parse_command
from nightrun.messages.replies import Reply
from nightrun.runtime.kafka import clients
from nightrun.settings import KafkaSettings
from nightrun_gateway.auth.actors import Actor, Actors
from nightrun_gateway.intake.submissions import Intake
from nightrun_gateway.rules.commands import Repeat, Submit, Unreadable

_ID = TypeAdapter(CommandId)

log = structlog.get_logger()


async def serve_commands(settings: KafkaSettings, intake: Intake, actors: Actors) -> None:
    """The group only keeps the offset. It is a hint: a command that is read again has an id that was seen."""
    group = topics.SERVICE_GROUPS + topics.GATEWAY
    while True:
        try:
            async with clients.consumer(settings, group_id=group, auto_offset_reset="earliest") as consumer:
                await _follow(consumer, intake, actors)
        except KafkaError as error:
            log.warning("commands_unreadable", error=repr(error))
            await asyncio.sleep(1)


async def _follow(consumer: AIOKafkaConsumer, intake: Intake, actors: Actors) -> None:
    """Returns if the offset has gone with Kafka's data: the new topic may have grown past this consumer's place."""
    partition = TopicPartition(topics.COMMANDS, 0)
    consumer.assign([partition])
    had_offset = await consumer.committed(partition) is not None
    while True:
        records = (await consumer.getmany(timeout_ms=2000, max_records=500)).get(partition)
        if had_offset and await consumer.committed(partition) is None:
            return
        if records:
            await intake.take([await _dated(record, actors) for record in records])
            await consumer.commit()
            had_offset = True


async def _dated(record: ConsumerRecord, actors: Actors) -> Message:
    message = await interpret(record.value or b"", actors)
    return message.model_copy(update={"sent_at": record.timestamp}) if isinstance(message, Submit) else message


async def interpret(value: bytes, actors: Actors) -> Message:
    """A finished run's token is left for dependencies to refuse, so that a record read twice gets its first reply."""
    try:
        fields = from_json(value.decode("utf-8-sig"))
    except ValueError as error:
        return _junk(value, f"it is not JSON: {error}")
    try:
        given = fields["id"]
        command_id = _ID.validate_python(str(given) if type(given) is int else given)
    except (TypeError, KeyError, ValidationError):
        return _junk(value, 'it is not a JSON object with an "id" of 1 to 500 characters, so it cannot be answered')
    try:
        envelope, command = parse_command(fields)
    except NightrunError as error:
        reason = job_tokens.hidden_in(str(error)).replace("\0", "")[:1000]
        return Repeat(reply=Reply(id=job_tokens.hidden_in(command_id), accepted=False, message=reason, code="invalid"))
    actor = Actor("kafka") if envelope.token is None else await actors.of(envelope.token)
    if actor is None:
        return Actor("kafka", "viewer").submits(command_id, command, None).model_copy(update={"is_impostor": True})
    return actor.submits(command_id, command, envelope.expires)


def _junk(value: bytes, error: str) -> Unreadable:
    log.warning("junk_command", error=error)
    return Unreadable.of(value.decode(errors="backslashreplace"), error)
