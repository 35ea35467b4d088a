"""The private Kafka server: broker and controller in one process."""

import asyncio
import os
import shutil
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from nightrun.errors import Unreachable
from nightrun_infra.home.files import private_folder, write_private
from nightrun_infra.kafka.authority import Authority
from nightrun_infra.kafka.broker_plan import KEYSTORE, BrokerPlan
from nightrun_infra.kafka.jars import kafka_jars
from nightrun_infra.programs.child import Command
from nightrun_infra.programs.program import Launch, Program, Run, inherited
from nightrun_infra.programs.tools import find_java

_PROPERTIES = "server.properties"
_JVM_OPTIONS = (
    "-Xmx384m",
    "-Xmn16m",
    "-XX:+UseSerialGC",
    "-XX:TieredStopAtLevel=1",
    "-XX:-UsePerfData",
    "-XX:+ExitOnOutOfMemoryError",
    "-Djava.awt.headless=true",
    "-Djava.net.preferIPv4Stack=true",
    "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
    "-Dorg.slf4j.simpleLogger.showDateTime=true",
    "-Dorg.slf4j.simpleLogger.dateTimeFormat=yyyy-MM-dd'T'HH:mm:ss.SSSXXX",
)


class Broker(Program):
    name = "kafka"

    def __init__(self, plan: BrokerPlan) -> None:
        self._plan = plan
        self._data = plan.folder / "data"
        self._java = find_java()
        self.advice = f"If its data is damaged, delete {self._data}: PostgreSQL has all that was accepted."

    @asynccontextmanager
    async def launch(self, run: Run) -> AsyncIterator[Launch]:
        write_private(private_folder(self._plan.folder) / _PROPERTIES, self._plan.properties())
        if not (self._data / "meta.properties").exists():
            shutil.rmtree(self._data, ignore_errors=True)
            await run(
                self._command("kafka.tools.StorageTool", "format", "-c", _PROPERTIES, "-t", self._plan.cluster_id)
            )
        if self._plan.agents:
            write_private(self._plan.folder / KEYSTORE, (await self._authority()).issue(self._plan.agents.host))
        yield Launch(self._command("kafka.Kafka", _PROPERTIES), self._until_ready)

    def _command(self, *arguments: str) -> Command:
        classpath = os.pathsep.join(str(jar.path) for jar in kafka_jars())
        # Java cannot name a file outside ASCII unless its locale is UTF-8.
        locale = "en_US.UTF-8" if sys.platform == "darwin" else "C.UTF-8"
        environment = inherited() | {"CLASSPATH": classpath, "LC_ALL": locale}
        return Command([self._java, *_JVM_OPTIONS, *arguments], environment, self._plan.folder)

    async def _authority(self) -> Authority:
        while True:
            with suppress(Unreachable):
                async with self._plan.servers.database() as database:
                    return await Authority.stored(database)
            await asyncio.sleep(0.2)

    async def _until_ready(self) -> None:
        while True:
            with suppress(OSError, Unreachable):
                # A thread cannot be cancelled, so none starts until the port is open.
                _, probe = await asyncio.open_connection(self._plan.clients.host, self._plan.clients.port)
                probe.close()
                await self._plan.servers.prepare()
                return
            await asyncio.sleep(0.05)
