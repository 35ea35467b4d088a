"""The people whom the sign-on provider has vouched for, and the rights that their groups give them."""

import re
from collections.abc import Iterable
from hashlib import sha256
from typing import Self
from urllib.parse import quote

from nightrun.messages.base import Message
from nightrun.model.group_roles import rights_of_groups
from nightrun.model.rights import Rights
from nightrun.model.values import Frozen
from nightrun_gateway.rules import access
from nightrun_gateway.rules.access import PERSON
from nightrun_gateway.rules.state import Gateway, PassKind, Person

_LONGEST_NAME = 100


class Identity(Frozen):
    issuer: str
    subject: str
    """The provider's own id for the person. Unlike the name, they cannot choose it."""
    name: str
    groups: tuple[str, ...]
    """Only those that have a role."""

    @classmethod
    def of(cls, issuer: str, subject: str, name: str, groups: Iterable[str]) -> Self:
        """No token's name has a colon, and a job acts under a name with a space."""
        plain = re.sub(r"[^\w.@+'-]", lambda found: quote(found[0], safe="", errors="replace"), name[:_LONGEST_NAME])
        subject = quote(subject, safe="|:@", errors="replace")
        return cls(issuer=issuer, subject=subject, name=PERSON + plain, groups=tuple(sorted(groups)))


class SignOn(Message):
    """The provider has just said who this is. With no rights they get no pass, and lose those that they have."""

    who: Identity
    rights: Rights
    digest: str
    issued: PassKind


class Regroup(Message):
    """From the gateway that begins to decide: its settings, which may have changed since people signed in."""

    issuer: str | None
    roles: dict[str, Rights]


def sign_on(state: Gateway, message: SignOn) -> None:
    who = message.who
    # One who has changed their name has a row for each, as commands may be deferred under the old one.
    for person in [each for each in state.people.values() if _is(each, who)]:
        _entitle(state, person, who.groups, message.rights)
    if not message.rights.somewhere("viewer"):
        return
    name = who.name
    if any(each.name.casefold() == name.casefold() and not _is(each, who) for each in state.people.values()):
        name += f"#{sha256(who.subject.encode()).hexdigest()[:12]}"
    if name not in state.people:
        state.people.put(Person(name, who.issuer, who.subject, who.groups, message.rights, state.now))
    access.issue(state, message.digest, message.issued, name)


def regroup(state: Gateway, message: Regroup) -> None:
    for person in list(state.people.values()):
        if person.issuer == message.issuer:
            _entitle(state, person, person.groups, rights_of_groups(person.groups, message.roles))
        else:
            access.forget(state, person.name)


def _is(person: Person, who: Identity) -> bool:
    return (person.issuer, person.subject) == (who.issuer, who.subject)


def _entitle(state: Gateway, person: Person, groups: tuple[str, ...], rights: Rights) -> None:
    if (person.groups, person.rights) != (groups, rights):
        person.groups, person.rights = groups, rights
        state.people.put(person)
        if not rights.somewhere("viewer"):
            access.end_passes(state, person.name)
