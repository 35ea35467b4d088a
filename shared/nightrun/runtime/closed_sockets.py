"""Mends a misfit between aiokafka and uvloop.

For a moment after a broker has reset a connection, aiokafka still writes to it. uvloop then raises RuntimeError, which
ends the client's sending or fetching task for good, and leaves the service alive but mute or deaf.
"""

from collections.abc import Callable
from functools import wraps
from typing import Any

from aiokafka.conn import AIOKafkaConnection, CloseReason


def _checked(write: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(write)
    def checked(connection: AIOKafkaConnection, *arguments: Any, **options: Any) -> Any:
        if connection._writer is not None and connection._writer.is_closing():
            connection.close(reason=CloseReason.CONNECTION_BROKEN)
        return write(connection, *arguments, **options)

    return checked


def mend() -> None:
    """Such a write then raises KafkaConnectionError, after which the client connects again."""
    AIOKafkaConnection.send = _checked(AIOKafkaConnection.send)
    AIOKafkaConnection._send_sasl_token = _checked(AIOKafkaConnection._send_sasl_token)
