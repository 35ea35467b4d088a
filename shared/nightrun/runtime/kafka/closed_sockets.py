"""Mends how aiokafka writes to a connection that the broker has just reset.

uvloop's write then raises RuntimeError, and the flush of a request that awaits no answer raises OSError. aiokafka
expects neither: its sending or fetching task ends for good, and the service is alive but mute or deaf.
"""

from collections.abc import Awaitable, Callable
from functools import wraps
from typing import Any

from aiokafka.conn import AIOKafkaConnection, CloseReason
from aiokafka.errors import KafkaConnectionError


def _checked(write: Callable[..., Awaitable[Any]]) -> Callable[..., Awaitable[Any]]:
    @wraps(write)
    def checked(connection: AIOKafkaConnection, *arguments: Any, **options: Any) -> Awaitable[Any]:
        if connection._writer is not None and connection._writer.is_closing():
            connection.close(reason=CloseReason.CONNECTION_BROKEN)
        return _finished(connection, write(connection, *arguments, **options))

    return checked


async def _finished(connection: AIOKafkaConnection, written: Awaitable[Any]) -> Any:
    try:
        return await written
    except TimeoutError:
        raise  # It is an OSError too, and one that aiokafka expects.
    except OSError as error:
        connection.close(reason=CloseReason.CONNECTION_BROKEN)
        raise KafkaConnectionError(f"the connection was lost: {error}") from error


def mend() -> None:
    """Either then raises KafkaConnectionError, after which the client connects again."""
    AIOKafkaConnection.send = _checked(AIOKafkaConnection.send)
    AIOKafkaConnection._send_sasl_token = _checked(AIOKafkaConnection._send_sasl_token)
