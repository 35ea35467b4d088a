"""Keeps one program running."""

import asyncio
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

import structlog

from nightrun.errors import NewerSchema, NightrunError
from nightrun_infra.programs import logs
from nightrun_infra.programs.child import Child, Command
from nightrun_infra.programs.processes import stop_signal
from nightrun_infra.programs.program import Program
from nightrun_infra.supervisor.state import Entry, Phase

START_SECONDS = 120.0
FIRST_START_TRIES = 3
_STEADY_SECONDS = 5.0
_PAUSES = (0.0, 0.1, 0.3, 1.0, 2.0, 5.0, 10.0)

log = structlog.get_logger()


class Watchdog:
    def __init__(self, program: Program, log_file: Path, report: Callable[[Entry], None]) -> None:
        self._program, self._log_file, self._report = program, log_file, report
        self._child: Child | None = None
        self._cause: str | None = None
        self._log_offset = 0
        self._was_ready = False
        self.ready = asyncio.Event()

    async def keep(self, needs: Sequence["Watchdog"]) -> None:
        """Raises only if the program has never been ready and keeps failing. Cancelling leaves it running."""
        failures = 0
        while True:
            while unready := [other for other in needs if not other.ready.is_set()]:
                await unready[0].ready.wait()
            self._log_offset = logs.size(self._log_file)
            try:
                child = await self._start()
            except NewerSchema:
                raise
            except Exception as error:
                self._cause = str(error) or repr(error)
                failures += 1
                if not self._was_ready and (failures >= FIRST_START_TRIES or isinstance(error, TimeoutError)):
                    raise self._failure() from error
                await self._end_child()
            else:
                ready_at = time.monotonic()
                await child.ended.wait()
                self._cause = child.how_it_ended
                failures = 0 if time.monotonic() - ready_at > _STEADY_SECONDS else failures + 1
            self.ready.clear()
            self._child = None
            self._tell(Phase.RESTARTING)
            await asyncio.sleep(_PAUSES[min(failures, len(_PAUSES) - 1)])

    async def stop(self) -> None:
        self._cause = None
        if self._child:
            self._tell(Phase.STOPPING)
        await self._end_child()
        self._child = None
        self._tell(Phase.STOPPED)

    async def _start(self) -> Child:
        async with self._program.launch(self._run) as launch:
            child = self._spawn(launch.command)
            ready, ended = asyncio.ensure_future(launch.until_ready()), asyncio.ensure_future(child.ended.wait())
            try:
                await asyncio.wait([ready, ended], timeout=START_SECONDS, return_when=asyncio.FIRST_COMPLETED)
                if ended.done():
                    raise NightrunError(self._logged_cause() or child.how_it_ended)
                if not ready.done():
                    raise TimeoutError(f"not ready after {START_SECONDS:.0f} s ({self._logged_cause() or 'silent'})")
                ready.result()
            finally:
                ready.cancel()
                ended.cancel()
                await asyncio.gather(ready, ended, return_exceptions=True)
        self._was_ready, self._cause = True, None
        self._tell(Phase.RUNNING)
        self.ready.set()
        return child

    async def _run(self, command: Command) -> None:
        child = self._spawn(command)
        await child.ended.wait()
        if not child.succeeded:
            raise NightrunError(self._logged_cause() or child.how_it_ended)

    def _spawn(self, command: Command) -> Child:
        with logs.appending(self._log_file) as descriptor:
            self._child = Child(command, descriptor)
        self._tell(Phase.RESTARTING if self._was_ready else Phase.STARTING)
        return self._child

    async def _end_child(self) -> None:
        if self._child:
            await self._child.stop(stop_signal(self._program.name))

    def _logged_cause(self) -> str | None:
        return logs.cause(self._log_file, self._log_offset)

    def _failure(self) -> NightrunError:
        cure = f"Its log is {self._log_file}. {self._program.advice}".strip()
        return NightrunError(f"{self._program.name} did not start: {self._cause}\n{cure}")

    def _tell(self, phase: Phase) -> None:
        process = self._child.identity if self._child else None
        with suppress(OSError):  # A full disk must not end the supervision.
            log.info(f"program_{phase}", program=self._program.name, pid=process and process.pid, cause=self._cause)
        self._report(Entry(phase, process, self._cause))
