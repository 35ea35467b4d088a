"""The base of every message on a link."""

from typing import Annotated, Any, ClassVar

from pydantic import PlainSerializer, PlainValidator

from nightrun.model.values import Frozen

_BY_NAME: dict[str, type["Message"]] = {}


class Message(Frozen):
    urgent: ClassVar[bool] = True
    """False for what is off the path that starts jobs: it waits a moment, to travel and commit with others."""

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        _BY_NAME[cls.__name__] = cls

    def encode(self) -> str:
        """One line: the class's name and its fields as JSON."""
        return f"{type(self).__name__} {self.model_dump_json(exclude_none=True)}"


def decode(line: str) -> Message:
    """Raises ValueError for what is not a message."""
    name, _, fields = line.partition(" ")
    if name not in _BY_NAME:
        raise ValueError(f"{name[:40]!r} is not a kind of message")
    return _BY_NAME[name].model_validate_json(fields)


StoredMessage = Annotated[
    Message,
    PlainValidator(lambda value: decode(value) if isinstance(value, str) else value),
    PlainSerializer(Message.encode),
]
"""A message of any kind, in a text column."""


class Undecidable(Message):
    """From the runner, in place of a message that made the rules fail, so that whoever waits can be told."""

    message: StoredMessage
    error: str


class StartPaused(Message):
    """From a service's own process, ahead of all else. A restart repeats it, with the same number."""

    number: int


class Heard(Message):
    """From the runner: an agent is sending, for the first time since the start or since it was `Unheard`."""

    agent: str


class Unheard(Message):
    agent: str
