"""Named tokens, and the sign-in links and sessions that stand for them. Only digests of secrets come this far."""

import re
from datetime import UTC, datetime, time, timedelta
from typing import Annotated, Literal
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, Field, TypeAdapter

from nightrun.errors import NotFound, Refused, did_you_mean
from nightrun.messages.base import Message
from nightrun.messages.commands import Verb
from nightrun.model.roles import Role
from nightrun.model.submission import BusinessDate
from nightrun.model.teams import TeamName
from nightrun.model.values import Label, parse_duration
from nightrun_gateway.rules.state import Gateway, Pass, PassKind, Token

MAX_TOKENS = 10_000
MAX_PASSES = 100
"""Of each kind, for each token."""
LIFE: dict[PassKind, timedelta] = {
    "link": timedelta(minutes=10),
    "session": timedelta(hours=16),
    "approval": timedelta(minutes=10),
    "login": timedelta(hours=8),
}
PERSON = "user:"
"""What the name of everyone from the sign-on provider begins with."""
PREFIX = "nr_"
BUILT_IN_ACTORS = ("admin", "kafka", "nightrun")


def _plain(name: str) -> str:
    """Jobs and folders act under names with a space or a colon, and ASCII has no look-alike letters."""
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.@-]{0,63}", name):
        raise ValueError("must be 1 to 64 letters, digits and _ . @ -, and begin with a letter or digit")
    if name.startswith(PREFIX):
        raise ValueError(f"must not begin with {PREFIX}, as a token itself does")
    return name


def _token_or_person(name: str) -> str:
    return name if name.startswith(PERSON) and name.isprintable() and len(name) < 2000 else _plain(name)


TokenName = Annotated[str, AfterValidator(_plain)]
Revocable = Annotated[str, AfterValidator(_token_or_person)]


class _OnToken(Verb):
    needs_role = "admin"
    does = "create and revoke tokens"


class CreateToken(_OnToken):
    command: Literal["create-token"] = "create-token"
    name: TokenName
    role: Role
    teams: Annotated[tuple[TeamName, ...], Field(max_length=1000)] = ()
    """The role is only over what these teams have. With none, it is over the whole installation."""
    expires: Label | None = None
    """A time such as `2030-12-31 14:30`, or a duration such as `90d`. A date alone is the end of that day."""


class RevokeToken(_OnToken):
    command: Literal["revoke-token"] = "revoke-token"
    name: Revocable


OnTokens = CreateToken | RevokeToken


class IssuePass(Message):
    digest: str
    issued: PassKind
    token: str


class RedeemLink(Message):
    link: str
    session: str


class RedeemApproval(Message):
    approval: str
    login: str


class EndPass(Message):
    digest: str


def create(state: Gateway, command: CreateToken, digest: str, by: str) -> str:
    name = command.name
    if name.lower() in BUILT_IN_ACTORS or name in state.estate.jobs:
        raise Refused(f"{name} would be taken for {'a job' if name in state.estate.jobs else 'a built-in actor'}")
    if taken := next((other for other in state.tokens if other.lower() == name.lower()), None):
        raise Refused(f"there is a token {taken} already: revoke it first, or choose another name")
    if len(state.tokens) >= MAX_TOKENS:
        raise Refused(f"there are at most {MAX_TOKENS:,} tokens: revoke one")
    teams = tuple(dict.fromkeys(command.teams))
    if teams and command.role == "admin":
        raise Refused("an admin rules the whole installation, and has no team: give a team's token the role editor")
    if unknown := next((team for team in teams if team not in state.estate.teams), None):
        hint = did_you_mean(unknown, state.estate.teams) or ": define it under `teams` in a YAML file, and apply that"
        raise NotFound(f"there is no team {unknown}{hint}")
    expires = _expiry(state, command.expires) if command.expires else None
    state.tokens.put(Token(name, digest, command.role, state.now, by, command.comment, teams, expires))
    within = f" in team{'s' * (len(teams) > 1)} {', '.join(teams)}" if teams else ""
    until = f", until {expires.astimezone(ZoneInfo(state.zone)):%Y-%m-%d %H:%M:%S %Z}" if expires else ""
    return f"created the token {name}, with the role {command.role}{within}{until}"


def _expiry(state: Gateway, given: str) -> datetime:
    text = given.strip()
    try:
        if re.fullmatch(r"[0-9. ]+[a-zA-Z][0-9a-zA-Z. ]*", text):
            moment = state.now + parse_duration(text)
        elif ":" in text:
            moment = datetime.fromisoformat(text.replace("/", "-"))
        else:
            moment = datetime.combine(TypeAdapter(BusinessDate).validate_python(text) + timedelta(days=1), time())
        moment = (moment if moment.tzinfo else moment.replace(tzinfo=ZoneInfo(state.zone))).astimezone(UTC)
    except (ValueError, OverflowError):
        raise Refused(f"{given!r} is not a time: write 2030-12-31, 2030-12-31 14:30, or a duration as in 90d") from None
    if moment <= state.now:
        raise Refused(f"{text} has passed, so the token would never work")
    return moment


def revoke(state: Gateway, name: str) -> str:
    if name == "admin":
        raise Refused("admin is the installation's own token: it is a setting of the gateway, and cannot be revoked")
    if person := state.people.get(name):
        for each in [each for each in state.people.values() if each.subject == person.subject]:
            forget(state, each.name)
        return f"ended the sessions, logins and deferred commands of {name}; only the provider can bar a new sign-in"
    if name not in state.tokens:
        raise Refused(f"there is no token {name}{did_you_mean(name, [*state.tokens, *state.people])}")
    end_passes(state, state.tokens[name].digest)
    state.tokens.delete(name)
    return f"revoked the token {name}"


def forget(state: Gateway, person: str) -> None:
    end_passes(state, person)
    state.people.delete(person)


def issue(state: Gateway, digest: str, kind: PassKind, token: str) -> None:
    same = sorted((held for held in _passes_of(state, token) if held.kind == kind), key=lambda held: held.expires)
    for oldest in same[: 1 - MAX_PASSES]:
        end(state, oldest.digest)
    issued = state.passes.put(Pass(digest, kind, token, state.now + LIFE[kind]))
    state.set_timer(f"pass:{digest}", issued.expires, EndPass(digest=digest))


def redeem(state: Gateway, digest: str, kind: PassKind, new: str) -> None:
    held = state.passes.get(digest)
    if held and held.kind == kind and held.expires > state.now:
        end(state, digest)
        issue(state, new, "session" if kind == "link" else "login", held.token)


def end(state: Gateway, digest: str) -> None:
    state.passes.delete(digest)
    state.timers.delete(f"pass:{digest}")


def end_passes(state: Gateway, token: str) -> None:
    for held in _passes_of(state, token):
        end(state, held.digest)


def _passes_of(state: Gateway, token: str) -> list[Pass]:
    return [held for held in state.passes.values() if held.token == token]
