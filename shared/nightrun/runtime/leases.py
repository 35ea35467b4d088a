"""Lets one executor at a time answer to an agent's name. Two would both read its inbox, and both start each try."""

from dataclasses import dataclass

from nightrun.links import Header, Links

VACANT_AFTER = 10.0
"""Seconds for which a newcomer must be heard, and the holder not, before the name passes to it."""
_STILL_ASKING = 5.0


@dataclass(slots=True)
class _Newcomer:
    seat: str
    first_heard: float
    last_heard: float


class Leases:
    """Silence counts only while a newcomer is heard, so that an outage of Kafka or of this service unseats nobody."""

    def __init__(self) -> None:
        self._newcomers: dict[str, _Newcomer] = {}
        """By peer. Others wait behind the first."""

    def admit(self, links: Links, header: Header, now: float) -> bool:
        if header.seat is None:
            return True
        link, newcomer = links.link(header.sender), self._newcomers.pop(header.sender, None)
        if link.seat not in (None, header.seat):
            if newcomer is None or now - newcomer.last_heard > _STILL_ASKING:
                newcomer = _Newcomer(header.seat, now, now)
            if newcomer.seat == header.seat:
                newcomer.last_heard = now
            if newcomer.seat != header.seat or now - newcomer.first_heard < VACANT_AFTER:
                self._newcomers[header.sender] = newcomer
                return False
        elif newcomer:
            link.refused = newcomer.seat
            link.publish_by(now)
        if link.seat != header.seat:
            link.seat = header.seat
            link.begin_again(now)
        return True
