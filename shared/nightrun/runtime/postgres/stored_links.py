"""A service's links, as rows that commit together with its decisions."""

from collections import defaultdict, deque
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

from nightrun.links import Links, Position
from nightrun.messages.base import Message
from nightrun.runtime.postgres.database import Connection
from nightrun.runtime.postgres.store import load_tables
from nightrun.tables import Table


@dataclass(slots=True)
class LinkRow:
    peer: str
    sent: int
    received: Position | None
    seat: str | None = None


@dataclass(slots=True)
class OutboxRow:
    """One batch's messages to one peer."""

    peer: str
    last: int
    lines: str


class StoredLinks:
    def __init__(self, links: Links) -> None:
        self.links = links
        self._positions: Table[str, LinkRow] = Table("links", LinkRow, "peer")
        self._outbox: Table[tuple[str, int], OutboxRow] = Table("outbox", OutboxRow, "peer", "last")
        self._batches: defaultdict[str, deque[int]] = defaultdict(deque)

    @classmethod
    async def load(cls, connection: Connection, links: Links) -> Self:
        stored = cls(links)
        await load_tables(connection, links.name, stored.tables())
        stored._restore()
        return stored

    def tables(self) -> list[Table[Any, Any]]:
        return [self._positions, self._outbox]

    def _restore(self) -> None:
        for row in self._outbox.values():
            self._batches[row.peer].append(row.last)
        for peer, stored in self._positions.items():
            kept = [line for last in self._batches[peer] for line in self._outbox[peer, last].lines.split("\n")]
            self.links.restore(peer, stored.sent, kept, stored.received, stored.seat)

    def record(self, outgoing: Iterable[tuple[str, Message]], now: float) -> None:
        """Numbers a batch's messages, and brings the rows up to date."""
        lines: defaultdict[str, list[str]] = defaultdict(list)
        for peer, message in outgoing:
            lines[peer].append(self.links.queue(peer, message, now)[1])
        for peer, link in self.links.take_used().items():
            row, batches = LinkRow(peer, link.sent, link.received, link.seat), self._batches[peer]
            if row == self._positions.get(peer):
                continue  # An acknowledgement alone is not worth a commit: it goes with the link's next change.
            self._positions.put(row)
            while batches and batches[0] <= link.acknowledged:
                self._outbox.delete((peer, batches.popleft()))
            if peer in lines:
                batches.append(self._outbox.put(OutboxRow(peer, link.sent, "\n".join(lines[peer]))).last)
