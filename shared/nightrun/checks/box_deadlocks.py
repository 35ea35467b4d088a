"""A box holds its locks while its members wait for theirs. That is the one way in which locks can deadlock."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from typing import NamedTuple

from nightrun.model.job import Job
from nightrun.model.nesting import boxes_around


class Wait(NamedTuple):
    box: str
    member: str
    lock: str
    holder: str


def deadlocked_boxes(jobs: Mapping[str, Job], boxes: Mapping[str, Job]) -> Iterator[list[Wait]]:
    """Rings of boxes that could be open at once, each with a member that needs a lock of the next."""
    waits = _waits(jobs, boxes)
    while True:
        try:
            TopologicalSorter(waits).prepare()
        except CycleError as error:
            ring = [waits[box][holder] for box, holder in pairwise(reversed(error.args[1]))]
        else:
            return
        if all(
            _can_be_open_together(jobs, one.box, other.box) for one in ring for other in ring if one.box < other.box
        ):
            yield ring
        del waits[ring[0].box][ring[0].holder]


def _waits(jobs: Mapping[str, Job], all_boxes: Mapping[str, Job]) -> dict[str, dict[str, Wait]]:
    holders: defaultdict[str, list[str]] = defaultdict(list)
    for name, job in all_boxes.items():
        for lock in _locks(job):
            holders[lock].append(name)
    wanted: defaultdict[str, dict[tuple[str, bool], str]] = defaultdict(dict)
    for name, job in jobs.items() if holders else ():
        for lock in (lock for lock in _locks(job) if lock in holders):
            for box in boxes_around(job, jobs.get):
                if _locks(jobs[box]):
                    wanted[box].setdefault((lock, lock in job.locks), name)
    # Boxes that are alike would make the graph quadratic, and one stands for them all.
    alike = {(jobs[box].box, jobs[box].locks, jobs[box].shared_locks, *wanted[box]): box for box in reversed(wanted)}
    waits: dict[str, dict[str, Wait]] = {box: {} for box in reversed(alike.values())}
    for lock, boxes in holders.items():
        holders[lock] = [box for box in boxes if box in waits]
    for box, found in waits.items():
        for (lock, exclusive), member in wanted[box].items():
            for holder in holders[lock]:
                if (exclusive or lock in jobs[holder].locks) and _can_be_open_together(jobs, box, holder):
                    found.setdefault(holder, Wait(box, member, lock, holder))
    return waits


def _can_be_open_together(jobs: Mapping[str, Job], one: str, other: str) -> bool:
    """False also for a box and one inside it, which have a check of their own."""
    first, second = ({box, *boxes_around(jobs[box], jobs.get)} for box in (one, other))
    if one in second or other in first:
        return False
    return not any(
        set(jobs[a].locks).intersection(_locks(jobs[b])) or set(jobs[b].locks).intersection(jobs[a].shared_locks)
        for a in first - second
        for b in second - first
    )


def _locks(job: Job) -> tuple[str, ...]:
    return job.locks + job.shared_locks
