"""The public topics, as another program sees them."""

import asyncio
import json
import subprocess
import uuid
from typing import Any, NamedTuple

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, TopicPartition

from live.waiting import PATIENCE, until

COMMANDS = "nightrun.commands"


class Record(NamedTuple):
    key: str | None
    value: Any
    headers: dict[str, str]


class Topics:
    def __init__(self, login: dict[str, str]) -> None:
        self._login = login
        self._options = {
            "bootstrap_servers": login["bootstrap"],
            "security_protocol": login["security_protocol"],
            "sasl_mechanism": login["sasl_mechanism"],
            "sasl_plain_username": login["username"],
            "sasl_plain_password": login["password"],
        }

    def read(self, topic: str, **fields: object) -> list[Record]:
        """All that is on the topic now and has these fields."""
        records = asyncio.run(asyncio.wait_for(self._read(TopicPartition(topic, 0)), PATIENCE))
        return [record for record in records if fields.items() <= record.value.items()]

    def wait(self, topic: str, count: int = 1, **fields: object) -> list[Record]:
        return until(lambda: self.read(topic, **fields), lambda found: len(found) >= count)

    def publish(self, *values: dict[str, Any] | bytes | None, topic: str = COMMANDS) -> None:
        encoded = [json.dumps(value).encode() if isinstance(value, dict) else value for value in values]
        asyncio.run(asyncio.wait_for(self._publish(topic, encoded), PATIENCE))

    def publish_with_kcat(self, command: dict[str, Any]) -> None:
        names = ("security_protocol", "sasl_mechanism")
        settings = [f"{name.replace('_', '.')}={self._login[name]}" for name in names]
        settings += [f"sasl.{name}={self._login[name]}" for name in ("username", "password")]
        words = ["kcat", "-P", "-b", self._login["bootstrap"], "-t", COMMANDS, *(f"-X{each}" for each in settings)]
        subprocess.run(words, input=json.dumps(command), text=True, check=True, timeout=PATIENCE)

    def command(self, verb: str, **fields: object) -> dict[str, Any]:
        """Publishes a command under a new id, and returns its reply."""
        command_id = uuid.uuid4().hex
        self.publish({"id": command_id, "command": verb, **fields})
        [reply] = self.wait("nightrun.replies", id=command_id)
        assert reply.key == command_id
        return reply.value

    def rewind(self, group: str) -> None:
        """Makes the group read all commands again, as it would if Kafka had lost its offsets."""

        async def commit() -> None:
            async with AIOKafkaConsumer(**self._options, group_id=group, enable_auto_commit=False) as consumer:
                consumer.assign([partition := TopicPartition(COMMANDS, 0)])
                await consumer.commit({partition: 0})

        asyncio.run(asyncio.wait_for(commit(), PATIENCE))

    async def _read(self, partition: TopicPartition) -> list[Record]:
        async with AIOKafkaConsumer(**self._options, auto_offset_reset="earliest", fetch_max_wait_ms=10) as consumer:
            consumer.assign([partition])
            end, found = (await consumer.end_offsets([partition]))[partition], []
            while await consumer.position(partition) < end:
                found += (await consumer.getmany(timeout_ms=1000)).get(partition, [])
        return [
            Record(r.key and r.key.decode(), json.loads(r.value), {name: text.decode() for name, text in r.headers})
            for r in found
        ]

    async def _publish(self, topic: str, values: list[bytes | None]) -> None:
        async with AIOKafkaProducer(**self._options) as producer:
            for value in values:
                await producer.send_and_wait(topic, value, key=b"test")
