"""Plays on as if somebody cleared the blockers at once."""

from collections.abc import Collection, Iterable
from datetime import datetime
from functools import partial

from nightrun import topics
from nightrun.messages.agent import Hello
from nightrun.messages.base import Heard
from nightrun.messages.commands import (
    Action,
    Complete,
    ConfirmOrder,
    ForceStart,
    OffHold,
    PostNotice,
    Resume,
    SetGlobal,
    SwitchAgent,
)
from nightrun.messages.events import Event
from nightrun.messages.services import Perform
from nightrun.model.status import FAILED, Status
from nightrun.version import VERSION
from nightrun_dependencies.rules.state.rows import Order
from nightrun_simulator.agents import PLENTY
from nightrun_simulator.forecast.blockers import Blocker
from nightrun_simulator.forecast.outlook import Outlook
from nightrun_simulator.forecast.plans import Forecast
from nightrun_simulator.forecast.play import Play
from nightrun_simulator.forecast.replay import FEW_RIVALS
from nightrun_simulator.forecast.ripples import contrast

_CURES: dict[str, object] = {Status.ON_HOLD: OffHold, Status.WAITING: Complete, Status.OVERDUE: ForceStart}


def mended(outlook: Outlook, forecast: Forecast, blockers: Collection[Blocker]) -> Forecast:
    """As it would be if each were cleared now, or as soon as it arises."""
    parts = forecast.parts
    seeds = {parts.of[blocker.job] for blocker in blockers}
    if any(isinstance(blocker.cure, Resume) for blocker in blockers):
        seeds.update(parts.members)
    script = partial(_Mending, blockers=blockers)
    return forecast.with_plans(contrast(outlook, forecast, seeds, script, FEW_RIVALS).with_it)


class _Mending(Play):
    def __init__(
        self, whole: Outlook, forecast: Forecast, chosen: Collection[str], blockers: Iterable[Blocker]
    ) -> None:
        blockers = list(blockers)
        self._blockers = [each for each in blockers if not isinstance(each.cure, ConfirmOrder | PostNotice)]
        self._questions = {
            (each.cure.chain, each.cure.step) for each in blockers if isinstance(each.cure, ConfirmOrder)
        }
        self._boards = {each.cure.board for each in blockers if isinstance(each.cure, PostNotice)}
        self._answered: set[tuple[int, str, datetime]] = set()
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
        self._answer(self.night.orders.values())

    def _answer(self, orders: Iterable[Order]) -> None:
        """Each wait is answered once in a moment, or a loop around a question would never let time pass."""
        for order, wait in [(order, order.wait) for order in orders if order.wait]:
            cures: list[Action] = [PostNotice(board=b, notice=n) for b, n in wait.notices if b in self._boards]
            if wait.is_question and (order.chain, order.step) in self._questions:
                cures.append(ConfirmOrder(chain=order.chain, order=order.id, step=order.step))
            if (key := (order.number, order.step, wait.since)) not in self._answered:
                self._answered.add(key)
                for cure in cures:
                    self.post(topics.DEPENDENCIES, Perform(id=f"cure {key} {cure!r}", by="forecast", action=cure))

    def _bring_agents_back(self) -> None:
        for agent in [each for each in self.locks.agents.values() if each.removed_generation is None]:
            self.post(topics.LOCKS, Heard(agent=agent.name))
            self.locks.agents[agent.name].draining = False
            if agent.offline:
                self.perform(SwitchAgent(state="online", name=agent.name))
        self.tell(topics.LOCKS, Hello(agent="missing", generation=1, slots=PLENTY, version=VERSION, answers_to=("*",)))

    def _hear(self, event: Event) -> None:
        super()._hear(event)
        if event.type == "order" and (number := self.night.orders.by_name.get(event.job)):
            self._answer([self.night.orders[number]])
        if event.type == "status" and (cure := self._awaited.pop((event.job, _CURES.get(event.status)), None)):
            self.post(topics.DEPENDENCIES, Perform(id=f"cure {event.id}", by="forecast", action=cure))
