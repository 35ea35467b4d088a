"""Whether this executor is the one that the scheduler knows by the agent's name."""

import time

from nightrun.errors import NameInUse, NightrunError
from nightrun.links import Header, Links
from nightrun.messages.agent import HEARTBEAT
from nightrun.settings import ExecutorSettings
from nightrun.topics import DEPENDENCIES, LOCKS

_ASK_EVERY = 2.0


class Admission:
    """Until it is granted, the executor takes no message and speaks only to locks."""

    def __init__(self, settings: ExecutorSettings, links: Links) -> None:
        self._settings, self._links = settings, links
        self.is_granted = False

    def beat(self, now: float) -> float:
        """Sends a heartbeat, and returns the seconds until the next. One that asks for its name asks more often."""
        self._links.heartbeat(LOCKS, now)
        return HEARTBEAT.total_seconds() if self.is_granted else _ASK_EVERY

    def takes(self, header: Header) -> bool:
        """Raises if this executor must not go on."""
        if header.sender == LOCKS:
            if header.refused and header.refused == self._links.seat:
                raise NameInUse(
                    f"another executor is running as agent {self._settings.agent}: "
                    "stop it, or give this one a name of its own with `nightrun add-agent`"
                )
            if header.seat not in (None, self._links.seat):
                return False  # It may be a late one, for an executor that came before. Only a refusal is final.
            if not self.is_granted:
                self.is_granted = True
                self._links.link(DEPENDENCIES).begin_again(time.monotonic())
        heard, sent = header.received, (self._links.generation, self._links.link(header.sender).sent)
        if self.is_granted and heard and heard > sent:
            # Its reports would be dropped as repeats, and it could not tell which tries have run since.
            raise NightrunError(
                f"the journal in {self._settings.spool} is older than what agent {self._settings.agent} has reported, "
                "as a restored copy would be: delete journal.db* there, and its unfinished tries are reported lost"
            )
        return self.is_granted
