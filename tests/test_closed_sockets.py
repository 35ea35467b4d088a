import asyncio
import socket

import pytest
import uvloop
from aiokafka.conn import AIOKafkaConnection
from aiokafka.errors import KafkaConnectionError
from aiokafka.protocol.metadata import MetadataRequest

import nightrun.runtime.kafka.clients  # noqa: F401


@pytest.mark.parametrize("is_known", [True, False])
def test_a_write_to_a_lost_connection_is_an_error_that_the_client_recovers_from(is_known):
    async def write(near):
        connection = AIOKafkaConnection("broker", 9092)
        connection._versions = {MetadataRequest.API_KEY: (1, 1)}
        connection._reader, connection._writer = await asyncio.open_connection(sock=near)
        connection._read_task = asyncio.get_running_loop().create_future()
        far.close()
        if is_known:
            connection._writer.transport.abort()
            await connection._writer.wait_closed()
        with pytest.raises(KafkaConnectionError):
            await connection.send(MetadataRequest([]), expect_response=False)

    near, far = socket.socketpair()
    uvloop.run(write(near))
