"""The executor's side of the shim and of a keeper. The package `shim` says what those do."""

import marshal
import os
import resource
import secrets
import select
import signal
import socket
import subprocess
import sys
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path
from typing import Any

from nightrun_executor import linux
from nightrun_executor.accounts import Account
from nightrun_executor.process import processes
from nightrun_executor.shell import script, shells
from nightrun_executor.shim import pipes
from nightrun_executor.shim.keeper import KeeperSpec
from nightrun_executor.storage.spool import Spool, TryFiles
from nightrun_executor.tries import Identity

_SPARE_DESCRIPTORS = 128
_DESCRIPTORS_FOR_EACH = 5
"""In the shim, which needs more than the executor."""
_SHIM_PATIENCE = 10.0
_SHIM = "import sys; sys.path.append(sys.argv[2]); from nightrun_executor.shim.main import main; main(*sys.argv[3:])"


@cache
def _ordinary_file_limit() -> int:
    return resource.getrlimit(resource.RLIMIT_NOFILE)[0]


def prepare_process() -> int:
    """Readies the executor for starting keepers, and returns how many it can watch at once."""
    _ordinary_file_limit()
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    # With SIGCHLD ignored, as a parent may have left it, no program's exit status could be had.
    if signal.getsignal(signal.SIGCHLD) == signal.SIG_IGN:
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    return (most - _SPARE_DESCRIPTORS) // _DESCRIPTORS_FOR_EACH


def _new_tag() -> int:
    return 2**61 + secrets.randbits(61)


class ShimHandle:
    """One that has been let go stays for as long as its keepers do."""

    def __init__(self, spool: Spool) -> None:
        self.spool = spool
        self._socket, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        self._socket.settimeout(_SHIM_PATIENCE)
        arguments = ("nightrun-shim", Path(__file__).parents[2], spool.folder, *spool.limits)
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-I", "-S", "-X", "utf8", "-c", _SHIM, *map(str, arguments)],
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                env={name: os.environ[name] for name in ("LD_LIBRARY_PATH",) if name in os.environ},
                cwd="/",
                umask=0o077,
                start_new_session=True,
            )
        self._heritage = processes.heritage(self._process.pid)
        open_files = (_ordinary_file_limit(), resource.getrlimit(resource.RLIMIT_NOFILE)[1])
        self.keepers_heritage = self._heritage | {resource.RLIMIT_NOFILE: open_files}

    def is_there(self) -> bool:
        return self._socket.fileno() >= 0 and self._process.poll() is None

    def is_unchanged(self) -> bool:
        try:
            return self.is_there() and processes.heritage(self._process.pid) == self._heritage
        except OSError:
            return False

    def fork_keeper(self, spec: KeeperSpec, barrier: int, text: int) -> int:
        # `marshal` takes no named tuples.
        return self._ask(tuple(tuple(field) if isinstance(field, tuple) else field for field in spec), [barrier, text])

    def take_over(self, name: str) -> None:
        self._ask(name, [])

    def let_go(self) -> None:
        self._socket.close()

    def _ask(self, request: tuple[Any, ...] | str, descriptors: list[int]) -> int:
        self._process.send_signal(signal.SIGCONT)  # A job may have stopped it.
        try:
            socket.send_fds(self._socket, [marshal.dumps(request)], descriptors)
            self._await_answer()
            answer = marshal.loads(self._socket.recv(4096))
        except (OSError, EOFError):
            self.let_go()
            raise ConnectionError("the shim does not answer") from None
        if isinstance(answer, str):
            raise OSError(answer)
        return int(answer)

    def _await_answer(self) -> None:
        """A job may also stop it just after it has been asked."""
        poller = select.poll()
        poller.register(self._socket, select.POLLIN)
        for _ in range(round(_SHIM_PATIENCE * 10)):
            if poller.poll(100):
                return
            self._process.send_signal(signal.SIGCONT)
        raise TimeoutError


class KeeperHandle:
    """It knows nothing of a try until `assign`, so it can be started before one comes."""

    def __init__(self, account: Account, shell: str, shim: ShimHandle) -> None:
        self.tag, self.kind, self._shim = _new_tag(), (account, shell), shim
        self.name = shim.spool.new_keeper_name()
        command = (*account.switch, *shells.running(shell, script.ENTRY))
        # Without SHELL, bash looks the account up, perhaps in a remote directory. With LANG, it loads that beforehand.
        variables = (
            f"SHELL={shell}",
            *(f"{name}={value}" for name, value in script.locale().items() if name == "LANG"),
        )
        owner = pipes.Owner(account.uid, account.gid, account.groups) if account.switch else None
        spec = KeeperSpec(self.name, self.tag, command, variables, owner, _ordinary_file_limit())
        with ExitStack() as held, ExitStack() as passed_on:
            self._script = linux.memfd_create("script")
            held.callback(os.close, self._script)
            waiting, self.barrier = socket.socketpair()
            held.enter_context(self.barrier)
            passed_on.enter_context(waiting)
            found = processes.look_up(pid := shim.fork_keeper(spec, waiting.fileno(), self._script))
            self.identity = found.identity if found else Identity(processes.boot(), pid, born=0)
            self._held = held.pop_all()

    def is_waiting(self) -> bool:
        """Its shell is, at the barrier."""
        try:
            os.kill(self.identity.pid, 0)
            self.barrier.recv(1, socket.MSG_DONTWAIT)
        except BlockingIOError:
            return self._shim.is_there()
        except OSError:
            pass
        return False

    def is_between_tries(self) -> bool:
        """Whether it has said that its shell has ended, and has left no process behind. It says so once."""
        try:
            return bool(self.barrier.recv(1, socket.MSG_DONTWAIT))
        except OSError:
            return False

    def is_unchanged(self) -> bool:
        """A job can renice, limit or move its parent, and the next would inherit that."""
        return processes.heritage(self.identity.pid) == self._shim.keepers_heritage

    def assign(self, text: bytes, files: TryFiles) -> None:
        while text:
            text = text[os.write(self._script, text) :]
        if not os.path.isdir(folder := files.stem.rpartition("/")[0]):
            os.makedirs(folder, exist_ok=True)
        spool = str(self._shim.spool.folder)
        pipes.assign(spool, self.name, files.stem)
        os.rename(f"{spool}/unassigned/{self.name}.record", files.record)

    def open_barrier(self) -> None:
        with suppress(ConnectionError):
            self.barrier.send(b"\n")

    def renew(self) -> None:
        """Between tries."""
        self.tag = _new_tag()
        processes.set_tag(self.identity.pid, self.tag)
        os.ftruncate(self._script, 0)
        os.lseek(self._script, 0, os.SEEK_SET)
        self.barrier.send(b"\n")

    def let_go(self) -> None:
        """It ends with its try, as it does when the executor has gone. A shell at the barrier leaves."""
        self._held.close()
