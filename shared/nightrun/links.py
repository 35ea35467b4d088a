"""Numbered, acknowledged delivery between two peers, over a transport that may lose or repeat anything.

`Links` is the bookkeeping alone. Its owner stores what `queue` and `receive` return, in the same transaction as the
changes that go with it, and only then publishes what `envelopes` returns.
"""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from heapq import heappop, heappush
from itertools import islice
from typing import Annotated, NamedTuple, Self

from pydantic import Field

from nightrun.messages.base import Message
from nightrun.model.values import Frozen

LINGER = 0.1
"""Seconds that a message that is not urgent may wait for company."""
ACKNOWLEDGE_AFTER = 0.5
RESEND_AFTER = 2.0
MAX_RESEND_AFTER = 8.0
ENVELOPE_BYTES = 256 * 1024
_BEYOND_ANY = 2**61

Number = Annotated[int, Field(ge=0, lt=2**62)]


class Position(NamedTuple):
    """How far one direction of a link has got. A sender that loses its past begins a later generation."""

    generation: Number
    number: Number


class Header(Frozen):
    sender: str
    generation: Number
    first: Number
    """The number of the first message in this envelope."""
    oldest: Number
    """The lowest number that the sender still keeps."""
    newest: Number
    received: Position | None = None
    """Acknowledges the opposite direction."""
    resend: bool = False
    seat: str | None = Field(default=None, max_length=64)
    """Which executor of an agent this is from or for."""
    refused: str | None = None
    """The seat of an executor that asked for a name in use."""


class Envelope(NamedTuple):
    header: Header
    lines: list[str]

    def encode(self) -> bytes:
        return "\n".join([self.header.model_dump_json(exclude_none=True), *self.lines]).encode()

    @classmethod
    def decode(cls, record: bytes) -> Self:
        """Raises ValueError for what is not an envelope."""
        header, *lines = record.decode().split("\n")
        return cls(Header.model_validate_json(header), lines)


@dataclass(slots=True)
class Link:
    """Both directions between this peer and one other."""

    sent: int = 0
    kept: deque[str] = field(default_factory=deque)
    """The unacknowledged messages, of which the last has the number `sent`."""
    received: Position | None = None
    seat: str | None = None
    published: int = 0
    announced: int = 0
    """The highest number that the other side is known to have sent."""
    ask_resend: bool = True
    publish_at: float | None = 0.0
    resend_at: float | None = None
    resend_after: float = RESEND_AFTER
    refused: str | None = None

    @property
    def acknowledged(self) -> int:
        return self.sent - len(self.kept)

    @property
    def deadline(self) -> float | None:
        if self.publish_at is None or self.resend_at is None:
            return self.resend_at if self.publish_at is None else self.publish_at
        return min(self.publish_at, self.resend_at)

    def publish_by(self, moment: float) -> None:
        self.publish_at = moment if self.publish_at is None else min(self.publish_at, moment)

    def begin_again(self, now: float) -> None:
        """Supposes that all that was on its way, in either direction, is lost."""
        self.published, self.ask_resend = 0, True
        self.publish_by(now)


class Links:
    """Times are seconds on a monotonic clock. No method looks at a link that was not used, or is not due."""

    def __init__(self, name: str, generation: int, peers: Iterable[str] = (), seat: str | None = None) -> None:
        self.name, self.generation, self.seat = name, generation, seat
        self.by_peer = {peer: Link() for peer in peers}
        """To be read. A link is changed only through `link`."""
        self._used = dict(self.by_peer)
        self._unscheduled = dict(self.by_peer)
        self._scheduled: dict[str, float] = {}
        self._deadlines: list[tuple[float, str]] = []
        """A heap, in which only the entries that agree with `_scheduled` count."""

    def restore(
        self, peer: str, sent: int, kept: Iterable[str], received: Position | None, seat: str | None = None
    ) -> None:
        self.by_peer[peer] = Link(sent, deque(kept), received, seat)
        self.link(peer)

    def link(self, peer: str) -> Link:
        """To be changed at once, and not kept: this call is how its new deadline and position come to be noticed."""
        if (link := self.by_peer.get(peer)) is None:
            link = self.by_peer[peer] = Link()
        self._used[peer] = self._unscheduled[peer] = link
        return link

    def take_used(self) -> dict[str, Link]:
        """The links that may have changed since the last call."""
        used, self._used = self._used, {}
        return used

    def queue(self, peer: str, message: Message, now: float) -> tuple[int, str]:
        """Numbers a message, and returns its number and line."""
        link, line = self.link(peer), message.encode()
        link.sent += 1
        link.kept.append(line)
        link.publish_by(now if message.urgent else now + LINGER)
        return link.sent, line

    def receive(self, envelope: Envelope, now: float) -> list[str]:
        """The lines that are next in order; repeats and anything past a gap are dropped."""
        header, lines = envelope
        link = self.link(header.sender)
        self._take_acknowledgement(link, header, now)
        if link.received is not None and header.generation < link.received.generation:
            return []
        if link.received is None or header.generation > link.received.generation:
            link.received, link.announced = Position(header.generation, 0), 0
        # What the sender no longer keeps was acknowledged by an earlier life of this receiver.
        have = max(link.received.number, header.oldest - 1)
        link.announced = max(link.announced, header.newest)
        if header.first > have + 1:
            fresh, link.ask_resend = [], True
        else:
            fresh = lines[have + 1 - header.first :]
        link.received = Position(header.generation, have + len(fresh))
        if link.ask_resend:
            link.publish_by(now + LINGER)
        elif header.oldest <= link.received.number:
            link.publish_by(now + ACKNOWLEDGE_AFTER)
        return fresh

    def _take_acknowledgement(self, link: Link, header: Header, now: float) -> None:
        if header.received is not None and header.received.generation == self.generation:
            newly = min(header.received.number, link.sent) - link.acknowledged
            for _ in range(newly):
                link.kept.popleft()
            if newly > 0:
                link.resend_after = RESEND_AFTER
                link.resend_at = now + RESEND_AFTER if link.kept else None
        if header.resend and link.kept:
            link.published = 0
            link.publish_by(now)

    def is_caught_up(self, peer: str) -> bool:
        """Whether all that the peer is known to have sent has arrived."""
        link = self.link(peer)
        return link.received is not None and link.received.number >= link.announced

    def question(self, peer: str) -> Envelope:
        """It shows a gap that nothing fills, so the peer answers with a header, and takes nothing."""
        return self._envelope(self.link(peer), _BEYOND_ANY, [])

    def is_behind(self, header: Header) -> bool:
        """Whether the sender has had a message, or an acknowledgement, that this end does not remember giving."""
        link = self.link(header.sender)
        if header.received and header.received.generation == self.generation and header.received.number > link.sent:
            return True
        return header.oldest > 1 and Position(header.generation, header.oldest - 1) > (link.received or (0, 0))

    def heartbeat(self, peer: str, now: float) -> None:
        self.link(peer).publish_by(now)

    def next_deadline(self) -> float | None:
        scheduled, deadlines = self._scheduled, self._deadlines
        for peer, link in self._unscheduled.items():
            if (deadline := link.deadline) is None:
                scheduled.pop(peer, None)
            elif deadline != scheduled.get(peer):
                scheduled[peer] = deadline
                heappush(deadlines, (deadline, peer))
        self._unscheduled.clear()
        while deadlines and scheduled.get(deadlines[0][1]) != deadlines[0][0]:
            heappop(deadlines)
        return deadlines[0][0] if deadlines else None

    def envelopes(self, now: float) -> Iterator[tuple[str, Envelope]]:
        """What is to be published now, and to whom."""
        while (deadline := self.next_deadline()) is not None and deadline <= now:
            peer = heappop(self._deadlines)[1]
            del self._scheduled[peer]
            link = self._unscheduled[peer] = self.by_peer[peer]
            if link.resend_at is not None and link.resend_at <= now:
                link.resend_after = min(link.resend_after * 2, MAX_RESEND_AFTER)
                link.resend_at = now + link.resend_after
                if link.publish_at is None or link.publish_at > now:
                    # An empty envelope shows a live peer its gap, and costs a dead one nothing.
                    yield peer, self._envelope(link, link.published + 1, [])
                    continue
            if link.publish_at is not None and link.publish_at <= now:
                yield from ((peer, envelope) for envelope in self._flush(link, now))

    def _flush(self, link: Link, now: float) -> Iterator[Envelope]:
        first = max(link.published, link.acknowledged) + 1
        unpublished = list(islice(reversed(link.kept), link.sent - first + 1))[::-1]
        link.published, link.publish_at = link.sent, None
        if link.kept and link.resend_at is None:
            link.resend_at = now + link.resend_after
        lines: list[str] = []
        size = 0
        for line in unpublished:
            if lines and size + len(line) > ENVELOPE_BYTES:
                yield self._envelope(link, first, lines)
                first, lines, size = first + len(lines), [], 0
            lines.append(line)
            size += len(line)
        yield self._envelope(link, first, lines)

    def _envelope(self, link: Link, first: int, lines: list[str]) -> Envelope:
        header = Header(
            sender=self.name,
            generation=self.generation,
            first=first,
            oldest=link.acknowledged + 1,
            newest=link.sent,
            received=link.received,
            resend=link.ask_resend,
            seat=self.seat or link.seat,
            refused=link.refused,
        )
        link.ask_resend, link.refused = False, None
        return Envelope(header, lines)
