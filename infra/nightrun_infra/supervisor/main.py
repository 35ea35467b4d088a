"""The process that runs a home's programs. `up` starts it, and hands it the home's lock."""

import asyncio
import logging
import os
import sys
from contextlib import suppress
from functools import partial

from nightrun.errors import NightrunError
from nightrun.runtime.process import run_service
from nightrun_infra.home.config import PROGRAMS, SERVICES
from nightrun_infra.home.folder import Home
from nightrun_infra.kafka.broker import Broker
from nightrun_infra.kafka.broker_plan import BrokerPlan
from nightrun_infra.postgres.server import Postgres
from nightrun_infra.programs import logs
from nightrun_infra.programs.processes import ProcessId
from nightrun_infra.programs.program import Program
from nightrun_infra.supervisor.service import Service
from nightrun_infra.supervisor.state import Entry, Phase, State
from nightrun_infra.supervisor.watchdog import Watchdog

_HOUSEKEEPING_SECONDS = 2.0


class Supervisor:
    def __init__(self, home: Home, lock: int, pause_number: int) -> None:
        self._home, self._lock = home, lock
        self._state = State(ProcessId.of(os.getpid()), dict.fromkeys(PROGRAMS, Entry(Phase.EXTERNAL)))
        self._unwritten = False
        options = home.config().options
        servers: list[Program] = []
        if not options.database_url:
            servers.append(Postgres(home))
        self._broker = None if options.kafka else Broker(BrokerPlan.of(home))
        if self._broker:
            servers.append(self._broker)
        self._servers = {server.name: self._watchdog(server) for server in servers}
        self._services = {name: self._watchdog(Service(home, name, pause_number)) for name in SERVICES}

    async def run(self) -> None:
        self._state.write(self._home)
        try:
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(self._keep_house())
                if self._broker:
                    tasks.create_task(self._broker.follow_authority())
                for server in self._servers.values():
                    tasks.create_task(server.keep(needs=[]))
                for name, service in self._services.items():
                    needs = ["kafka"] if name == "executor" else ["kafka", "postgres"]
                    tasks.create_task(service.keep([self._servers[need] for need in needs if need in self._servers]))
        except* NightrunError as failures:
            self._state.failure = str(failures.exceptions[0])
        finally:
            stopping = asyncio.create_task(self._stop())
            while not stopping.done():
                # A second `down` must not cut the first one short.
                with suppress(asyncio.CancelledError):
                    await asyncio.shield(stopping)

    async def _stop(self) -> None:
        self._state.stopping = True
        self._publish()
        for watchdogs in (self._services, self._servers):
            await asyncio.gather(*(watchdog.stop() for watchdog in watchdogs.values()))

    async def _keep_house(self) -> None:
        while True:
            if os.fstat(self._lock).st_nlink == 0:
                # No `down` could find this supervisor any more, and an `up` would start a second.
                raise NightrunError(f"{self._home.lock_file} was deleted.")
            for name in ("supervisor", *PROGRAMS):
                with suppress(OSError):
                    logs.rotate(self._home.log_file(name))
            if self._unwritten or not self._home.state_file.exists():
                self._publish()
            await asyncio.sleep(_HOUSEKEEPING_SECONDS)

    def _watchdog(self, program: Program) -> Watchdog:
        self._state.programs[program.name] = Entry(Phase.WAITING)
        return Watchdog(program, self._home.log_file(program.name), partial(self._note, program.name))

    def _note(self, program: str, entry: Entry) -> None:
        self._state.programs[program] = entry
        self._publish()

    def _publish(self) -> None:
        """A full disk must not end the supervision, so a write that fails is tried again later."""
        self._unwritten = True
        with suppress(OSError):
            self._state.write(self._home)
            self._unwritten = False


async def _supervise(home: Home, lock: int, pause_number: int) -> None:
    # It warns of PLAIN without TLS at every login, which on loopback is no fault.
    logging.getLogger("kafka").setLevel(logging.ERROR)
    await Supervisor(home, lock, pause_number).run()


if __name__ == "__main__":
    run_service("supervisor", partial(_supervise, Home(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3])))
