"""A try's keeper: a shell that outlives the executor, waits for the command and records its exit code.

The command's shell stops at a gate, a socket from the executor. That opens once the journal holds the keeper's
identity. If the executor dies sooner, the shell reads the end of the socket and leaves.

Starting a keeper costs as much as a short job, so one may serve again. After a try it opens fresh files, says so on the
socket, and awaits a line before it starts the next shell. Without that line it ends, with the try's exit code.
"""

import os
import resource
import secrets
import signal
import socket
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path

from nightrun_executor import linux, processes, script, shells
from nightrun_executor.accounts import SHELL, Account, tool
from nightrun_executor.spool import Spool, TryFiles

_SIGNALS = sorted(int(number) for number in signal.valid_signals() - {signal.SIGKILL, signal.SIGSTOP})
_SURVIVED = "HUP INT QUIT ABRT USR1 USR2 PIPE ALRM TERM"
# A signal that is caught, unlike one that is ignored, has its default action again in the command.
# It also makes `read` fail, as the end of the socket does.
_KEEPER = (
    rf"""trap signalled=1 {_SURVIVED}; cd /; umask 077; ulimit -Sn $1; next=$2; shift 2; """
    r"""while "$@"; code=$?; printf '\0exit %s\0' $code; [ "$next" ] || exit $code; """
    r"""command exec >>"$next.record" 2>&1 4>>"$next.stdout" 5>>"$next.stderr" && echo >&0; """
    r"""do until signalled=; read -r line; do [ "$signalled" ] || break 2; done; done; """
    r"""command -p rm -f "$next.record" "$next.stdout" "$next.stderr"; exit $code"""
)
_APPEND = os.O_WRONLY | os.O_CREAT | os.O_APPEND
_SPARE_DESCRIPTORS = 128


@cache
def _ordinary_file_limit() -> int:
    return resource.getrlimit(resource.RLIMIT_NOFILE)[0]


def prepare_process() -> int:
    """Readies the executor for starting keepers, and returns how many it can watch at once."""
    tool("setsid")
    _ordinary_file_limit()
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    # With SIGCHLD ignored, as a parent may have left it, a keeper's exit status would be thrown away.
    if signal.getsignal(signal.SIGCHLD) == signal.SIG_IGN:
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    for entry in Path("/proc/self/fd").iterdir():
        if int(entry.name) > 2:
            with suppress(OSError):
                os.set_inheritable(int(entry.name), False)
    return (most - _SPARE_DESCRIPTORS) // 3


def _new_mark() -> int:
    return 2**61 + secrets.randbits(61)


class Keeper:
    """It knows nothing of a try until `assign`, so it can be started before one comes."""

    def __init__(self, account: Account, shell: str, spool: Spool, serves_again: bool) -> None:
        self.mark = _new_mark()
        self._account, self._files = account, spool.unassigned_files(str(self.mark))
        self._shell, self._serves_again = shell, serves_again
        open_files = (_ordinary_file_limit(), resource.getrlimit(resource.RLIMIT_NOFILE)[1])
        self._heritage = processes.heritage(os.getpid()) | {resource.RLIMIT_NOFILE: open_files}
        with ExitStack() as held, ExitStack() as passed_on:
            self._script = linux.memfd_create("script")
            held.callback(os.close, self._script)
            waiting, self.gate = socket.socketpair()
            held.enter_context(self.gate)
            passed_on.enter_context(waiting)
            self.identity = processes.identify_child(self._spawn(waiting.fileno()))
            self._held = held.pop_all()

    def is_waiting(self) -> bool:
        is_alive = os.waitid(os.P_PID, self.identity.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT) is None
        return is_alive and not self.is_between_tries()

    def is_between_tries(self) -> bool:
        """Whether it has said that its shell has ended. It says so once."""
        try:
            return bool(self.gate.recv(1, socket.MSG_DONTWAIT)) and self._serves_again
        except OSError:
            return False

    def is_unchanged(self) -> bool:
        """A job can renice or limit its parent, and the next would inherit that."""
        return processes.heritage(self.identity.pid) == self._heritage

    def assign(self, text: bytes, files: TryFiles) -> None:
        with os.fdopen(self._script, "wb", closefd=False) as file:
            file.write(text)
        if not files.record.parent.is_dir():
            files.record.parent.mkdir(parents=True)
        for old, new in zip(self._files, files, strict=True):
            old.replace(new)
        if self._account.switch:
            # Opening /dev/stdout or /dev/stderr takes permission on the file behind it.
            for path in (files.stdout, files.stderr):
                os.chown(path, self._account.uid, self._account.gid)

    def open_gate(self) -> None:
        with suppress(ConnectionError):
            self.gate.send(b"\n")

    def renew(self) -> None:
        """Between tries. What the last one left running keeps the old mark, and so is no part of the next."""
        self.mark = _new_mark()
        processes.set_mark(self.identity.pid, self.mark)
        os.ftruncate(self._script, 0)
        os.lseek(self._script, 0, os.SEEK_SET)
        self.gate.send(b"\n")

    def let_go(self) -> None:
        """It ends with its try, as it does when the executor has gone."""
        self._held.close()

    def dismiss(self) -> None:
        self.let_go()
        os.kill(self.identity.pid, signal.SIGKILL)
        os.waitpid(self.identity.pid, 0)
        for path in self._files:
            path.unlink(missing_ok=True)

    def _spawn(self, waiting: int) -> int:
        shell = (tool("setsid"), *self._account.switch, *shells.running(self._shell, script.ENTRY))
        again = str(self._files.record.with_suffix("")) if self._serves_again else ""
        # Not every build of Python lets `posix_spawn` begin a session.
        keeper = (tool("setsid"), SHELL, "-c", _KEEPER, "nightrun-keeper", str(_ordinary_file_limit()), again)
        descriptors = [
            (os.POSIX_SPAWN_DUP2, waiting, 0),
            (os.POSIX_SPAWN_DUP2, self._script, 3),
            (os.POSIX_SPAWN_OPEN, 1, self._files.record, _APPEND, 0o600),
            (os.POSIX_SPAWN_DUP2, 1, 2),
            (os.POSIX_SPAWN_OPEN, 4, self._files.stdout, _APPEND, 0o600),
            (os.POSIX_SPAWN_OPEN, 5, self._files.stderr, _APPEND, 0o600),
        ]
        variables = {"SHELL": self._shell}  # Without it, bash looks the account up, perhaps in a remote directory.
        with processes.marking(self.mark):
            return os.posix_spawn(
                keeper[0], (*keeper, *shell), variables, file_actions=descriptors, setsigmask=(), setsigdef=_SIGNALS
            )
