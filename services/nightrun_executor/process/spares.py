"""Keepers that wait for a try, as starting one takes longer than all else that a start needs."""

from collections import deque
from time import monotonic, sleep
from typing import NamedTuple

from nightrun_executor.accounts import Account
from nightrun_executor.process import processes
from nightrun_executor.process.handles import KeeperHandle

_MOST = 256
_MOST_AT_REST = 24
_AT_REST_AFTER = 10.0
_READY_AFTER = 0.02
"""Seconds in which a keeper will have started its next shell."""
_LEAVING_SECONDS = 1.0

Kind = tuple[Account, str]
"""An account and a shell."""


class _Spare(NamedTuple):
    keeper: KeeperHandle
    since: float


class Spares:
    def __init__(self) -> None:
        self._oldest_first: deque[_Spare] = deque()

    def has(self, kind: Kind) -> bool:
        return any(spare.keeper.kind == kind for spare in self._oldest_first)

    def add(self, keeper: KeeperHandle) -> None:
        self._oldest_first.append(_Spare(keeper, monotonic()))
        if len(self._oldest_first) > _MOST:
            self._oldest_first.popleft().keeper.let_go()

    def take(self, kind: Kind) -> KeeperHandle | None:
        while spare := self._best(kind):
            self._oldest_first.remove(spare)
            if spare.keeper.is_waiting():
                return spare.keeper
            spare.keeper.let_go()
        return None

    def thin_out(self) -> None:
        """After a flood of short jobs."""
        spares = self._oldest_first
        while len(spares) > _MOST_AT_REST and monotonic() - spares[0].since > _AT_REST_AFTER:
            spares.popleft().keeper.let_go()

    def close(self) -> None:
        """They get a moment to leave, as whoever stops the executor may remove the spool next."""
        for keeper, _ in self._oldest_first:
            keeper.let_go()
        deadline = monotonic() + _LEAVING_SECONDS
        for keeper, _ in self._oldest_first:
            while (found := processes.look_up(keeper.identity.pid)) and found.is_alive and monotonic() < deadline:
                sleep(0.002)

    def _best(self, kind: Kind) -> _Spare | None:
        """The newest that is ready, so that few are in use, and stay in the processor's caches. Or else the oldest."""
        best, ready = None, monotonic() - _READY_AFTER
        for spare in reversed(self._oldest_first):
            if spare.keeper.kind == kind and (best := spare).since <= ready:
                break
        return best
