"""Keeps Python's garbage collector from walking a large estate again and again.

A frozen object is still freed with its last reference, but a cycle that is frozen stays for good. The rules' states
have no cycles. The readers of files have, so the gateway, which reads them again and again, must not freeze.
"""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_OLDEST = 2
_MANY = 50_000


def freeze_long_lived() -> None:
    """From now on, no collection takes longer for what has been loaded: one over 100,000 jobs would take a second."""
    gc.callbacks.append(_after_collection)


def collect_seldom() -> None:
    """For a process that must not freeze. While an estate loads, full collections would come every 70,000 objects."""
    gc.set_threshold(700, 10, 100)


def _after_collection(phase: str, info: dict[str, int]) -> None:
    if phase == "stop" and info["generation"] == _OLDEST and len(gc.get_objects(_OLDEST)) > _MANY:
        gc.freeze()


@contextmanager
def collections_put_off() -> Iterator[None]:
    """For work that builds much, in a process that must not freeze. Of several at once, the first to begin ends it."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@contextmanager
def uncollected() -> Iterator[None]:
    """For a command that builds much, and keeps it to its end."""
    if not gc.isenabled():
        yield
        return
    gc.disable()
    try:
        yield
    finally:
        if gc.get_count()[0] > _MANY:
            gc.freeze()
        gc.enable()


def leave_unfreed(thing: object) -> None:
    """Within `uncollected`: a cycle holds it, so that a command does not free it bit by bit just before it exits."""
    cycle = [thing]
    cycle.append(cycle)
