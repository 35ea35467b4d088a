"""The roles that an identity provider's groups give to their members."""

from collections.abc import Iterable, Mapping

from pydantic import TypeAdapter, ValidationError

from nightrun.errors import did_you_mean
from nightrun.model.rights import Rights
from nightrun.model.roles import ROLES, Role
from nightrun.model.teams import TeamName


def group_name(text: str) -> str:
    """Keycloak gives either a group's name or its path, and a top-level group's differ only by the slash."""
    return text.strip().removeprefix("/")


def parse_group_roles(text: str) -> dict[str, Rights]:
    """`GROUP=ROLE` or `GROUP=ROLE:TEAM,TEAM`, with semicolons or line ends between them."""
    found: dict[str, Rights] = {}
    for rule in filter(None, map(str.strip, text.replace("\n", ";").split(";"))):
        # A directory's name for a group has = in it.
        group, _, given = rule.rpartition("=")
        if not (group := group_name(group)):
            raise ValueError(f"{rule!r} is not GROUP=ROLE or GROUP=ROLE:TEAM")
        found[group] = united([found.get(group, Rights()), _rights(rule, given)])
    return found


def _rights(rule: str, given: str) -> Rights:
    word, colon, named = given.partition(":")
    if (role := next((role for role in ROLES if role == word.strip().lower()), None)) is None:
        hint = did_you_mean(word, ROLES) or f": the roles are {', '.join(ROLES)}"
        raise ValueError(f"in {rule!r}, {word.strip()!r} is not a role{hint}")
    if colon and role == "admin":
        raise ValueError(f"in {rule!r}, an admin has no team: give a team's group the role editor")
    teams = [team.strip() for team in named.split(",")] if colon else []
    try:
        return Rights.of(role, TypeAdapter(list[TeamName]).validate_python(teams))
    except ValidationError:
        raise ValueError(f"in {rule!r}, {named.strip()!r} is not the name of a team, or of several") from None


def rights_of_groups(groups: Iterable[str], roles: Mapping[str, Rights]) -> Rights:
    return united([roles[group] for group in groups if group in roles])


def united(several: list[Rights]) -> Rights:
    """Each role stays with the team that it was given for."""
    teams = sorted({team for each in several for team in each.teams})
    best = {team: _highest(each.teams.get(team) for each in several) for team in teams}
    return Rights(role=_highest(each.role for each in several), teams={t: role for t, role in best.items() if role})


def in_common(one: Rights, other: Rights) -> Rights:
    teams = sorted({*one.teams, *other.teams})
    both = {team: _lowest(_highest([each.role, each.teams.get(team)]) for each in (one, other)) for team in teams}
    return Rights(role=_lowest([one.role, other.role]), teams={team: role for team, role in both.items() if role})


def _rank(role: Role | None) -> int:
    return ROLES.index(role) if role else -1


def _highest(roles: Iterable[Role | None]) -> Role | None:
    return max(roles, key=_rank, default=None)


def _lowest(roles: Iterable[Role | None]) -> Role | None:
    return min(roles, key=_rank)
