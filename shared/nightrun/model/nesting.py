"""What is inside a box, found without a pass over the estate for each."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

Members = dict[str, dict[str, None]]
"""By box, in the order of the jobs."""


def members_by_box(jobs: Iterable[tuple[str, str | None]]) -> Members:
    """From each job's name and box."""
    members: Members = defaultdict(dict)
    for name, box in jobs:
        if box:
            members[box][name] = None
    return members


def with_contents(members: Mapping[str, Iterable[str]], jobs: Iterable[str]) -> set[str]:
    """The jobs, and their members at every depth."""
    found, pending = set[str](), list(jobs)
    while pending:
        if (name := pending.pop()) not in found:
            found.add(name)
            pending += members.get(name, ())
    return found
