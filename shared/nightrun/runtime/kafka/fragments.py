"""Cuts a record that is too large for a broker into fragments, and joins them again."""

import re
import uuid
from collections.abc import Iterator
from dataclasses import dataclass, field

from nightrun import topics
from nightrun.runtime.kafka.clients import MAX_RECORD_BYTES, SAFE_RECORD_BYTES

_LABEL = re.compile(rb"fragment (\S{1,256}) ([0-9a-f]{32}) ([0-9]{1,9})/([0-9]{1,9})\n")


def split(sender: str, record: bytes, size: int = SAFE_RECORD_BYTES) -> Iterator[bytes]:
    if len(record) <= size:
        yield record
        return
    whole, starts = uuid.uuid4().hex, range(0, len(record), size)
    for number, start in enumerate(starts, 1):
        yield f"fragment {sender} {whole} {number}/{len(starts)}\n".encode() + record[start : start + size]


@dataclass(slots=True)
class _Unfinished:
    whole: bytes
    count: int = 0
    data: bytearray = field(default_factory=bytearray)


class Joiner:
    """Holds one unfinished record for each sender. With a fragment its record is lost, and is sent again."""

    def __init__(self) -> None:
        self._by_sender: dict[str, _Unfinished] = {}

    def take(self, topic: str, record: bytes) -> bytes | None:
        """The whole record, once it is there. Raises ValueError for a fragment that its sender may not send."""
        if (label := _LABEL.match(record)) is None:
            return record
        sender, whole, number, count = label[1].decode(), label[2], int(label[3]), int(label[4])
        topics.check_sender(sender, topic)
        begun = self._by_sender.pop(sender, None)
        if number == 1:
            begun = _Unfinished(whole)
        if begun is None or (begun.whole, begun.count + 1) != (whole, number):
            return None
        begun.count = number
        begun.data += record[label.end() :]
        # No report of an agent comes near this, and an agent must not be able to fill a service's memory.
        if topics.agent_of(sender) and len(begun.data) > MAX_RECORD_BYTES:
            raise ValueError(f"{sender} sent more than {MAX_RECORD_BYTES:,} bytes at once")
        if number == count:
            return bytes(begun.data)
        self._by_sender[sender] = begun
        return None
