"""A world that goes on from the live state."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime

from nightrun import topics
from nightrun.core import State
from nightrun.messages.agent import Kill, ending_by
from nightrun.messages.base import Message
from nightrun.messages.commands import Action, Change, Resume
from nightrun.messages.events import Event
from nightrun.messages.past_runs import PastRun
from nightrun.messages.replies import Reply
from nightrun.model.status import Status
from nightrun_dependencies.rules.state.rows import Stage
from nightrun_notifier import rules as notifier
from nightrun_notifier.rules.state import Notifier
from nightrun_queries.durations import History
from nightrun_queries.snapshot import Snapshot
from nightrun_simulator.forecast.agents import UsualAgents
from nightrun_simulator.world import World


@dataclass
class Outlook:
    """All that it takes to play on from one instant."""

    snapshot: Snapshot
    notifier: Notifier
    """Only its deadlines matter."""
    histories: Mapping[str, History] = field(default_factory=dict)
    in_flight: list[tuple[str, Message]] = field(default_factory=list)
    unheard: list[Event] = field(default_factory=list)
    """By the notifier."""
    past_runs: dict[int, PastRun] = field(default_factory=dict)

    @property
    def now(self) -> datetime:
        return self.snapshot.night.now


class Resumed(World):
    """It changes the outlook's rows, and leaves them marked as changed."""

    agents: UsualAgents

    def __init__(self, outlook: Outlook) -> None:
        night = outlook.snapshot.night
        super().__init__(
            night.zone, night.now, UsualAgents(night, outlook.histories), outlook.snapshot, outlook.notifier
        )
        self.past_runs, self._outlook = outlook.past_runs, outlook

    def resume(self, *, silent_too: bool = False) -> None:
        """Nothing is known of when a silent agent's tries will end, so unless `silent_too`, they do not."""
        for event in self._outlook.unheard:
            self._hear(event)
        self._queue += self._outlook.in_flight
        for claim in self.locks.claims.values():
            run = self.night.runs.of_try(claim.try_id)
            if not (run and run.stage in (Stage.IN_LINE, Stage.GRANTED) and claim.agent and claim.specification):
                continue
            if silent_too or run.status is not Status.UNKNOWN:
                began = run.try_started_at or self.now
                specification = ending_by(claim.specification, claim.kill_at, began)
                started = self.agents.begin(claim.agent, claim.try_id, specification, began)
                self._queue += () if run.try_started_at else started
                if run.stopping or run.unit_down:
                    self.post(topics.agent_peer(claim.agent), Kill(try_id=claim.try_id))
        self.advance_to(self.now)

    def perform(self, command: Action | Change) -> Reply:
        """After a restore, a `resume` is taken to be confirmed. The code is of this world only, and is never shown."""
        if not isinstance(command, Resume) or (restore := self.night.restore) is None:
            return super().perform(command)
        super().perform(Resume(skip=command.skip))
        return super().perform(Resume(skip=command.skip, confirm=restore.code))

    def _commit(self, state: State) -> None:
        for event in self.night.events.written.values():
            self._hear(event)
        self.night.events.mark_stored()

    def _hear(self, event: Event) -> None:
        """Other changes of status matter to no deadline, and are most of the events."""
        if event.type != "status" or event.job in self.notifier.deadlines.by_job:
            self.notifier.now = self.now
            notifier.consider(self.notifier, event)


def settled(outlook: Outlook) -> Outlook:
    """With all done that is due now, or on its way between services. It uses the given outlook up."""
    Resumed(outlook).resume()
    return replace(outlook, in_flight=[], unheard=[])
