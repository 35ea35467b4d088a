"""What is broken: an installation, a standby for each service that decides, and an agent on a far host."""

import asyncio
import os
import shlex
import subprocess
import sys
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from functools import partial
from inspect import isawaitable
from pathlib import Path
from typing import Any

import asyncpg
import psutil

from chaos.sandbox import Balancer, Disk, FarHost
from live.installation import Installation
from nightrun_infra.supervisor.state import State

DECIDERS = ("calendar", "dependencies", "locks", "notifier")
NEAR, FAR = AGENTS = ("localhost", "far")
PATIENCE = 120.0
_HOME_MEGABYTES = 2048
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
    def __init__(self, installation: Installation, disk: Disk, logs: Disk, spool: Disk) -> None:
        self.installation, self.disk, self.logs, self.spool = installation, disk, logs, spool
        self.far_host, self.balancer = FarHost(), Balancer()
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

    async def give(self, verb: str, job: str | None = None, **fields: object) -> dict[str, Any]:
        """A command that is part of a fault."""
        return await asyncio.to_thread(self.installation.do, verb, job, **fields)

    async def define(self, name: str, **keys: object) -> None:
        origins = {"jobs": {name: {"file": f"/{name}", "line": 1}}}
        await self.give("apply", load={"definitions": {"jobs": {name: keys}}, "origins": origins})

    async def reaches(self, job: str, status: str) -> None:
        query = "SELECT FROM dependencies.jobs_view WHERE job = $1 AND status = $2"
        await until(f"{job} to be {status}", partial(self.ask, query, job, status))

    def agent(self, name: str, spool: Path, host: list[str]) -> Unit:
        variables = dict(word.split("=", 1) for word in shlex.split(self.installation.cli("add-agent", name)))
        return Unit("executor", variables | {"NIGHTRUN_SPOOL": str(spool)}, self.installation.home.log_file(name), host)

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
    async with AsyncExitStack() as stack:
        megabytes = 32 + jobs // 100
        disk = Disk(home.path, _HOME_MEGABYTES)
        stack.callback(disk.unmount)
        logs, spool = Disk(home.logs, megabytes), Disk(folder / "far-spool", megabytes)
        stack.callback(logs.unmount, folder / "logs")
        stack.callback(spool.unmount, folder / "spool")
        stack.callback(installation.cli, "down")
        # With no cap to speak of, only the reserve stands between a flood of output and the servers.
        installation.up("--zone", "UTC", "--max-output", "1TiB")
        site = Site(installation, disk, logs, spool)
        site.units[FAR] = site.agent(FAR, folder / "far-spool", site.far_host.enter)
        for service in DECIDERS:
            site.units[service] = Unit(service, home.service_environment(service), home.log_file(f"{service}-2"), [])
        for unit in site.units.values():
            stack.callback(unit.stop)
            stack.callback(asyncio.create_task(unit.keep()).cancel)
        yield site
