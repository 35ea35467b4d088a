"""The private Kafka server: broker and controller in one process."""

import asyncio
import os
import shutil
import ssl
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

import structlog

from nightrun import trust
from nightrun.errors import NightrunError, Unreachable
from nightrun.runtime.authority import Authority
from nightrun.runtime.postgres.database import UNAVAILABLE
from nightrun_infra.home.files import private_folder, write_private
from nightrun_infra.kafka.broker_plan import KEYSTORE, BrokerPlan, Listener
from nightrun_infra.kafka.jars import kafka_jars
from nightrun_infra.kafka.provision import reload_keystore, settings_of, shorten_log_topics
from nightrun_infra.programs.child import Command
from nightrun_infra.programs.program import Launch, Program, Run, inherited
from nightrun_infra.programs.tools import find_java
from nightrun_infra.servers import connected

_PROPERTIES = "server.properties"
_LOOK_EVERY = 1.0
_NOT_ON_BROKER = "SELECT key, certificate FROM nightrun.authority WHERE stage = 'current' AND NOT is_on_broker"
_NOW_ON_BROKER = "UPDATE nightrun.authority SET is_on_broker = true WHERE certificate = $1"
_JVM_OPTIONS = (
    # The heap grows only with what is in use: about 0.3 MiB for each agent.
    "-Xms128m",
    "-Xmx2g",
    "-Xmn16m",
    "-XX:+UseSerialGC",
    "-XX:TieredStopAtLevel=1",
    # The broker is woken cold for each hop, and with large pages it takes a quarter less time. Only Linux has them.
    *(["-XX:+UseTransparentHugePages"] if sys.platform == "linux" else []),
    "-XX:-UsePerfData",
    "-XX:+ExitOnOutOfMemoryError",
    "-Djava.awt.headless=true",
    "-Djava.net.preferIPv4Stack=true",
    "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
    "-Dorg.slf4j.simpleLogger.showDateTime=true",
    "-Dorg.slf4j.simpleLogger.dateTimeFormat=yyyy-MM-dd'T'HH:mm:ss.SSSXXX",
)

log = structlog.get_logger()


class Broker(Program):
    name = "kafka"

    def __init__(self, plan: BrokerPlan) -> None:
        self._plan = plan
        self._data = plan.folder / "data"
        self._java = find_java()
        self.advice = f"If its data is damaged, delete {self._data}: PostgreSQL has all that was accepted."

    @asynccontextmanager
    async def launch(self, run: Run) -> AsyncIterator[Launch]:
        topics = sum(1 for _ in self._data.glob("nightrun.*"))
        write_private(private_folder(self._plan.folder) / _PROPERTIES, self._plan.properties(topics))
        if not (self._data / "meta.properties").exists():
            shutil.rmtree(self._data, ignore_errors=True)
            await run(
                self._command("kafka.tools.StorageTool", "format", "-c", _PROPERTIES, "-t", self._plan.cluster_id)
            )
        if self._plan.agents:
            self._write_keystore(self._plan.agents, await self._authority())
        yield Launch(self._command("kafka.Kafka", _PROPERTIES), self._until_ready)

    async def follow_authority(self) -> None:
        """Gives the running broker a new certificate after a rotation's switch. Open connections go on."""
        while agents := self._plan.agents:
            await asyncio.sleep(_LOOK_EVERY)
            # Either server may be starting.
            with suppress(NightrunError, OSError, *UNAVAILABLE):
                async with connected(self._plan.servers.database_url) as database:
                    while True:
                        if row := await database.fetchrow(_NOT_ON_BROKER):
                            if await self._shows(agents, authority := Authority(**row)):
                                await database.execute(_NOW_ON_BROKER, authority.certificate)
                            else:
                                await self._reload(agents, authority)
                        await asyncio.sleep(_LOOK_EVERY)

    async def _shows(self, agents: Listener, authority: Authority) -> bool:
        """Whether an agent that trusts that authority alone would accept the broker."""
        context = trust.client_context(None, authority.on_one_line)
        try:
            host = agents.interface or agents.host
            async with asyncio.timeout(10):
                _, probe = await asyncio.open_connection(host, agents.port, ssl=context, server_hostname=agents.host)
        except ssl.SSLCertVerificationError:
            return False
        probe.transport.abort()
        return True

    async def _reload(self, agents: Listener, authority: Authority) -> None:
        try:
            self._write_keystore(agents, authority)
            await asyncio.to_thread(reload_keystore, settings_of(self._plan.servers.kafka), KEYSTORE)
        except (NightrunError, OSError) as error:
            log.warning("certificate_not_renewed", error=str(error))

    def _write_keystore(self, agents: Listener, authority: Authority) -> None:
        write_private(self._plan.folder / KEYSTORE, authority.issue("Kafka", agents.host))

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
                await asyncio.to_thread(shorten_log_topics, settings_of(self._plan.servers.kafka))
                return
            await asyncio.sleep(0.05)
