"""Names a process in a way that outlives the supervisor, and that no other process can come to match."""

import signal
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import psutil

STOP_SECONDS = 30.0
_BOOT_ID = Path("/proc/sys/kernel/random/boot_id")


@dataclass(frozen=True)
class ProcessId:
    pid: int
    born: str

    @classmethod
    def of(cls, pid: int) -> Self | None:
        """None once it has ended."""
        try:
            process = psutil.Process(pid)
            ended = process.status() == psutil.STATUS_ZOMBIE and process.num_threads() <= 1
            return None if ended else cls(pid, _birth(process))
        except (psutil.Error, ProcessLookupError, FileNotFoundError):
            return None

    def is_alive(self) -> bool:
        return self.of(self.pid) == self

    def send(self, number: signal.Signals) -> None:
        """To the process alone: the executor's children are running jobs."""
        with suppress(psutil.NoSuchProcess):
            process = psutil.Process(self.pid)
            if self.is_alive():
                process.send_signal(number)

    def ask_to_stop(self, number: signal.Signals) -> None:
        self.send(number)
        self.send(signal.SIGCONT)

    def wait_or_kill(self, seconds: float = STOP_SECONDS) -> None:
        deadline = time.monotonic() + seconds
        while self.is_alive():
            if time.monotonic() > deadline:
                self.send(signal.SIGKILL)
            time.sleep(0.02)


def _birth(process: psutil.Process) -> str:
    if not psutil.LINUX:
        return str(process.create_time())
    # On Linux psutil's start time moves whenever the clock is set. Ticks since boot do not.
    ticks = Path(f"/proc/{process.pid}/stat").read_bytes().rpartition(b")")[2].split()[19]
    return f"{_BOOT_ID.read_text().strip()}/{ticks.decode()}"


def stop_signal(program: str) -> signal.Signals:
    """On TERM, PostgreSQL would wait for every client to leave."""
    return signal.SIGINT if program == "postgres" else signal.SIGTERM
