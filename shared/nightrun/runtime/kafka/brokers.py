"""Connections to single brokers, and which broker leads a topic.

aiokafka's producer and consumer do work for every topic that they know, on each request and at fixed times. The links
have thousands of topics, so they use only its connections and its protocol. Each of their topics has one partition.
"""

import asyncio
import random
from collections import defaultdict
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from io import BytesIO
from typing import Any, NamedTuple

from aiokafka.conn import AIOKafkaConnection, collect_hosts, create_conn
from aiokafka.errors import KafkaError
from aiokafka.protocol.metadata import MetadataRequest

from nightrun.runtime.kafka import clients
from nightrun.settings import KafkaSettings

ANSWER_WITHIN = 10.0
FAULTS = (KafkaError, OSError, EOFError)
"""All that a broker or the network may cause. A time-out is an OSError."""
_SPARE_FOR = 10.0
_MOST_PATIENCE = 40.0
_NEVER_MS = 3_600_000


class Address(NamedTuple):
    host: str
    port: int


Leaders = dict[str, Address]
"""By topic. It lacks those that are missing, are forbidden or have no leader."""


class Brokers:
    def __init__(self, settings: KafkaSettings) -> None:
        self._options = clients.connection_options(settings) | {"request_timeout_ms": _NEVER_MS}
        self._bootstrap = [
            Address(host, port) for host, port, _ in collect_hosts(self._options.pop("bootstrap_servers"))
        ]
        self._known: list[Address] = []
        self._open: defaultdict[Address, set[AIOKafkaConnection]] = defaultdict(set)
        self._spare: dict[Address, tuple[AIOKafkaConnection, asyncio.TimerHandle]] = {}
        self._patience: dict[Address, float] = {}
        """Seconds for the next login, where the last has timed out."""
        self._listed: tuple[bytes, Leaders] = b"", {}

    @asynccontextmanager
    async def connection(self, address: Address) -> AsyncIterator[AIOKafkaConnection]:
        """For one user, as a broker answers in order. If one connection falls silent, all to that broker are closed."""
        connection = self._take_spare(address)
        if connection is None or not connection.connected():
            connection = await self._log_in(address)
        self._open[address].add(connection)
        try:
            yield connection
        except BaseException as error:
            for lost in [connection, *(self._open[address] if isinstance(error, TimeoutError) else ())]:
                self._close(address, lost)
            raise
        if other := self._take_spare(address):
            self._close(address, other)
        # A login costs more than many requests, and whoever asks for a leader is about to connect to it.
        timer = asyncio.get_running_loop().call_later(_SPARE_FOR, self._close, address, connection)
        self._spare[address] = connection, timer

    async def _log_in(self, address: Address) -> AIOKafkaConnection:
        """Its patience grows. When all agents come at once, those that gave up would only add to the broker's work."""
        patience = self._patience.get(address, ANSWER_WITHIN)
        try:
            async with asyncio.timeout(patience):
                connection = await create_conn(*address, **self._options)
        except TimeoutError:
            self._patience[address] = min(2 * patience, _MOST_PATIENCE)
            raise
        self._patience.pop(address, None)
        return connection

    def close(self) -> None:
        for address, connections in self._open.items():
            self._take_spare(address)
            for connection in list(connections):
                self._close(address, connection)

    async def leaders(self, topics: Sequence[str]) -> Leaders:
        return self._leaders_in(await self._ask_any(MetadataRequest(list(topics), allow_auto_topic_creation=False)))

    async def all_leaders(self) -> Leaders:
        """The very same object for as long as the answer is the same, which saves decoding thousands of topics."""
        answer = await self._ask_any(_Listing(None, allow_auto_topic_creation=False))
        if answer.data != self._listed[0]:
            self._listed = answer.data, self._leaders_in(answer.answer_type.decode(answer.data))
        return self._listed[1]

    def _leaders_in(self, answer: Any) -> Leaders:
        addresses = {node: Address(host, port) for node, host, port, *_ in answer.brokers}
        self._known = list(addresses.values())
        return {
            topic: addresses[leader]
            for _, topic, *_, partitions in answer.topics
            for _, partition, leader, *_ in partitions
            if partition == 0 and leader in addresses
        }

    async def _ask_any(self, request: MetadataRequest) -> Any:
        known = random.sample(self._known, len(self._known))
        *others, last = sorted(dict.fromkeys([*self._spare, *known, *self._bootstrap]), key=self._patience.__contains__)
        for address in others:
            try:
                return await self.ask(address, request)
            except FAULTS:
                continue
        return await self.ask(last, request)

    async def ask(self, address: Address, request: Any) -> Any:
        async with self.connection(address) as connection:
            return await ask(connection, request)

    def _take_spare(self, address: Address) -> AIOKafkaConnection | None:
        if address not in self._spare:
            return None
        connection, timer = self._spare.pop(address)
        timer.cancel()
        if not connection.connected():
            self._close(address, connection)
        return connection

    def _close(self, address: Address, connection: AIOKafkaConnection) -> None:
        self._open[address].discard(connection)
        connection.close()


async def ask(connection: AIOKafkaConnection, request: Any, waits: float = 0) -> Any:
    """`waits` is for how long the request itself lets the broker keep the answer back."""
    async with asyncio.timeout(waits + ANSWER_WITHIN):
        return await connection.send(request)


class _Undecoded(NamedTuple):
    answer_type: Any
    data: bytes = b""

    def decode(self, data: BytesIO) -> "_Undecoded":
        return _Undecoded(self.answer_type, data.read())


class _Listing(MetadataRequest):  # type: ignore[misc]
    """Asks for all topics, and leaves the answer as it came."""

    def build(self, request_struct_class: Any) -> Any:
        request = super().build(request_struct_class)
        request.RESPONSE_TYPE = _Undecoded(request.RESPONSE_TYPE)
        return request
