"""How fast a service lets one URL or key send."""

from collections.abc import Sequence

_GAPS = {"slack": 1.0, "teams": 0.25, "pagerduty": 0.5}
_CARDS, _CARDS_WITHIN = 25, 300.0
"""What a workflow of Teams may post. It takes more than that with a 202, and then fails to post them."""
REMEMBERED = _CARDS


def seconds_between_messages(kind: str) -> float:
    return _GAPS.get(kind, 0)


def next_turn(kind: str, now: float, delivered: Sequence[float]) -> float:
    """After a try. `delivered` has the times of the channel's latest deliveries, oldest first."""
    is_full = kind == "teams" and len(delivered) >= _CARDS
    return max(now + seconds_between_messages(kind), delivered[-_CARDS] + _CARDS_WITHIN if is_full else now)
