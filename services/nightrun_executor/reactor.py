"""Turns timers, ending processes and slow reads into calls that one task makes in turn.

The event loop only logs what its own callbacks raise. Made from that task, a call that fails ends the executor.
"""

import asyncio
import os
from collections import deque
from collections.abc import Callable
from functools import partial

from nightrun_executor.process import processes
from nightrun_executor.tries import Identity

Call = Callable[[], None]


class Reactor:
    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._due: deque[Call] = deque()
        self._woken = asyncio.Event()
        self._pidfds: set[int] = set()

    def wake(self) -> None:
        self._woken.set()

    def soon(self, call: Call) -> None:
        self._due.append(call)
        self.wake()

    def later(self, seconds: float, call: Call) -> asyncio.TimerHandle:
        return self._loop.call_later(max(seconds, 0), self.soon, call)

    def when_gone(self, identity: Identity, call: Callable[[int | None], None]) -> bool:
        """The call gets the wait status, if that is known. False, and no call, if the process has gone already."""
        pidfd = processes.open_pidfd(identity)
        if pidfd is None:
            return False
        self._pidfds.add(pidfd)
        self.when_readable(pidfd, partial(self._collect, pidfd, identity, call))
        return True

    def when_readable(self, descriptor: int, call: Call) -> None:
        self._loop.add_reader(descriptor, self._readable, descriptor, call)

    async def work(self, timeout: float) -> None:
        """Waits until there is something to do, and does all of it."""
        if self._woken.is_set():
            await asyncio.sleep(0)
        else:
            # The loop's timers count whole milliseconds, and may round down.
            timer = self._loop.call_later(max(timeout, 0) + 0.001, self.wake)
            await self._woken.wait()
            timer.cancel()
        while self._due:
            self._due.popleft()()
        self._woken.clear()

    def close(self) -> None:
        while self._pidfds:
            self._loop.remove_reader(pidfd := self._pidfds.pop())
            os.close(pidfd)

    def _readable(self, descriptor: int, call: Call) -> None:
        self._loop.remove_reader(descriptor)
        self.soon(call)

    def _collect(self, pidfd: int, identity: Identity, call: Callable[[int | None], None]) -> None:
        status = processes.collect(identity, pidfd)
        self._pidfds.remove(pidfd)
        os.close(pidfd)
        call(status)
