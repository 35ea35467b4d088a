"""What is broken: an installation, a standby for each service that decides, and an agent on a far host."""

import asyncio
import os
import shlex
import subprocess
import sys
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from inspect import isawaitable
from pathlib import Path
from typing import Any

import asyncpg
import psutil

from chaos.sandbox import Disk, FarHost
from live.installation import Installation
from nightrun_infra.state import State

DECIDERS = ("calendar", "dependencies", "locks", "notifier")
NEAR, FAR = AGENTS = ("localhost", "far")
PATIENCE = 120.0
_RESTART_AFTER = 0.5


class Stuck(Exception):
    pass


async def until(what: str, holds: Callable[[], Any | Awaitable[Any]]) -> Any:
    deadline = time.monotonic() + PATIENCE
    while not (seen := await look if isawaitable(look := holds()) else look):
        if time.monotonic() > deadline:
            raise Stuck(f"waited {PATIENCE:.0f} s for {what}")
        await asyncio.sleep(0.1)
    return seen


class Unit:
    """A `nightrun serve` that `up` knows nothing of. It is started again when it ends, as by systemd."""

    def __init__(self, service: str, variables: dict[str, str], log: Path, host: list[str]) -> None:
        self._command, self._log = [*host, sys.executable, "-m", "nightrun_cli", "serve", service], log
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("NIGHTRUN_")}
        self._environment = inherited | variables
        self.process = self._start()

    def _start(self) -> subprocess.Popen[bytes]:
        with self._log.open("ab") as log:
            return subprocess.Popen(
                self._command, env=self._environment, stdout=log, stderr=log, start_new_session=True
            )

    async def keep(self) -> None:
        while True:
            ended = self.process.poll() is not None
            await asyncio.sleep(_RESTART_AFTER)
            if ended:
                self.process = self._start()

    def stop(self) -> None:
        self.process.kill()
        self.process.wait()


class Site:
    def __init__(self, installation: Installation, logs: Disk, spool: Disk, far_host: FarHost) -> None:
        self.installation, self.logs, self.spool, self.far_host = installation, logs, spool, far_host
        self.units: dict[str, Unit] = {}
        self._url = installation.home.config().database_url
        self._connection: asyncpg.Connection | None = None

    def supervised(self, program: str) -> int | None:
        process = State.read(self.installation.home).observed()[program].process
        return process and process.pid

    def is_up(self) -> bool:
        return State.read(self.installation.home).is_ready()

    async def ask(self, query: str, *values: object) -> list[asyncpg.Record]:
        """No rows while PostgreSQL is away. The answers aim and time the faults, and are no part of the verdict."""
        with suppress(OSError, asyncpg.OperatorInterventionError, asyncpg.PostgresConnectionError):
            if self._connection is None or self._connection.is_closed():
                self._connection = await asyncpg.connect(self._url)
            return await self._connection.fetch(query, *values)
        return []

    async def instances(self, service: str) -> list[int | None]:
        """The process that decides, and the one that stands by."""
        query = "SELECT application_name, client_port FROM pg_stat_activity WHERE application_name = ANY($1)"
        roles = [f"nightrun.{service}", f"nightrun.{service} standby"]
        ports, owners = dict(map(tuple, await self.ask(query, roles))), {}
        for pid in filter(None, (self.supervised(service), self.units[service].process.pid)):
            with suppress(psutil.Error):
                owners |= {connection.laddr.port: pid for connection in psutil.Process(pid).net_connections("tcp4")}
        return [owners.get(ports.get(role)) for role in roles]

    async def pair(self, service: str) -> list[int] | None:
        return both if all(both := await self.instances(service)) else None


@asynccontextmanager
async def built(folder: Path, jobs: int) -> AsyncIterator[Site]:
    installation = Installation(folder / "home")
    home = installation.home
    home.path.mkdir(mode=0o700)
    async with AsyncExitStack() as stack:
        megabytes = 32 + jobs // 100
        logs, spool = Disk(home.logs, megabytes), Disk(folder / "far-spool", megabytes)
        stack.callback(logs.unmount, folder / "logs")
        stack.callback(spool.unmount, folder / "spool")
        stack.callback(installation.cli, "down")
        installation.up("--zone", "UTC")
        site = Site(installation, logs, spool, FarHost())
        variables = dict(word.split("=", 1) for word in shlex.split(installation.cli("add-agent", FAR)))
        variables["NIGHTRUN_SPOOL"] = str(folder / "far-spool")
        site.units[FAR] = Unit("executor", variables, home.log_file(FAR), site.far_host.enter)
        for service in DECIDERS:
            site.units[service] = Unit(service, home.service_environment(service), home.log_file(f"{service}-2"), [])
        for unit in site.units.values():
            stack.callback(unit.stop)
            stack.callback(asyncio.create_task(unit.keep()).cancel)
        yield site
