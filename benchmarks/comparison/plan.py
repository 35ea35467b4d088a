"""Which system runs which row, how large, and in what order. One system is up at a time, and does one thing."""

from collections.abc import Callable, Collection, Generator
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

from comparison import own_workloads, scale, workloads
from comparison.workloads import Figures
from harness.installation import SLOTS
from systems import airflow, dbos, floor, nightrun, skeleton
from systems.base import Service, Shape, System, Work

ROWS = ("chain", "throughput", "wide", "lock", "due", "estate", "scale", "crowd", "idle", "start")
Measured = Generator[tuple[str, Figures], None, None]
_Running = Callable[[int], AbstractContextManager[System]]
"""Starts a system that has so many slots."""


@dataclass(frozen=True)
class Sizes:
    rounds: int = 3
    chain: int = 200
    throughput: int = 2000
    wide: int = 128
    """Slots, in the second round of independent jobs."""
    lock: int = 200
    due: int = 100
    estate: int = 100_000
    crowd: int = 1000
    idle_seconds: int = 30
    """Airflow parses its DAGs this often."""

    def work(self, shape: Shape) -> Work:
        return Work(shape, getattr(self, shape))

    def for_airflow(self) -> Self:
        """It is slow, and no target names its lock."""
        return replace(self, rounds=1, throughput=min(self.throughput, 200), lock=min(self.lock, 50))


QUICK = Sizes(rounds=1, chain=20, throughput=40, lock=20, due=3, estate=1000, crowd=20, idle_seconds=3)
_SHAPES: tuple[Shape, ...] = ("chain", "lock", "throughput")


def _of_peer(running: _Running, rows: Collection[str], sizes: Sizes) -> Measured:
    if any(row in rows for row in _SHAPES):
        with running(SLOTS) as system:
            yield from _shapes(system, rows, sizes)


def _with_many_slots(running: _Running, rows: Collection[str], sizes: Sizes) -> Measured:
    if "wide" in rows:
        with running(sizes.wide) as system:
            yield "wide", workloads.measure(system, sizes.work("throughput"), sizes.rounds)


def _of_airflow(rows: Collection[str], sizes: Sizes) -> Measured:
    sizes = sizes.for_airflow()
    # Each DAG costs it a parse now and then, so it idles with one, and apart from the rest.
    if any(row in rows for row in ("idle", "start")):
        with airflow.running([workloads.small("throughput")]) as system:
            yield from _at_rest(system, rows, sizes)
    if shapes := [shape for shape in _SHAPES if shape in rows]:
        with airflow.running([*map(workloads.small, shapes), *map(sizes.work, shapes)]) as system:
            yield from _shapes(system, rows, sizes)


def _of_nightrun(rows: Collection[str], sizes: Sizes) -> Measured:
    if any(row in rows for row in (*_SHAPES, "idle", "start", "due")):
        with nightrun.running() as system:
            yield from _at_rest(system, rows, sizes)
            yield from _shapes(system, rows, sizes)
            if "due" in rows:
                yield "due", own_workloads.due(system, sizes.due)


def _of_crowd(rows: Collection[str], sizes: Sizes) -> Measured:
    if "crowd" in rows:
        with nightrun.running(slots=sizes.crowd) as system:
            yield "crowd", own_workloads.crowd(system, sizes.crowd)


def _of_estate(rows: Collection[str], sizes: Sizes) -> Measured:
    if "estate" in rows:
        with nightrun.running() as system:
            yield "estate", own_workloads.estate(system, sizes.work("chain"), sizes.rounds, sizes.estate)


def _of_scale(rows: Collection[str], sizes: Sizes) -> Measured:
    if "scale" in rows:
        figures: Figures = {}
        for operation, by_size in scale.measure((sizes.estate // 10, sizes.estate)).items():
            figures[f"{operation}: seconds"] = [figure.seconds for figure in by_size.values()]
            figures[f"{operation}: mib"] = [figure.mebibytes for figure in by_size.values()]
        yield "scale", figures


def _shapes(system: System, rows: Collection[str], sizes: Sizes) -> Measured:
    for shape in _SHAPES:
        if shape in rows:
            yield shape, workloads.measure(system, sizes.work(shape), sizes.rounds)


def _at_rest(system: Service, rows: Collection[str], sizes: Sizes) -> Measured:
    if "idle" in rows:
        yield "idle", workloads.idle(system, sizes.idle_seconds)
    if "start" in rows:
        yield "start", workloads.start(system, sizes.rounds)


PARTS: tuple[tuple[str, Callable[[Collection[str], Sizes], Measured]], ...] = (
    ("floor", partial(_of_peer, floor.running)),
    ("skeleton", partial(_of_peer, skeleton.running)),
    ("nightrun", _of_nightrun),
    ("dbos", partial(_of_peer, dbos.running)),
    ("floor", partial(_with_many_slots, floor.running)),
    ("skeleton", partial(_with_many_slots, skeleton.running)),
    ("nightrun", partial(_with_many_slots, nightrun.running)),
    ("dbos", partial(_with_many_slots, dbos.running)),
    ("airflow", _of_airflow),
    ("nightrun", _of_crowd),
    ("nightrun", _of_estate),
    ("nightrun", _of_scale),
)
"""A part that fails does not keep the next from running."""
