"""What the peers need: an environment, a PostgreSQL and processes, each of their own."""

import asyncio
import hashlib
import signal
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from harness.waiting import wait_until
from nightrun_infra.home.config import Options
from nightrun_infra.home.configure import configure, create_folders
from nightrun_infra.home.files import xdg_folder
from nightrun_infra.home.folder import Home
from nightrun_infra.postgres.server import Postgres
from nightrun_infra.programs.child import Command
from nightrun_infra.programs.program import inherited

PEERS = Path(__file__).parents[1] / "peers"
_PATIENCE = 600
_SECONDS_TO_STOP = 20


def environment(peer: str) -> Path:
    """The folder of the peer's programs. It is installed on first use, and again when its pins change."""
    pins = PEERS / f"{peer}.txt"
    digest = hashlib.sha256(pins.read_bytes() + sys.version.encode()).hexdigest()[:12]
    folder = xdg_folder("XDG_CACHE_HOME", ".cache") / "benchmarks" / f"{peer}-{digest}"
    if not (folder / "installed").exists():
        print(f"Installing {peer} in {folder}", file=sys.stderr)
        steps: list[list[str | Path]] = [
            ["venv", "--clear", "--python", sys.executable, folder],
            ["pip", "install", "--compile-bytecode", "--python", folder / "bin/python", "--requirements", pins],
        ]
        for step in steps:
            subprocess.run([Path(sys.executable).with_name("uv"), "--quiet", *step], check=True, timeout=_PATIENCE)
        (folder / "installed").touch()
    return folder / "bin"


@dataclass(frozen=True)
class Started:
    process: subprocess.Popen[bytes]
    log: Path

    def check(self) -> None:
        if self.process.poll() is not None:
            raise self._failure()

    def wait_for(self, words: str) -> None:
        def has_said() -> bool:
            self.check()
            return words in self.log.read_text()

        wait_until(has_said, f"{self.log.stem} to start")

    def finish(self) -> None:
        if self.process.wait(_PATIENCE):
            raise self._failure()

    def _failure(self) -> RuntimeError:
        said = self.log.read_text(errors="replace")[-3000:]
        return RuntimeError(f"{self.log.stem} ended with status {self.process.returncode}:\n{said}")


def program(folder: Path, variables: Mapping[str, str], *arguments: str | Path) -> Command:
    """It gets none of the user's settings, and is told to report to nobody."""
    silence = {"DO_NOT_TRACK": "1", "SCARF_ANALYTICS": "false", "OTEL_SDK_DISABLED": "true"}
    return Command(arguments, {**inherited("LANG"), "HOME": str(folder), **silence, **variables}, folder)


@contextmanager
def started(command: Command, log: Path, stop: signal.Signals = signal.SIGTERM) -> Iterator[Started]:
    with log.open("w") as output:
        process = command.spawn(output.fileno())
    try:
        if process.stdin:
            with process.stdin as pipe:
                pipe.write(command.input or b"")
        yield Started(process, log)
    finally:
        if process.poll() is None:
            _stop(process, stop)


def _stop(process: subprocess.Popen[bytes], number: signal.Signals) -> None:
    descendants = psutil.Process(process.pid).children(recursive=True)
    process.send_signal(number)
    with suppress(subprocess.TimeoutExpired):
        process.wait(_SECONDS_TO_STOP)
    process.kill()
    process.wait()
    for straggler in descendants:
        with suppress(psutil.NoSuchProcess):
            straggler.kill()


class PrivatePostgres:
    """Made and started by Nightrun's own code, so that it has the very same settings."""

    def __init__(self, folder: Path) -> None:
        self._home = Home(folder / "database")
        create_folders(self._home)
        self._home.remember(config := configure(None, Options(zone="UTC"), print))
        self.url = config.database_url

    def start(self, until: ExitStack) -> Started:
        return asyncio.run(self._start(until))

    async def _start(self, until: ExitStack) -> Started:
        log = self._home.log_file("postgres")

        async def run(step: Command) -> None:
            with started(step, log) as setting_up:
                setting_up.finish()

        async with Postgres(self._home).launch(run) as launch, asyncio.timeout(120):
            server = until.enter_context(started(launch.command, log, signal.SIGINT))
            await launch.until_ready()
        return server
