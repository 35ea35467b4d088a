"""The workloads that several systems run. Times of starts are those that the jobs wrote themselves."""

import math
import statistics
import time
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from harness.installation import SLOTS
from harness.usage import cpu_percent, family, pss_mebibytes
from harness.waiting import wait_until
from systems.base import Service, Shape, System, Work

Figures = dict[str, list[float]]
"""For each quantity, its value in each round."""

_STAMP_BYTES = len("1234567890.123456789\n")
_WARM_UP_SECONDS = 2
_PAUSE = 0.5


class Round(NamedTuple):
    stamps: list[float]
    seconds: float
    """From the release until every result was stored."""


def percentile(values: Sequence[float], rank: int) -> float:
    return sorted(values)[math.ceil(len(values) * rank / 100) - 1]


def count_stamps(file: Path) -> int:
    return file.stat().st_size // _STAMP_BYTES if file.exists() else 0


def read_stamps(file: Path, expected: int) -> list[float]:
    stamps = sorted(map(float, file.read_text().split()))
    if len(stamps) != expected:
        raise RuntimeError(f"{len(stamps)} jobs ran, not {expected}")
    return stamps


def small(shape: Shape) -> Work:
    return Work(shape, SLOTS)


def play(system: System, work: Work) -> Round:
    system.stamps.unlink(missing_ok=True)
    began = time.monotonic()
    system.release(work)
    # A look at the file's size costs the system nothing. Its database is asked only once the last job has run.
    every = 0.02 if work.shape == "throughput" else 0.1
    while (seen := count_stamps(system.stamps)) < work.jobs:
        wait_until(
            lambda: count_stamps(system.stamps) > seen, f"job {seen + 1} of {work.name}", every=every, patience=90
        )
    wait_until(lambda: system.has_stored(work), f"the results of {work.name}", every=0.02)
    seconds = time.monotonic() - began
    return Round(read_stamps(system.stamps, work.jobs), seconds)


def warm_up(system: System, shape: Shape) -> None:
    system.define(small(shape))
    until = time.monotonic() + _WARM_UP_SECONDS
    while time.monotonic() < until:
        play(system, small(shape))


def measure(system: System, work: Work, rounds: int) -> Figures:
    warm_up(system, work.shape)
    system.define(work)
    played = []
    for _ in range(rounds):
        time.sleep(_PAUSE)
        played.append(play(system, work))
    if work.shape == "throughput":
        return {"jobs_per_second": [work.jobs / each.seconds for each in played]}
    gaps = [[(later - earlier) * 1000 for earlier, later in pairwise(each.stamps)] for each in played]
    return {
        "gap_ms": [statistics.median(each) for each in gaps],
        "gap_p95_ms": [percentile(each, 95) for each in gaps],
    }


def idle(system: Service, seconds: float) -> Figures:
    """After a few jobs, so that whatever starts with the first one is there."""
    warm_up(system, "throughput")
    time.sleep(seconds / 6)
    cpu = cpu_percent(system.processes(), seconds)
    return {"cpu_percent": [cpu], "pss_mib": [pss_mebibytes(family(system.processes()))]}


def start(system: Service, rounds: int) -> Figures:
    seconds = []
    for _ in range(rounds):
        with system.stopped():
            began = time.monotonic()
        seconds.append(time.monotonic() - began)
    # It said that jobs can run.
    system.define(small("throughput"))
    play(system, small("throughput"))
    return {"seconds": seconds}
