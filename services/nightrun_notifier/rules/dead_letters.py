"""A message that a service has set aside may have been a job's start or its result, so somebody is told."""

from pydantic import AwareDatetime

from nightrun.core import Counter
from nightrun.messages.base import Message
from nightrun_notifier.rules.notifications import own_error
from nightrun_notifier.rules.state import Notifier

LAST_LETTER = "letter"
"""A counter: the position of the latest letter that has been told of."""


class SetAside(Message):
    """It lacks the letter's text, which may hold what a notification's readers must not see."""

    position: int
    time: AwareDatetime
    service: str
    letter: str


def tell(state: Notifier, aside: SetAside) -> None:
    pass_over(state, aside)
    message = (
        f"The service {aside.service} could not handle a message, so a start or a result may be missing. "
        f"It is {aside.letter} in the table {aside.service}.dead_letters"
    )
    own_error(state, aside.time, "dead_letter", message)


def pass_over(state: Notifier, aside: SetAside) -> None:
    state.counters.put(Counter(LAST_LETTER, aside.position))
