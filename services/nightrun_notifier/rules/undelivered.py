"""An alert that a channel gives up on may have been the only word of a failure, so that is an alarm too."""

from pydantic import AwareDatetime

from nightrun.messages.base import Message
from nightrun.messages.events import Notification, NotificationType
from nightrun_notifier.rules.notifications import own_error
from nightrun_notifier.rules.rows import TRIAL
from nightrun_notifier.rules.state import Notifier

REASON = "undelivered"


class GivenUp(Message):
    """It lacks the channel's error, which may hold what a notification's readers must not see."""

    time: AwareDatetime
    channel: str
    lost: Notification


def tell(state: Notifier, given_up: GivenUp) -> None:
    """The loss of such an alarm raises no other, or a broken channel would never run out of them."""
    lost = given_up.lost
    if lost.reason in (REASON, TRIAL) or lost.type is NotificationType.SUCCESS:
        return
    what = " ".join(filter(None, [lost.type.value, str(lost.id or ""), lost.job and f"of {lost.job}"]))
    message = f"The channel {given_up.channel} gave up on {what} (see `nightrun channels`): {lost.message}"
    own_error(state, given_up.time, REASON, message)
