"""What somebody may do: a role over the whole installation, and a role in each of some teams."""

from collections.abc import Iterable
from typing import Self

from pydantic import Field

from nightrun.model.roles import ROLES, Role, includes
from nightrun.model.values import Frozen


class Rights(Frozen):
    role: Role | None = None
    """Over the whole installation."""
    teams: dict[str, Role] = Field(default_factory=dict)

    @classmethod
    def of(cls, role: Role, teams: Iterable[str] = ()) -> Self:
        """A role in these teams or, with none, over everything."""
        within = dict.fromkeys(sorted(teams), role)
        return cls(teams=within) if within else cls(role=role)

    @property
    def highest(self) -> Role:
        return max(filter(None, ("viewer", self.role, *self.teams.values())), key=ROLES.index)

    def everywhere(self, role: Role) -> bool:
        return includes(self.role, role)

    def somewhere(self, role: Role) -> bool:
        return self.everywhere(role) or bool(self.teams_with(role))

    def teams_with(self, role: Role) -> frozenset[str]:
        return frozenset(team for team, held in self.teams.items() if includes(held, role))
