"""What a gateway and its forecaster send each other, over a socket that only they have."""

import asyncio
import pickle
from typing import Any

_HEAD = 8


def send(writer: asyncio.StreamWriter, *values: object) -> None:
    data = pickle.dumps(values)
    writer.writelines([len(data).to_bytes(_HEAD), data])


async def receive(reader: asyncio.StreamReader) -> Any:
    """Raises EOFError if the other side has gone."""
    return pickle.loads(await reader.readexactly(int.from_bytes(await reader.readexactly(_HEAD))))
