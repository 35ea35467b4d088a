"""Waits that end."""

import time
from collections.abc import Callable


def wait_until(holds: Callable[[], object], what: str, *, every: float = 0.1, patience: float = 300) -> None:
    deadline = time.monotonic() + patience
    while not holds():
        if time.monotonic() > deadline:
            raise TimeoutError(f"Waited {patience:.0f} s for {what}")
        time.sleep(every)
