"""A keeper: the parent of one try's shell. It empties the try's pipes, and records the exit code.

The shell stops at a barrier, a socket from the executor. That opens once the journal holds the keeper's identity. If
the executor dies sooner, the shell reads the end of the socket and leaves.

Forking a keeper costs as much as a short job, so one may serve again, but only if nothing of its last try is left. It
says so on the socket, and awaits a byte before it starts the next shell. Otherwise it ends, with the try's exit code.
"""

import fcntl
import os
import resource
import signal
from contextlib import suppress
from typing import NamedTuple

from nightrun_executor import linux
from nightrun_executor.shim import pipes as named_pipes
from nightrun_executor.shim.drain import Drain
from nightrun_executor.shim.limits import Limits
from nightrun_executor.shim.pipes import Owner, Pipes

_ENDED = os.WEXITED | os.WNOHANG | os.WNOWAIT


class KeeperSpec(NamedTuple):
    """The keeper that the executor asks the shim to fork."""

    name: str
    tag: int
    command: tuple[str, ...]
    variables: tuple[str, ...]
    owner: Owner | None
    open_files: int


class Ends(NamedTuple):
    """The descriptors that a shell is given, but for its pipes."""

    barrier: int
    script: int
    record: int
    asking: int


def exit_code(ended: os.waitid_result) -> int:
    return ended.si_status if ended.si_code == os.CLD_EXITED else 128 + ended.si_status


def open_record(spool: str, name: str) -> int:
    return os.open(f"{spool}/unassigned/{name}.record", os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)


def wake_on_children() -> int:
    """A descriptor that can be read whenever a child has ended or stopped."""
    woken, waking = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
    signal.set_wakeup_fd(waking, warn_on_full_buffer=False)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    return woken


def _set_soft_limit(limit: int, value: int) -> None:
    with suppress(ValueError, OSError):
        resource.setrlimit(limit, (value, resource.getrlimit(limit)[1]))


class Keeper:
    def __init__(self, spec: KeeperSpec, pipes: Pipes, ends: Ends, questions: int, limits: Limits) -> None:
        self._spec, self._pipes, self._ends, self._questions, self._limits = spec, pipes, ends, questions, limits
        self._untagged = resource.getrlimit(linux.RLIMIT_LOCKS)[0]
        self._woken = wake_on_children()
        # Above the numbers that the shell has them under, so that no copy overwrites another's source.
        self._writers = [fcntl.fcntl(ends.record, fcntl.F_DUPFD_CLOEXEC, 10) for _ in pipes.readers]
        copies = [(ends.barrier, 0), (ends.record, 1), (ends.record, 2), (ends.script, 3), (ends.asking, 8)]
        self._spawner = linux.Spawner(spec.command, spec.variables, [*copies, *zip(self._writers, (5, 6), strict=True)])
        self._state_of_pipes = self._look_at_pipes()
        linux.adopt_orphans()
        _set_soft_limit(linux.RLIMIT_LOCKS, spec.tag)
        _set_soft_limit(resource.RLIMIT_NOFILE, spec.open_files)

    def serve(self) -> int:
        """Returns the exit code of the last try."""
        while True:
            drain = Drain(self._pipes, self._questions, self._spec.owner, self._limits, is_new=True)
            code = self._keep(drain)
            if drain.open:
                self._leave_to_another(drain)
                return code
            if not self._await_next_try():
                named_pipes.remove(self._pipes.spool, self._pipes.name)
                return code

    def _keep(self, drain: Drain) -> int:
        try:
            shell = self._spawn()
        except OSError as error:
            self._note(f"{self._spec.command[0]}: {error.strerror}")
            drain.open.clear()
            return 126
        drain.watch(self._woken)
        is_stopped = False
        while not (drain.work() and (ended := self._reap_all_but(shell))):
            if drain.has_overgrown_file() and not is_stopped:
                is_stopped = True
                with suppress(OSError):
                    os.killpg(shell, signal.SIGTERM)  # The shell has not been reaped, so the group is still the try's.
        drain.unwatch(self._woken)
        drain.leave_direct_files()
        drain.catch_up()
        drain.work(0)
        if not drain.open:
            drain.close()
        # Were this process killed before it had written the code, the shim would still find the shell to reap.
        self._note(f"\0exit {exit_code(ended)}\0")
        os.waitpid(shell, 0)
        return exit_code(ended)

    def _spawn(self) -> int:
        try:
            for stream, number in enumerate(self._writers):
                # A job that is a reader of its own pipe gets no SIGPIPE, even if all of our processes are killed.
                _move(os.open(self._pipes.path(stream), os.O_RDWR), number)
            return self._spawner.spawn()
        finally:
            for number in self._writers:
                os.dup2(self._woken, number, inheritable=False)

    def _reap_all_but(self, shell: int) -> os.waitid_result | None:
        os.read(self._woken, 4096)
        while (ended := os.waitid(os.P_ALL, 0, _ENDED)) and ended.si_pid != shell:
            os.waitpid(ended.si_pid, 0)
        return ended

    def _note(self, text: str) -> None:
        with suppress(OSError):
            os.write(self._ends.record, os.fsencode(text))

    def _await_next_try(self) -> bool:
        if _has_descendants() or self._look_at_pipes() != self._state_of_pipes:
            return False
        try:
            _move(open_record(self._pipes.spool, self._pipes.name), self._ends.record)
            os.write(self._ends.barrier, b"\n")
            return bool(os.read(self._ends.barrier, 1))
        except OSError:
            return False

    def _look_at_pipes(self) -> list[object]:
        """All that a job could leave there for the next."""
        looks: list[object] = [named_pipes.unread(socket) for socket in (self._ends.asking, self._questions)]
        for pipe in self._pipes.readers:
            found = os.fstat(pipe)
            looks += found.st_mode, found.st_uid, found.st_gid, fcntl.fcntl(pipe, fcntl.F_GETPIPE_SZ)
        return looks

    def _leave_to_another(self, drain: Drain) -> None:
        """What the try has left in the background may go on writing. This process ends, as that tells of the end."""
        _set_soft_limit(linux.RLIMIT_LOCKS, self._untagged)
        for descriptor in self._ends:
            os.close(descriptor)
        if os.fork() == 0:
            os.setsid()
            drain.see_out()
            named_pipes.remove(self._pipes.spool, self._pipes.name)


def _has_descendants() -> bool:
    try:
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    except ChildProcessError:
        return False
    return True


def _move(descriptor: int, number: int) -> None:
    os.dup2(descriptor, number, inheritable=False)
    os.close(descriptor)
