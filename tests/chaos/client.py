"""Gives commands as a careful program would: again and again under one id, until there is an answer."""

import asyncio
import json
import random
from collections import Counter, defaultdict
from contextlib import suppress
from itertools import count
from typing import Any, Literal

import httpx
from aiokafka import TopicPartition
from aiokafka.errors import KafkaError

from live.installation import Installation
from nightrun import topics
from nightrun.runtime.kafka import clients
from nightrun_infra.kafka.provision import settings_of

Route = Literal["http", "kafka"]
ROUTES: tuple[Route, ...] = ("http", "kafka")
_SILENCE = 4.0
"""Seconds without a reply after which the topics may have been lost, and the client connects afresh."""


class Client:
    def __init__(self, installation: Installation, chance: random.Random, tasks: asyncio.TaskGroup) -> None:
        self._chance, self._tasks, self._numbers = chance, tasks, count(1)
        self._login = settings_of(installation.home.connection().kafka)
        url, headers = installation.http.base_url, installation.http.headers
        self._http = httpx.AsyncClient(base_url=url, headers=headers, timeout=30, trust_env=False)
        self._on_topic: dict[str, tuple[bytes, asyncio.Future[bool]]] = {}
        self._unpublished: list[bytes] = []
        self.answers: defaultdict[str, list[bool]] = defaultdict(list)
        self.errands: list[str] = []
        self.sent: Counter[str] = Counter()
        self.busy: set[asyncio.Task[Any]] = set()

    def set_off(self, group: str) -> None:
        async def insist() -> None:
            # An HTTP command that waited too long is refused, and must then have had no effect.
            while not await self._give({"id": self._new_id(), "command": "raise", "event": group}):
                pass

        self._spawn(insist())

    def errand(self, agent: str, route: Route | None = None) -> str:
        self.errands.append(name := self._new_id())
        self._spawn(self._give({"id": name, "command": "order", "chain": agent, "params": {"COMMAND": name}}, route))
        return name

    def _new_id(self) -> str:
        return f"command{next(self._numbers)}"

    def _spawn(self, work: Any) -> None:
        self.busy.add(task := self._tasks.create_task(work))
        task.add_done_callback(self.busy.discard)

    async def _give(self, command: dict[str, Any], route: Route | None = None) -> bool:
        route = route or self._chance.choice(ROUTES)
        self.sent[route] += 1
        if self._chance.random() < 0.25:
            self.sent["twice"] += 1
            pause = self._chance.choice((0, self._chance.uniform(0, 5)))
            self._spawn(self._send(command, self._chance.choice(ROUTES), pause))
        return await self._send(command, route)

    async def _send(self, command: dict[str, Any], route: Route, pause: float = 0) -> bool:
        await asyncio.sleep(pause)
        accepted = await (self._post(command) if route == "http" else self._publish(command))
        self.answers[command["id"]].append(accepted)
        return accepted

    async def _post(self, command: dict[str, Any]) -> bool:
        while True:
            with suppress(httpx.TransportError):
                if (answer := await self._http.post("commands", json=command)).status_code < 500:
                    return answer.raise_for_status().json()["accepted"]
            await asyncio.sleep(0.5)

    async def _publish(self, command: dict[str, Any]) -> bool:
        self._unpublished.append(record := json.dumps(command).encode())
        answer = asyncio.get_running_loop().create_future()
        return await self._on_topic.setdefault(command["id"], (record, answer))[1]

    async def use_topics(self) -> None:
        while True:
            with suppress(KafkaError, TimeoutError):
                async with (
                    asyncio.timeout(_SILENCE) as limit,
                    clients.producer(self._login) as producer,
                    clients.consumer(self._login) as consumer,
                ):
                    await self._converse(producer, consumer, limit)
            await asyncio.sleep(0.2)

    async def _converse(self, producer: Any, consumer: Any, limit: asyncio.Timeout) -> None:
        partition = TopicPartition(topics.REPLIES, 0)
        consumer.assign([partition])
        await consumer.seek_to_end()
        self._unpublished = [record for record, _ in self._on_topic.values()]
        while True:
            while self._unpublished:
                await producer.send_and_wait(topics.COMMANDS, self._unpublished.pop(0))
            records = (await consumer.getmany(timeout_ms=100)).get(partition, [])
            awaited = len(self._on_topic)
            for reply in (json.loads(record.value) for record in records):
                if reply["id"] in self._on_topic:
                    self._on_topic.pop(reply["id"])[1].set_result(reply["accepted"])
                else:
                    self.answers[reply["id"]].append(reply["accepted"])
            if len(self._on_topic) < awaited or not self._on_topic:
                limit.reschedule(asyncio.get_running_loop().time() + _SILENCE)
