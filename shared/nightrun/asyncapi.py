"""Describes the public topics as AsyncAPI 3, from the messages' own models: python -m nightrun.asyncapi FILE"""

import sys
from pathlib import Path
from typing import Any, NamedTuple, get_args

import yaml
from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaMode, JsonSchemaValue, models_json_schema
from pydantic_core import core_schema

from nightrun import topics
from nightrun.messages.commands import Apply, Command, Envelope
from nightrun.messages.events import DeadNotification, Event, Notification
from nightrun.messages.replies import Reply
from nightrun.messages.sealed import SealedReply

Json = dict[str, Any]

_SCHEMAS = "#/components/schemas/"
_COMMANDS = tuple(kind for kind in get_args(Command) if kind is not Apply)
"""`apply` carries definitions as the CLI has read them, which is no format for others to write."""
_ABOUT = (
    "Nightrun's public topics. Operations are named from a client's side. "
    "A record can arrive twice, with the same id. Readers should ignore fields that they do not know."
)
_HEADERS = ("type", "reason", "job")


class _Topic(NamedTuple):
    address: str
    summary: str
    models: tuple[type[BaseModel], ...]
    key: str | None = None
    headers: tuple[str, ...] = ()


_TOPICS = {
    "commands": _Topic(topics.COMMANDS, "The CLI's verbs. An id that was seen before changes nothing.", _COMMANDS),
    "replies": _Topic(topics.REPLIES, "The answer to each command.", (Reply,), "The command's id"),
    "tokenCommands": _Topic(topics.TOKEN_COMMANDS, "The same commands. One with no valid token is refused.", _COMMANDS),
    "tokenReplies": _Topic(topics.TOKEN_REPLIES, "The answer to each of those.", (SealedReply,), "The command's id"),
    "events": _Topic(topics.EVENTS, "Every change of status, with its cause.", (Event,), "The job"),
    "notifications": _Topic(
        topics.NOTIFICATIONS, "Errors, warnings, recoveries and successes.", (Notification,), "The job", _HEADERS
    ),
    "deadNotifications": _Topic(
        topics.DEAD_NOTIFICATIONS, "What a subscriber gave up on.", (DeadNotification,), "The job", _HEADERS
    ),
}


class _Schemas(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def model_schema(self, schema: core_schema.ModelSchema) -> JsonSchemaValue:
        """Only a command is closed to other fields."""
        found = super().model_schema(schema)
        if self.mode == "serialization":
            found.pop("additionalProperties", None)
        return found


def document() -> Json:
    models: list[tuple[type[BaseModel], JsonSchemaMode]] = [
        (model, "validation" if model in _COMMANDS else "serialization")
        for topic in _TOPICS.values()
        for model in topic.models
    ]
    schemas = models_json_schema(models, ref_template=_SCHEMAS + "{model}", schema_generator=_Schemas)[1]["$defs"]
    envelope = Envelope.model_json_schema(schema_generator=_Schemas)["properties"]
    for kind in _COMMANDS:
        schema = schemas[kind.__name__]
        schema["properties"] = envelope | schema["properties"]
        schema["required"] = sorted({"id", "command", *schema.get("required", ())})
    server = {
        "host": "{bootstrap}",
        "protocol": "kafka",
        "variables": {"bootstrap": {"description": "`nightrun connection` shows it, and the login."}},
        "security": [{"type": "plain"}],
    }
    return {
        "asyncapi": "3.0.0",
        "info": {"title": "Nightrun", "version": "1", "description": _ABOUT},
        "defaultContentType": "application/json",
        "servers": {"kafka": server},
        "channels": {name: _channel(topic) for name, topic in _TOPICS.items()},
        "operations": _operations(),
        "components": {"schemas": schemas},
    }


def _channel(topic: _Topic) -> Json:
    common: Json = {}
    if topic.key:
        common["bindings"] = {"kafka": {"key": {"type": "string", "description": topic.key}}}
    if topic.headers:
        common["headers"] = {"type": "object", "properties": {name: {"type": "string"} for name in topic.headers}}
    if topic.address in (topics.COMMANDS, topics.REPLIES, topics.TOKEN_COMMANDS, topics.TOKEN_REPLIES):
        common["correlationId"] = {"location": "$message.payload#/id"}
    messages = {model.__name__: {"payload": {"$ref": _SCHEMAS + model.__name__}, **common} for model in topic.models}
    return {"address": topic.address, "description": topic.summary, "messages": messages}


def _operations() -> Json:
    operations: Json = {
        action + name[0].upper() + name[1:]: {"action": action, "channel": {"$ref": f"#/channels/{name}"}}
        for name, topic in _TOPICS.items()
        for action, allowed in (("send", topics.PUBLIC_WRITES), ("receive", topics.PUBLIC_READS))
        if topic.address in allowed
    }
    operations["sendCommands"]["reply"] = {"channel": {"$ref": "#/channels/replies"}}
    operations["sendTokenCommands"]["reply"] = {"channel": {"$ref": "#/channels/tokenReplies"}}
    return operations


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True


def text() -> str:
    body = yaml.dump(document(), Dumper=_Dumper, sort_keys=False, width=120, default_flow_style=None)
    return f"# Generated by `make docs`.\n{body}"


if __name__ == "__main__":
    Path(sys.argv[1]).write_text(text(), encoding="utf-8")
