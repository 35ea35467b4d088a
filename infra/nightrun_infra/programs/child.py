"""A process that the supervisor started."""

import asyncio
import pwd
import signal
import subprocess
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from nightrun_infra.programs.processes import STOP_SECONDS, ProcessId


@dataclass(frozen=True)
class Command:
    arguments: Sequence[str | Path]
    environment: Mapping[str, str]
    folder: Path
    umask: int = 0o077
    account: pwd.struct_passwd | None = None
    descriptors: Sequence[int] = ()
    input: bytes | None = None

    def spawn(self, log: int) -> subprocess.Popen[bytes]:
        """In a session of its own. Writing `input` to it is left to the caller."""
        return subprocess.Popen(
            self.arguments,
            env=self.environment,
            cwd=self.folder,
            stdin=subprocess.PIPE if self.input else subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
            umask=self.umask,
            pass_fds=self.descriptors,
            user=self.account.pw_uid if self.account else None,
            group=self.account.pw_gid if self.account else None,
            extra_groups=[] if self.account else None,
        )


class Child:
    """Not asyncio's subprocess: its start can be cancelled half way, and under uvloop it cannot change account."""

    def __init__(self, command: Command, log: int) -> None:
        self._process = command.spawn(log)
        self.identity = ProcessId.of(self._process.pid)
        self.ended = asyncio.Event()
        threading.Thread(target=self._watch, args=(command.input, asyncio.get_running_loop()), daemon=True).start()

    def _watch(self, text: bytes | None, loop: asyncio.AbstractEventLoop) -> None:
        self._process.communicate(text)
        loop.call_soon_threadsafe(self.ended.set)

    @property
    def succeeded(self) -> bool:
        return self._process.returncode == 0

    @property
    def how_it_ended(self) -> str:
        status = self._process.returncode
        return f"killed by signal {-status}" if status < 0 else f"exit status {status}"

    async def stop(self, number: signal.Signals) -> None:
        if self.identity:
            self.identity.ask_to_stop(number)
            with suppress(TimeoutError):
                await asyncio.wait_for(self.ended.wait(), STOP_SECONDS)
            self.identity.send(signal.SIGKILL)
        await self.ended.wait()
