import asyncio
import socket

import pytest
import uvloop
from aiokafka.conn import AIOKafkaConnection
from aiokafka.errors import KafkaConnectionError
from aiokafka.protocol.metadata import MetadataRequest

import nightrun.runtime.kafka  # noqa: F401


def test_a_write_to_a_connection_that_has_just_been_lost_is_an_error_that_the_client_recovers_from():
    async def write(near):
        connection = AIOKafkaConnection("broker", 9092)
        connection._versions = {MetadataRequest.API_KEY: (1, 1)}
        connection._reader, connection._writer = await asyncio.open_connection(sock=near)
        connection._read_task = asyncio.get_running_loop().create_future()
        connection._writer.transport.abort()
        await connection._writer.wait_closed()
        with pytest.raises(KafkaConnectionError):
            connection.send(MetadataRequest([]))

    near, far = socket.socketpair()
    with far:
        uvloop.run(write(near))
