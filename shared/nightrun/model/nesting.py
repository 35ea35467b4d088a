"""What is inside a box, and which boxes are around a job."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from typing import Protocol, TypeVar

from nightrun.model.estate import MAX_BOX_DEPTH
from nightrun.model.job import Job

Members = dict[str, dict[str, None]]
"""By box, in the order of the jobs."""


def members_by_box(jobs: Mapping[str, Job]) -> Members:
    members: Members = defaultdict(dict)
    for name, job in jobs.items():
        if job.box:
            members[job.box][name] = None
    return members


def with_contents(members: Members, box: str) -> set[str]:
    """The box, and its members at every depth."""
    found, pending = set[str](), [box]
    while pending:
        if (name := pending.pop()) not in found:
            found.add(name)
            pending += members.get(name, ())
    return found


class Nested(Protocol):
    """A job, or what a service keeps of one."""

    @property
    def box(self) -> str | None: ...


class Zoned(Nested, Protocol):
    @property
    def zone(self) -> str | None: ...


_Box = TypeVar("_Box", bound=Nested)


def boxes_around(job: Nested, find: Callable[[str], _Box | None]) -> dict[str, _Box]:
    """By name, innermost first. An estate under check may be faulty, with a box that is missing or inside itself."""
    boxes: dict[str, _Box] = {}
    while (name := job.box) and name not in boxes and len(boxes) < MAX_BOX_DEPTH and (box := find(name)):
        job = boxes[name] = box
    return boxes


def zone_of(job: Zoned, find: Callable[[str], Zoned | None]) -> str | None:
    """Its own, or else that of the nearest box around it that has one."""
    return job.zone or next((box.zone for box in boxes_around(job, find).values() if box.zone), None)
