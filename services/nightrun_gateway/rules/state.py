"""What the gateway knows: the definitions in force, and the commands that await an answer."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal, Self

from nightrun import topics
from nightrun.changes.rollbacks import Move
from nightrun.core import State
from nightrun.messages.replies import Changed, FullReply, Reply
from nightrun.model.estate import KINDS, Definitions, Origin, Problem, Revision
from nightrun.model.rights import Rights
from nightrun.model.roles import Role
from nightrun.tables import Replaced, Table

Origins = dict[str, dict[str, Origin]]
PassKind = Literal["link", "session", "approval", "login"]
"""A link becomes a browser's session, and an approval becomes a terminal's login."""


@dataclass(slots=True)
class Audited:
    position: int
    id: str
    at: datetime
    actor: str
    command: dict[str, Any]
    revision: int | None = None
    reply: FullReply | None = None


@dataclass(slots=True)
class Published:
    position: int
    time: datetime
    reply: Reply


@dataclass(slots=True)
class Junk:
    position: int
    time: datetime
    topic: str
    error: str
    value: str
    service: str
    letter: str | None


@dataclass(slots=True)
class Proposal:
    number: int
    at: datetime
    content: Revision
    timed_part: Revision
    origins: Origins
    changes: list[Changed]
    problems: list[Problem]
    remark: str = ""
    accepted: bool | None = None
    moves: list[Move] = field(default_factory=list)


@dataclass(slots=True)
class Defined:
    kind: str
    name: str
    body: dict[str, Any]
    origin: Origin


@dataclass(slots=True)
class Listing:
    """The files of a chain's source, as dependencies was last told."""

    chain: str
    source: str
    files: dict[str, str]


@dataclass(slots=True)
class Acknowledged:
    notification: int
    command: str
    at: datetime
    actor: str
    comment: str | None


@dataclass(slots=True)
class Subscription:
    name: str
    created: datetime
    after: int
    queue: bool
    selector: str


@dataclass(slots=True)
class Token:
    name: str
    digest: str
    role: Role
    created: datetime
    by: str
    comment: str | None
    teams: tuple[str, ...] = ()
    """With none, the role is over the whole installation."""
    expires: datetime | None = None


@dataclass(slots=True)
class Person:
    """As of their latest sign-in through the provider."""

    name: str
    issuer: str
    subject: str
    groups: tuple[str, ...]
    rights: Rights
    created: datetime


@dataclass(slots=True)
class Pass:
    """What stands for a token or a person for a while."""

    digest: str
    kind: PassKind
    token: str
    """The token's digest, and not its name, so that a pass outlives no change of the token. Or a person's name."""
    expires: datetime


class _OriginsOf(Mapping[tuple[str, str], Origin]):
    def __init__(self, rows: dict[tuple[str, str], Defined]) -> None:
        self._rows = rows

    def __getitem__(self, key: tuple[str, str]) -> Origin:
        return self._rows[key].origin

    def __iter__(self) -> Iterator[tuple[str, str]]:
        return iter(self._rows)

    def __len__(self) -> int:
        return len(self._rows)


class Gateway(State):
    service = topics.GATEWAY

    def __init__(self, zone: str, generation: int) -> None:
        super().__init__(zone, generation)
        self.commands: Table[str, Audited] = Table("commands", Audited, "id", loaded="reply IS NULL")
        self.replies: Table[int, Published] = Table("replies", Published, "position", loaded="false")
        self.junk: Table[int, Junk] = Table("junk", Junk, "position", loaded="false")
        self.revisions: Table[int, Proposal] = Table("revisions", Proposal, "number", loaded="accepted IS NULL")
        self.revisions.closing = ("accepted",)
        self.definitions: Table[tuple[str, str], Defined] = Table("definitions", Defined, "kind", "name")
        self.listings: Table[tuple[str, str], Listing] = Table("listings", Listing, "chain", "source")
        self.acknowledgements: Table[tuple[int, str], Acknowledged] = Table(
            "acknowledgements", Acknowledged, "notification", "command", loaded="false"
        )
        self.subscriptions: Table[str, Subscription] = Table("subscriptions", Subscription, "name")
        self.tokens: Table[str, Token] = Table("tokens", Token, "name")
        self.people: Table[str, Person] = Table("people", Person, "name")
        self.passes: Table[str, Pass] = Table("passes", Pass, "digest")
        self.estate = Definitions()
        self.coming_bodies: defaultdict[tuple[int, str], dict[str, dict[str, Any]]] = defaultdict(dict)
        """By revision, kind and name: those of an undecided revision that have been worked out already."""

    def origins(self) -> dict[tuple[str, str], Origin]:
        return {key: row.origin for key, row in self.definitions.rows.items()}

    def live_origins(self) -> Mapping[tuple[str, str], Origin]:
        """No copy, so it costs nothing, and changes with the state."""
        return _OriginsOf(self.definitions.rows)

    def build_indexes(self) -> None:
        super().build_indexes()
        self.estate = _parsed(self.definitions.values())

    def build_indexes_from(self, old: Self, replaced: Replaced) -> None:
        super().build_indexes()
        self.estate, keys = old.estate, replaced.get("definitions", {})
        for kind, name in keys.keys() - self.definitions.rows.keys():
            self.estate.of_kind(kind).pop(name, None)
        for kind, definitions in _parsed(filter(None, map(self.definitions.get, keys))):
            self.estate.of_kind(kind).update(definitions)


def _parsed(rows: Iterable[Defined]) -> Definitions:
    bodies: dict[str, dict[str, Any]] = {kind: {} for kind in KINDS}
    for row in rows:
        bodies[row.kind][row.name] = row.body
    return Definitions.model_validate(bodies)
