"""The memory and processor time of a system's processes."""

import time
from collections.abc import Iterable
from contextlib import suppress

import psutil


def family(roots: Iterable[int]) -> list[psutil.Process]:
    parents = [psutil.Process(pid) for pid in roots]
    return parents + [child for parent in parents for child in parent.children(recursive=True)]


def pss_mebibytes(processes: Iterable[psutil.Process]) -> float:
    total = 0
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            total += process.memory_full_info().pss
    return total / 2**20


def cpu_percent(roots: list[int], seconds: float) -> float:
    """Of one core, over the coming seconds."""
    began, before = time.monotonic(), _cpu_seconds(roots)
    time.sleep(seconds)
    return 100 * (_cpu_seconds(roots) - before) / (time.monotonic() - began)


def _cpu_seconds(roots: list[int]) -> float:
    total = 0.0
    for process in family(roots):
        with suppress(psutil.NoSuchProcess):
            # What a process that has ended used is found with its parent.
            times = process.cpu_times()
            total += times.user + times.system + times.children_user + times.children_system
    return total
