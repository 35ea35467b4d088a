"""Teams that are less apart than they look."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations

from nightrun.model.estate import Definitions, Origin, Problem
from nightrun.model.patterns import matching
from nightrun.model.teams import Team


def check_teams(definitions: Definitions, origins: Mapping[str, Mapping[str, Origin]]) -> Iterator[Problem]:
    loaded = origins.get("teams", {})
    warned = set()
    for (one, first), (other, second) in combinations(definitions.teams.items() if loaded else (), 2):
        name = other if other in loaded else one
        if name in loaded and name not in warned and (agent := _shared_agent(first, second)):
            warned.add(name)
            message = (
                f"teams {one} and {other} can run jobs under one account on {agent}, where each could read the "
                "other's files and tokens: give each team its own owners, or its own agents"
            )
            at = loaded[name]
            yield Problem(file=at.file, line=at.line, severity="warning", code="shared-account", message=message)


def _shared_agent(first: Team, second: Team) -> str | None:
    if first.owners and second.owners and not _overlap(first.owners, second.owners):
        return None
    return _overlap([name.casefold() for name in first.agents], [name.casefold() for name in second.agents])


def _overlap(some: Sequence[str], others: Sequence[str]) -> str | None:
    both = (
        name
        for names, patterns in ((some, others), (others, some))
        for each in patterns
        for name in matching(each, names)
    )
    return next(both, None)
