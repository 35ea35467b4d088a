"""The services' own cores, joined by an in-memory queue and a virtual clock."""

from collections import deque
from collections.abc import Iterable
from datetime import datetime, timedelta
from functools import partial
from itertools import count
from typing import Any

from nightrun import topics
from nightrun.changes.plans import applied, plan_change, summary_of
from nightrun.core import Core, State
from nightrun.errors import NightrunError
from nightrun.messages.base import Message
from nightrun.messages.commands import Action, Apply, Change, Delete, Rerun
from nightrun.messages.events import Notification
from nightrun.messages.past_runs import PastRun
from nightrun.messages.replies import Reply
from nightrun.messages.services import Answer, DeferredIsDue, Effects, Perform, Propose, Revised
from nightrun.model.estate import Definitions, Origin, Revision
from nightrun_calendar import rules as calendar
from nightrun_dependencies import rules as dependencies
from nightrun_dependencies.rules.state.rows import Order, Run, Try
from nightrun_locks import rules as locks
from nightrun_notifier import rules as notifier
from nightrun_notifier.rules.rows import Routing
from nightrun_notifier.rules.state import Notifier
from nightrun_queries.snapshot import Snapshot
from nightrun_simulator.agents import Agents

_MAX_MESSAGES_AT_ONCE = 100_000
_MORE_FOR_EACH_JOB = 1000


class World:
    def __init__(
        self, zone: str, now: datetime, agents: Agents, snapshot: Snapshot | None = None, alarms: Notifier | None = None
    ) -> None:
        self.now, self.agents, self.is_up = now, agents, True
        self.night = snapshot.night if snapshot else dependencies.CORE.state_type(zone, 1)
        self.locks = snapshot.locks if snapshot else locks.CORE.state_type(zone, 1)
        self.calendar = snapshot.calendar if snapshot else calendar.CORE.state_type(zone, 1)
        self.notifier = alarms or notifier.CORE.state_type(zone, 1)
        self.notifications: list[Notification] = []
        self.runs: dict[int, Run] = dict(self.night.runs)
        self.tries: dict[str, Try] = {}
        self.past_runs: dict[int, PastRun] = {}
        self.ended_orders: list[Order] = []
        self._services: dict[str, tuple[Core[Any], State]] = {
            self.calendar.service: (calendar.CORE, self.calendar),
            self.locks.service: (locks.CORE, self.locks),
            self.night.service: (dependencies.CORE, self.night),
            self.notifier.service: (notifier.CORE, self.notifier),
        }
        self._queue: deque[tuple[str, Message]] = deque()
        self._replies: dict[str, Reply] = {}
        self.effects = Effects()
        """Of the latest change of definitions."""
        self._ids = count(1)
        self._estate = Definitions()
        self._origins: dict[tuple[str, str], Origin] = {}
        self._deferred: dict[str, DeferredIsDue] = {}
        """Those that await their reply, by its id."""
        self._delivered_now = 0
        self.head_start = timedelta(0)
        """How much earlier the calendar takes a change of definitions to have been made."""
        self.operator = "simulation"
        """Who gives the commands."""

    def snapshot(self) -> Snapshot:
        self.night.now = self.locks.now = self.calendar.now = self.now
        return Snapshot(self.night, self.locks, self.calendar)

    def perform(self, command: Action | Change) -> Reply:
        number = next(self._ids)
        if not self.is_up:
            return Reply(id=str(number), accepted=False, message="the scheduler is down")
        if not isinstance(command, Change):
            past = self._past_run_for(command)
            return self._ask(Perform(id=str(number), by=self.operator, action=command, past_run=past))
        plan = plan_change(self._estate, self._origins, command, now=self.now, zone=self.night.zone)
        if plan.refusal:
            errors = [str(problem) for problem in plan.problems if problem.severity == "error"]
            return Reply(id=str(number), accepted=False, message="\n".join(errors) or plan.refusal)
        if isinstance(command, Apply) and command.dry_run:
            return Reply(id=str(number), accepted=True, message=summary_of(plan.changes))
        self._queue += self.agents.connect_those_named(plan.revision.put)
        reply = self.propose(plan.revision, number)
        if reply.accepted:
            self._estate = applied(self._estate, plan.revision)
            routing = Routing.of(self._estate)
            self._deliver(self.notifier.service, [routing])
            self._origins |= {(kind, name): at for kind, names in plan.origins.items() for name, at in names.items()}
            self._origins = {key: at for key, at in self._origins.items() if key[1] in self._estate.of_kind(key[0])}
        return reply

    def propose(self, revision: Revision, number: int) -> Reply:
        return self._ask(Propose(id=f"revision {number}", by=self.operator, revision=number, content=revision))

    def _past_run_for(self, action: Action) -> PastRun | None:
        if not isinstance(action, Rerun):
            return None
        if past := self.past_runs.get(action.run_of_items or 0):
            return past if past.box == action.job else None
        found = (past for past in self.past_runs.values() if past.date == action.date and action.job in past.results)
        return max(found, key=lambda past: past.run, default=None)

    def post(self, peer: str, message: Message) -> None:
        self._queue.append((peer, message))

    def tell(self, service: str, message: Message) -> None:
        """Delivers what the simulated agents never cause by themselves, such as silence."""
        self.post(service, message)
        self.advance_to(self.now)

    def go_down(self) -> None:
        """Processes go on, and their reports wait."""
        self.is_up = False

    def come_up(self) -> None:
        if not self.is_up:
            self.is_up = True
            for _, state in self._services.values():
                state.booted_at = self.now
            self.advance_to(self.now)

    def advance_to(self, moment: datetime) -> None:
        """At one instant, processes end before timers fire."""
        while True:
            self._drain()
            timers = [
                (t.at, name) for name, (_, state) in self._services.items() if self.is_up and (t := state.next_timer())
            ]
            next_end = self.agents.next_end()
            upcoming = min([*(at for at, _ in timers), *filter(None, [next_end])], default=None)
            if upcoming is None or upcoming > moment:
                break
            self._set_clock(upcoming)
            if next_end is not None and next_end <= self.now:
                self._end_next()
            else:
                self._fire_timers(min(timers, key=lambda timer: timer[0])[1])
        self._set_clock(moment)

    def _end_next(self) -> None:
        self._queue += self.agents.end_next()

    def _fire_timers(self, service: str) -> None:
        self._deliver(service, iter(partial(self._services[service][1].take_timer, self.now), None))

    def _set_clock(self, moment: datetime) -> None:
        if moment > self.now:
            self.now, self._delivered_now = moment, 0

    def _ask(self, request: Perform | Propose) -> Reply:
        self._queue.append((topics.DEPENDENCIES, request))
        self.advance_to(self.now)
        return self._replies.pop(request.id)

    def _drain(self) -> None:
        while self.is_up and self._queue:
            peer, batch = self._queue[0][0], []
            while self._queue and self._queue[0][0] == peer:
                batch.append(self._queue.popleft()[1])
            self._deliver(peer, batch)

    def _deliver(self, peer: str, batch: Iterable[Message]) -> None:
        agent, most = topics.agent_of(peer), _MAX_MESSAGES_AT_ONCE + _MORE_FOR_EACH_JOB * len(self.night.jobs.rows)
        for message in batch:
            self._delivered_now += 1
            if self._delivered_now > most:
                raise NightrunError(f"at {self.now:%F %T}, jobs that take no time start each other without end")
            if agent:
                self._queue += self.agents.obey(agent, message, self.now)
            elif peer != topics.GATEWAY:
                self._decide(peer, message)
            elif isinstance(message, DeferredIsDue):
                self._give_deferred(message)
            elif isinstance(message, Answer) and (due := self._deferred.pop(message.reply.id, None)):
                self._tell_if_refused(due, message.reply)
            elif isinstance(message, Answer):
                self._replies[message.reply.id], self.effects = message.reply, message.effects or self.effects
        if peer in self._services:
            state = self._services[peer][1]
            self._queue += state.take_outgoing()
            self._commit(state)

    def _give_deferred(self, due: DeferredIsDue) -> None:
        """As the gateway would. A world that goes on from a snapshot has no estate, and so plays no deletion."""
        if not isinstance(due.action, Delete):
            self._deferred[name := f"deferred {due.number}"] = due
            self.post(topics.DEPENDENCIES, Perform(id=name, by=due.by, action=due.action))
        elif self._estate.jobs:
            self._tell_if_refused(due, self.perform(due.action))

    def _tell_if_refused(self, due: DeferredIsDue, reply: Reply) -> None:
        if not reply.accepted:
            self.post(topics.DEPENDENCIES, due.refused(reply.message))

    def _decide(self, service: str, message: Message) -> None:
        core, state = self._services[service]
        is_early = service == topics.CALENDAR and isinstance(message, Revised)
        core.decide(state, message, self.now - self.head_start if is_early else self.now)

    def _commit(self, state: State) -> None:
        """At the end of a service's batch."""
        if state is self.night:
            self._queue += [(self.notifier.service, event) for event in self.night.events.written.values()]
            self.runs |= self.night.runs.written
            self.past_runs |= self.night.past_runs.written
            self.tries |= self.night.tries.written
            self.ended_orders += [order for order in self.night.orders.written.values() if order.ended_at]
        self.notifications += self.notifier.notifications.written.values()
        for table in state.tables():
            if table.written or table.deleted:
                table.mark_stored()
