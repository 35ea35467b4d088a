"""Which teams each thing belongs to."""

import fnmatch
import posixpath
import re
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from typing import Protocol

from nightrun.model.chain import chain_and_id
from nightrun.model.nesting import boxes_around
from nightrun.model.patterns import is_pattern
from nightrun.model.rights import Rights
from nightrun.model.roles import Role
from nightrun.model.teams import Team

NO_TEAM = "(none)"
"""No team can have this name."""
_READ_UNLESS_CLAIMED = ("calendars", "schedules", "windows", "globals", "secrets")
"""Kinds of which every team may read what belongs to no team."""
_ALSO = {"queues": "agents"}
"""JIL's machine is an agent or a queue."""


class Placed(Protocol):
    """A job, or what an outline keeps of one."""

    @property
    def box(self) -> str | None: ...
    @property
    def application(self) -> str | None: ...
    @property
    def group(self) -> str | None: ...


class Ownership:
    def __init__(self, teams: Mapping[str, Team], jobs: Mapping[str, Placed]) -> None:
        self.teams, self.jobs = teams, jobs
        self._tests: dict[str, dict[str, Callable[[str], bool]]] = {}

    def teams_of(self, kind: str, name: str) -> frozenset[str]:
        """`kind` is a kind of definition, or a key of a team. A kind that no team can list belongs to none."""
        if kind == "jobs":
            return self._of_job(name)
        if kind == "orders":
            kind, name = "chains", chain_and_id(name)[0]
        found = self._listing(kind, name)
        if kind == "owners" and "@" in name:  # AutoSys's user@host.
            found |= self._listing(kind, name.partition("@")[0])
        return found | self._listing(_ALSO[kind], name) if kind in _ALSO else found

    def _of_job(self, name: str) -> frozenset[str]:
        """One that no team chooses goes with the nearest box around it that one does."""
        job = self.jobs.get(name)
        if (found := self._choosing(name, job)) or job is None:
            return found
        boxes = (self._choosing(*box) for box in boxes_around(job, self.jobs.get).items())
        return next(filter(None, boxes), found)

    def _choosing(self, name: str, job: Placed | None) -> frozenset[str]:
        found = self._listing("jobs", name)
        for key, label in (("application", job.application), ("group", job.group)) if job else ():
            found |= self._listing(key, label) if label else set()
        return found

    def _listing(self, key: str, name: str) -> frozenset[str]:
        if key not in self._tests:
            lists = {team: getattr(each, key, ()) for team, each in self.teams.items()}
            self._tests[key] = {team: _test(key, listed) for team, listed in lists.items() if listed}
        return frozenset([team for team, holds in self._tests[key].items() if holds(name)])


def _test(key: str, listed: tuple[str, ...]) -> Callable[[str], bool]:
    if key == "folders":
        return lambda path: any((posixpath.normpath(path) + "/").startswith(each.rstrip("/") + "/") for each in listed)
    fold = str.casefold if key == "agents" else str
    names = set(map(fold, listed))
    globs = re.compile("|".join(fnmatch.translate(each) for each in names if is_pattern(each)) or "(?!)")
    return lambda name: fold(name) in names or globs.match(fold(name)) is not None


class Scope:
    """What some teams have between them. With None for the teams, it is everything."""

    def __init__(self, ownership: Ownership, teams: frozenset[str] | None) -> None:
        self.ownership, self.teams = ownership, teams

    @classmethod
    def of(cls, rights: Rights, role: Role, ownership: Ownership) -> "Scope":
        """Where the rights have at least this role."""
        return cls(ownership, None if rights.everywhere(role) else rights.teams_with(role))

    @property
    def is_everything(self) -> bool:
        return self.teams is None

    def has(self, kind: str, name: str) -> bool:
        """Alone, or shared with others. That is enough to use it and to act on it."""
        return self.teams is None or not self.teams.isdisjoint(self.ownership.teams_of(kind, name))

    def has_alone(self, kind: str, name: str) -> bool:
        """No other team shares it. That is needed to change it."""
        return self.teams is None or frozenset() < self.ownership.teams_of(kind, name) <= self.teams

    def may_read(self, kind: str, name: str) -> bool:
        return self.has(kind, name) or (kind in _READ_UNLESS_CLAIMED and not self.ownership.teams_of(kind, name))

    def hears_of(self, job: str, chain: str | None, agent: str | None) -> bool:
        """Whether a notification with these properties is its concern."""
        about = (("jobs", job), ("chains", chain), ("agents", None if job else agent))
        return self.teams is None or any(self.has(kind, name) for kind, name in about if name)

    @cached_property
    def jobs(self) -> frozenset[str]:
        return frozenset(name for name in self.ownership.jobs if self.has("jobs", name))

    def lacks(self, kind: str, name: str) -> str:
        """Says why it is out of reach."""
        ours, theirs = self.teams or frozenset(), self.ownership.teams_of(kind, name)
        thing = f"{kind.removesuffix('s')} {name}"
        if ours & theirs:
            return f"{thing} is shared with {_teams(theirs - ours)}, so {_teams(ours & theirs)} cannot change it alone"
        if theirs:
            return f"{thing} belongs to {_teams(theirs)}, and not to {_teams(ours)}"
        return f"{thing} does not belong to {_teams(ours)}{''.join(self._listed(kind))}"

    def _listed(self, kind: str) -> Iterator[str]:
        teams = [self.ownership.teams[team] for team in sorted(self.teams or ()) if team in self.ownership.teams]
        keys = {"jobs": ("jobs", "application", "group"), "orders": ("chains",)}.get(kind, (kind,))
        lists = {key: [each for team in teams for each in getattr(team, key, ())] for key in keys}
        if shown := [f"{key}: {', '.join(some[:5])}{', ...' * (len(some) > 5)}" for key, some in lists.items() if some]:
            yield f" ({'; '.join(shown)})"
        elif not teams and self.teams:
            yield ", which is no longer defined"
        elif keys[0] in Team.model_fields:
            yield f": an admin can list it under the team's {keys[0]}"


def _teams(names: frozenset[str]) -> str:
    return f"team{'s' * (len(names) > 1)} {', '.join(sorted(names))}" if names else "a team of this token's"


def rights_of_job(ownership: Ownership, job: str) -> Rights:
    """The most that its token can have. A job that was deleted while it ran must not thereby leave its teams."""
    if ownership.teams and job not in ownership.jobs:
        return Rights(teams={NO_TEAM: "operator"})
    return Rights.of("operator", ownership.teams_of("jobs", job))
