"""What one try at a delivery means for the message and for its channel."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from nightrun.model.values import format_duration
from nightrun_notifier.rules.rows import Delivery, Health

_LONGEST_PAUSE = 60
_LONGEST_PAUSE_ASIDE = 900
"""Each message that is put aside has tries of its own, and a server may ban whoever it refuses too often."""
_LONGEST_ASKED_FOR = 3600


@dataclass
class Failure(Exception):
    error: str
    for_good: bool = False
    remaining: tuple[str, ...] = ()
    """The recipients to try again, if the others have had it."""
    is_partly_final: bool = False
    """Beside those that remain, some recipients are refused for good."""
    aside: bool = False
    """The channel works, and may take later messages while this one waits."""
    retry_after: float = 0
    """The seconds that the receiver asks to be left alone for."""
    may_have_arrived: bool = False
    """No answer came."""


def settle(delivery: Delivery, health: Health, failure: Failure | None, now: datetime, give_up: timedelta) -> None:
    delivery.tries += 1
    if failure is None:
        delivery.outcome, health.last_success = "delivered", now
        health.delivered += 1
        return
    is_too_old = not failure.for_good and now - delivery.time >= give_up
    error = f"given up after {format_duration(give_up)}: {failure.error}" if is_too_old else failure.error
    delivery.error, health.last_error, health.last_error_at = error, error, now
    delivery.recipients = failure.remaining or delivery.recipients
    if failure.for_good or is_too_old:
        delivery.outcome = "rejected"
        health.rejected += 1


def seconds_to_next_try(delivery: Delivery, failure: Failure) -> float:
    own = min(2.0 ** min(delivery.tries - 1, 10), _LONGEST_PAUSE_ASIDE if failure.aside else _LONGEST_PAUSE)
    return max(own, min(failure.retry_after, _LONGEST_ASKED_FOR))
