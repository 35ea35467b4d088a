"""Runs, viewers and teams have command ids of their own, so they neither read another's reply nor use up its id."""

import re
from hashlib import sha256

from nightrun.model.rights import Rights
from nightrun.model.roles import ROLES

_PREFIX = re.compile(r"\A~(run[0-9]+|viewer|team[0-9a-f]+|deferred)~")
_DEFERRED = "~deferred~"


def stored_id(given: str, run: int | None, rights: Rights) -> str:
    if rights.teams and not run:
        return f"~team{sha256(rights.model_dump_json().encode()).hexdigest()[:16]}~{given}"
    if rights.role == "viewer":
        return f"~viewer~{given}"
    return f"~run{run or 0}~{given}" if run or _PREFIX.match(given) else given


def prefixes_within(rights: Rights) -> tuple[str, ...]:
    """Of the stored ids of those who have these rights, or any one role in one or all of these teams."""
    groups = [*([team] for team in rights.teams), list(rights.teams)]
    others = (Rights.of(role, teams) for role in ROLES for teams in groups)
    return tuple(stored_id("", None, each) for each in (rights, *others))


def given_id(stored: str) -> str:
    return _PREFIX.sub("", stored)


def deferred_id(generation: int, number: int) -> str:
    return f"{_DEFERRED}deferred-{generation}-{number}"


def is_deferred(stored: str) -> bool:
    return stored.startswith(_DEFERRED)
