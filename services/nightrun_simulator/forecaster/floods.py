"""Tells when jobs come and go so fast that plays would only take the processor from them."""

from math import inf

_FLOOD = 200
"""Events a second, of which a job has four."""
_SHORTEST_SPAN = 0.4
LONGEST_DELAY = 20.0


class Flood:
    """Times are seconds on a monotonic clock."""

    def __init__(self) -> None:
        self._events, self._counted_at = 0, -inf
        self._delays_until = -inf
        self.is_on = False

    def note(self, events: int, now: float) -> None:
        """Takes the number of the latest event."""
        if (span := now - self._counted_at) >= _SHORTEST_SPAN:
            was_on, self.is_on = self.is_on, events - self._events >= _FLOOD * span
            self._events, self._counted_at = events, now
            if self.is_on and not was_on:
                self.rest(now)

    def rest(self, now: float) -> None:
        """After a play. So plans are still renewed now and then in a flood that does not end."""
        self._delays_until = now + LONGEST_DELAY

    def delays(self, now: float) -> bool:
        return self.is_on and now < self._delays_until
