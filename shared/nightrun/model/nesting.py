"""What is inside a box, found without a pass over the estate for each."""

from collections import defaultdict
from collections.abc import Mapping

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
