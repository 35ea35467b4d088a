"""Plays on as if somebody cleared the blockers at once."""

from collections.abc import Collection, Iterable
from functools import partial

from nightrun import topics
from nightrun.messages.agent import Hello
from nightrun.messages.base import Heard
from nightrun.messages.commands import (
    Action,
    Complete,
    ForceStart,
    OffHold,
    Resume,
    SetGlobal,
    SwitchAgent,
)
from nightrun.messages.events import Event
from nightrun.messages.services import Perform
from nightrun.model.status import FAILED, Status
from nightrun.version import VERSION
from nightrun_simulator.agents import PLENTY
from nightrun_simulator.forecast.blockers import Blocker
from nightrun_simulator.forecast.outlook import Outlook
from nightrun_simulator.forecast.plans import Forecast
from nightrun_simulator.forecast.play import Play
from nightrun_simulator.forecast.replay import FEW_RIVALS, replay

_CURES: dict[str, object] = {Status.ON_HOLD: OffHold, Status.WAITING: Complete, Status.OVERDUE: ForceStart}


def mended(outlook: Outlook, forecast: Forecast, blockers: Collection[Blocker]) -> Forecast:
    """As it would be if each were cleared now, or as soon as it arises."""
    parts = forecast.parts
    seeds = {parts.of[blocker.job] for blocker in blockers}
    if any(isinstance(blocker.cure, Resume) for blocker in blockers):
        seeds.update(parts.members)
    return forecast.with_plans(replay(outlook, forecast, seeds, partial(_Mending, blockers=blockers), FEW_RIVALS))


class _Mending(Play):
    def __init__(
        self, whole: Outlook, forecast: Forecast, chosen: Collection[str], blockers: Iterable[Blocker]
    ) -> None:
        self._blockers = list(blockers)
        self._awaited: dict[tuple[str, object], Action] = {
            (each.job, type(each.cure)): each.cure for each in self._blockers if each.cure
        }
        super().__init__(whole, forecast, chosen)

    def begin(self) -> None:
        needs_agents = any(blocker.cure is None for blocker in self._blockers)
        self.resume(silent_too=needs_agents)
        if needs_agents:
            self._bring_agents_back()
        # These go first, or a rerun would be refused, or would fail again.
        cures = {repr(each.cure): each.cure for each in self._blockers if each.cure and not each.not_before}.values()
        for cure in sorted(cures, key=lambda cure: not isinstance(cure, Resume | OffHold | SetGlobal)):
            if not isinstance(cure, ForceStart) or self.night.jobs[cure.job].phase in (*FAILED, Status.OVERDUE):
                self.perform(cure)
        for each in self._blockers:
            if each.cure and each.not_before:
                name = f"{each.not_before} {each.cure!r}"
                self.night.set_timer(name, each.not_before, Perform(id=name, by="forecast", action=each.cure))

    def _bring_agents_back(self) -> None:
        for agent in [each for each in self.locks.agents.values() if each.removed_generation is None]:
            self.post(topics.LOCKS, Heard(agent=agent.name))
            self.locks.agents[agent.name].draining = False
            if agent.offline:
                self.perform(SwitchAgent(state="online", name=agent.name))
        self.tell(topics.LOCKS, Hello(agent="missing", generation=1, slots=PLENTY, version=VERSION, answers_to=("*",)))

    def _hear(self, event: Event) -> None:
        super()._hear(event)
        if event.type == "status" and (cure := self._awaited.pop((event.job, _CURES.get(event.status)), None)):
            self.post(topics.DEPENDENCIES, Perform(id=f"cure {event.id}", by="forecast", action=cure))
