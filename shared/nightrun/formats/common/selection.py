"""Which definitions an export holds, and in what order."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from nightrun.model.estate import KINDS, Definitions
from nightrun.model.job import Job
from nightrun.model.patterns import matching


def selected(estate: Definitions, pattern: str | None, kinds: Collection[str] = KINDS) -> Definitions:
    """Those whose names match. A box brings its members."""
    found: dict[str, Any] = {}
    for kind in kinds:
        named = estate.of_kind(kind)
        if not pattern or pattern == "*":
            found[kind] = dict(named)
            continue
        names = set(matching(pattern, named))
        if kind == "jobs":
            for name, _ in nested(named):
                if named[name].box in names:
                    names.add(name)
        found[kind] = {name: definition for name, definition in named.items() if name in names}
    return Definitions.model_construct(**found)


def nested(jobs: Mapping[str, Job]) -> Iterator[tuple[str, int]]:
    """Each job with its depth, and each box just before its members."""
    members: defaultdict[str | None, list[str]] = defaultdict(list)
    for name, job in jobs.items():
        members[job.box if job.box in jobs else None].append(name)
    pending = [(name, 0) for name in reversed(members[None])]
    while pending:
        name, depth = pending.pop()
        yield name, depth
        pending += [(member, depth + 1) for member in reversed(members.get(name, ()))]
