import time
from collections.abc import Callable
from typing import TypeVar

PATIENCE = 60.0
"""Seconds after which a wait is taken to be a hang."""

T = TypeVar("T")


def until(look: Callable[[], T], holds: Callable[[T], object] = bool, patience: float = PATIENCE) -> T:
    """Looks again and again, and returns the first sight of which `holds` is true."""
    deadline, pause = time.monotonic() + patience, 0.005
    while not holds(seen := look()):
        assert time.monotonic() < deadline, f"gave up waiting; last saw {seen!r}"
        time.sleep(pause := min(pause * 1.5, 0.2))
    return seen
