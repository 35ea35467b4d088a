"""Tells a service when an agent falls silent, and when it is heard again."""

from collections import OrderedDict
from collections.abc import Iterable, Iterator

from nightrun.messages.agent import SILENT_AFTER
from nightrun.messages.base import Heard, Message, Unheard


class Presence:
    def __init__(self, known: Iterable[str], now: float) -> None:
        self._heard: set[str] = set()
        # Silence counts from the start: while this service was down, it could hear nobody.
        self._silent_at = OrderedDict.fromkeys(known, now + SILENT_AFTER.total_seconds())
        """The earliest first."""

    def hear(self, agent: str, now: float) -> Iterator[Message]:
        self._silent_at[agent] = now + SILENT_AFTER.total_seconds()
        self._silent_at.move_to_end(agent)
        if agent not in self._heard:
            self._heard.add(agent)
            yield Heard(agent=agent)

    def silences(self, now: float) -> Iterator[Message]:
        while self._silent_at and next(iter(self._silent_at.values())) <= now:
            agent, _ = self._silent_at.popitem(last=False)
            self._heard.discard(agent)
            yield Unheard(agent=agent)
