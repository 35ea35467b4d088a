"""An event loop whose clock jumps to the next timer, and the product's clocks set by it."""

import asyncio
import selectors
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace
from unittest.mock import patch

MIDNIGHT = datetime(2028, 5, 8, tzinfo=UTC)
_READ_A_CLOCK = (
    "nightrun.runtime.",
    "nightrun_notifier.follower",
    "nightrun_gateway.intake.submissions",
    "nightrun_executor.storage.journal",
    "nightrun_executor.admission",
)


class _NeverWaits(selectors.SelectSelector):
    seconds = 0.0

    def select(self, timeout=None):
        assert timeout is not None, "every task waits for another"
        self.seconds += timeout
        return []


class VirtualLoop(asyncio.SelectorEventLoop):
    def __init__(self) -> None:
        self._clock = _NeverWaits()
        super().__init__(self._clock)

    def time(self) -> float:
        return self._clock.seconds


def instant(seconds: float) -> datetime:
    return MIDNIGHT + timedelta(seconds=seconds)


@contextmanager
def clocks_set_by(loop: asyncio.AbstractEventLoop) -> Iterator[None]:
    class Wall(datetime):
        @classmethod
        def now(cls, tz=None):
            return instant(loop.time())

    def epoch() -> float:
        return MIDNIGHT.timestamp() + loop.time()

    time = SimpleNamespace(monotonic=loop.time, perf_counter=loop.time, time=epoch, time_ns=lambda: int(epoch() * 1e9))
    with ExitStack() as patches:
        for module in [module for name, module in sys.modules.items() if name.startswith(_READ_A_CLOCK)]:
            for name, clock in (("time", time), ("datetime", Wall)):
                if hasattr(module, name):
                    patches.enter_context(patch.object(module, name, clock))
        yield
