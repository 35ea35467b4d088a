"""The shim: it forks keepers for the executor, and stands behind them.

It holds their pipes open, wakes one that is stopped, and relieves one that is killed with another that empties the
pipes. The shell of that one becomes the shim's child, so its exit code is not lost. No job is its child before that,
so none inherits from it what another has changed. It ends once the executor and all its keepers have.
"""

import fcntl
import gc
import marshal
import os
import select
import signal
import socket
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import NamedTuple

from nightrun_executor import linux
from nightrun_executor.shim import pipes as named_pipes
from nightrun_executor.shim.drain import Drain, note
from nightrun_executor.shim.keeper import Ends, Keeper, KeeperSpec, exit_code, open_record, wake_on_children
from nightrun_executor.shim.limits import Limits
from nightrun_executor.shim.pipes import Owner, Pipes

MAX_REQUEST_BYTES = 2**19
_FIRST_FREE = 10
"""A shell's descriptors are below it."""
_AFTER_A_FAULT = 1.0
_CHANGED = os.WEXITED | os.WSTOPPED | os.WNOHANG | os.WNOWAIT


class _Post(NamedTuple):
    """What one keeper after another works with."""

    pipes: Pipes
    questions: int
    owner: Owner | None

    def close(self) -> None:
        self.pipes.close()
        os.close(self.questions)


class Shim:
    def __init__(self, executor: socket.socket, spool: str, limits: Limits) -> None:
        self._executor, self._spool, self._limits = executor, spool, limits
        self._woken, self._poll = wake_on_children(), select.poll()
        self._posts: dict[int, _Post] = {}
        """By a pipe that ends when the post's keeper does."""
        self._relieved: dict[str, Pipes] = {}
        """Those whose shell may become a child of this process. They are kept open until it has been reaped."""
        self._unmanned: list[_Post] = []
        self._keepers: set[int] = set()
        for descriptor in (executor.fileno(), self._woken):
            self._poll.register(descriptor, select.POLLIN)

    def serve(self) -> None:
        while self._executor.fileno() >= 0 or self._posts or self._relieved or self._unmanned:
            for descriptor, _ in self._poll.poll(_AFTER_A_FAULT * 1000 if self._unmanned else None):
                if descriptor == self._woken:
                    os.read(self._woken, 4096)
                elif descriptor == self._executor.fileno():
                    self._answer()
            self._see_to_children()

    def _answer(self) -> None:
        try:
            request, descriptors, _, _ = socket.recv_fds(self._executor, MAX_REQUEST_BYTES, 2)
        except ConnectionError:
            request = b""
        if not request:
            self._poll.unregister(self._executor)
            self._executor.close()
            return
        answer: int | str
        try:
            asked = marshal.loads(request)
            answer = self._take_over(asked) if isinstance(asked, str) else self._start(KeeperSpec(*asked), *descriptors)
        except OSError as error:
            answer = str(error)
        for descriptor in descriptors:
            os.close(descriptor)
        with suppress(ConnectionError):
            self._executor.send(marshal.dumps(answer))

    def _start(self, spec: KeeperSpec, barrier: int, script: int) -> int:
        spec = spec._replace(owner=spec.owner and Owner(*spec.owner))
        with ExitStack() as passed_on, ExitStack() as undo:
            undo.callback(named_pipes.remove, self._spool, spec.name)
            named_pipes.create(self._spool, spec.name, spec.owner)
            post, asking = self._open_post(spec.name, spec.owner)
            undo.callback(post.close)
            passed_on.callback(os.close, asking)
            passed_on.callback(os.close, record := open_record(self._spool, spec.name))

            def keep(post: _Post, ends: list[int]) -> int:
                return Keeper(spec, post.pipes, Ends(*ends), post.questions, self._limits).serve()

            pid = self._fork(post, [barrier, script, record, asking], keep)
            undo.pop_all()
            return pid

    def _take_over(self, name: str) -> int:
        """The pipes of a keeper whose own shim is gone too."""
        post, asking = self._open_post(name, None)
        os.close(asking)
        self._unmanned.append(post)
        return 0

    def _open_post(self, name: str, owner: Owner | None) -> tuple[_Post, int]:
        questions, asking = socket.socketpair()
        with questions, asking:
            return _Post(named_pipes.open_pipes(self._spool, name), questions.detach(), owner), asking.detach()

    def _relieve(self, post: _Post, _: list[int]) -> int:
        drain = Drain(post.pipes, post.questions, post.owner, self._limits, is_new=False)
        drain.carry_on()
        drain.see_out()
        named_pipes.remove(self._spool, post.pipes.name)
        return 0

    def _fork(self, post: _Post, more: list[int], work: Callable[[_Post, list[int]], int]) -> int:
        with ExitStack() as passed_on, ExitStack() as undo:
            passed_on.callback(os.close, lock := post.pipes.lock())
            watched, held = os.pipe()
            passed_on.callback(os.close, held)
            undo.callback(os.close, watched)
            if (pid := os.fork()) == 0:
                _be_a_keeper(post, more, [lock, held], work)
            undo.pop_all()
        self._posts[watched] = post
        self._poll.register(watched, select.POLLIN)
        self._keepers.add(pid)
        return pid

    def _see_to_children(self) -> None:
        while True:
            try:
                changed = os.waitid(os.P_ALL, 0, _CHANGED)
            except ChildProcessError:
                changed = None
                self._forget_shells(list(self._relieved))
            # Only now: a shell becomes our child after its keeper's pipe has ended, so it is known by then.
            self._see_to_posts()
            if changed is None:
                return
            pid = changed.si_pid
            if changed.si_code == os.CLD_STOPPED:
                os.waitid(os.P_PID, pid, os.WSTOPPED | os.WNOHANG)
                if pid in self._keepers:
                    os.kill(pid, signal.SIGCONT)
                continue
            ended = [name for name, pipes in self._relieved.items() if _is_shell_of(pipes, pid)]
            for name in ended:
                note(self._relieved[name], f"exit {exit_code(changed)}")
            self._forget_shells(ended)
            self._keepers.discard(pid)
            os.waitpid(pid, 0)

    def _see_to_posts(self) -> None:
        for watched in [descriptor for descriptor, _ in self._poll.poll(0) if descriptor in self._posts]:
            self._poll.unregister(watched)
            os.close(watched)
            if (post := self._posts.pop(watched)).pipes.is_removed():
                post.close()
                continue
            self._unmanned.append(post)
            if post.pipes.name not in self._relieved:
                self._relieved[post.pipes.name] = post.pipes._replace(state=os.dup(post.pipes.state), readers=())
        unmanned, self._unmanned = self._unmanned, []
        for post in unmanned:
            try:
                self._fork(post, [], self._relieve)
            except FileNotFoundError:
                post.close()
            except OSError:
                self._unmanned.append(post)

    def _forget_shells(self, names: list[str]) -> None:
        for name in names:
            self._relieved.pop(name).close()


def _is_shell_of(pipes: Pipes, pid: int) -> bool:
    try:
        with open(pipes.try_stem() + ".record", "rb") as record:
            return b"\0shell %d\0" % pid in record.read(4096)
    except OSError:
        return False


def _be_a_keeper(post: _Post, more: list[int], held: list[int], work: Callable[[_Post, list[int]], int]) -> None:
    try:
        os.setsid()
        linux.set_name("nightrun-keeper")
        signal.set_wakeup_fd(-1)
        state, stdout, stderr, questions, *rest = _keep_only(
            [post.pipes.state, *post.pipes.readers, post.questions, *more, *held]
        )
        pipes = post.pipes._replace(state=state, readers=(stdout, stderr))
        os._exit(work(_Post(pipes, questions, post.owner), rest[: len(more)]))
    finally:
        # An exit status would pass for the job's. The pause keeps a lasting fault from making the shim spin.
        time.sleep(_AFTER_A_FAULT)
        os.kill(os.getpid(), signal.SIGKILL)


def _keep_only(descriptors: list[int]) -> list[int]:
    """Returns their new numbers, which are low enough for a job's limit on open files."""
    end = _FIRST_FREE + len(descriptors)
    aside = [fcntl.fcntl(descriptor, fcntl.F_DUPFD_CLOEXEC, end) for descriptor in descriptors]
    numbers = [os.dup2(descriptor, number, inheritable=False) for number, descriptor in enumerate(aside, _FIRST_FREE)]
    os.closerange(3, _FIRST_FREE)
    os.closerange(end, max(int(name) for name in os.listdir("/proc/self/fd")) + 1)
    return numbers


def main(spool: str, cap: str, reserve: str) -> None:
    """The executor's socket is the standard input."""
    signal.pthread_sigmask(signal.SIG_SETMASK, signal.valid_signals() - {signal.SIGCHLD})
    linux.set_name("nightrun-shim")
    linux.adopt_orphans()
    executor = socket.socket(fileno=os.dup(0))
    os.dup2(1, 0)
    linux.Spawner((), (), [(0, 0)])  # So that no keeper has to look up the C library's functions.
    gc.freeze()  # A collection in a keeper would copy every page that it shares with the shim.
    Shim(executor, spool, Limits(int(cap), int(reserve))).serve()
