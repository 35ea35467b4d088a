"""The cores, joined by links that keep their own order and no other, each with a store that can be read back."""

from collections import Counter, defaultdict, deque
from datetime import UTC, datetime, timedelta
from functools import cache
from random import Random
from typing import Any

from pydantic import TypeAdapter

from nightrun import topics
from nightrun.core import Core, State
from nightrun.messages.agent import Ended, HandedBack, Hello, Kill, Outcome, Start, Started
from nightrun.messages.base import Message
from nightrun.messages.commands import Action, Rerun
from nightrun.messages.past_runs import PastRun
from nightrun.messages.services import Answer, DeferredIsDue, Perform, Propose
from nightrun.model.estate import Revision
from nightrun_calendar import rules as calendar
from nightrun_dependencies import rules as dependencies
from nightrun_dependencies.rules.state.boxes import Boxes
from nightrun_dependencies.rules.state.orders import Orders
from nightrun_dependencies.rules.state.runs import Bookings, Runs
from nightrun_dependencies.rules.state.triggers import Triggers
from nightrun_locks import rules as locks

AGENT = "localhost"
_PEER = topics.agent_peer(AGENT)
_adapter = cache(TypeAdapter)


class Service:
    def __init__(self, core: Core[Any]) -> None:
        self.core, self.state = core, core.state_type("UTC", 1)
        self.stored: defaultdict[str, dict[Any, bytes]] = defaultdict(dict)

    def commit(self) -> None:
        for table in self.state.tables():
            for key, row in table.written.items():
                self.stored[table.name][key] = _adapter(table.row_type).dump_json(row)
            for key in table.deleted:
                self.stored[table.name].pop(key, None)
            table.mark_stored()

    def reloaded(self) -> State:
        state: State = self.core.state_type("UTC", 1)
        for table in state.tables():
            if table.loaded != "false":
                rows = {k: _adapter(table.row_type).validate_json(v) for k, v in self.stored[table.name].items()}
                table.rows = {k: row for k, row in sorted(rows.items()) if table.loaded == "true" or not row.ended_at}
        state.build_indexes()
        return state

    def restart(self) -> None:
        """Goes on from the store, which must hold all that was known."""
        fresh = self.reloaded()
        assert knowledge(fresh) == knowledge(self.state)
        self.state = fresh


def knowledge(state: State) -> dict[str, Any]:
    known: dict[str, Any] = {table.name: table.rows for table in state.tables()}
    indexes = dict(vars(state))
    for owner, part in vars(state).items():
        if isinstance(part, Runs | Bookings | Orders | Boxes | Triggers):
            own = vars(part).keys() - {"rows", "written", "deleted"}
            indexes |= {f"{owner}.{name}": getattr(part, name) for name in own}
    for name, index in indexes.items():
        if isinstance(index, defaultdict):
            known[name] = {key: value for key, value in index.items() if value != index.default_factory()}
        elif isinstance(index, dict | set | deque):
            known[name] = index
    return known


class Tangle:
    def __init__(self, random: Random, slots: int) -> None:
        self.random, self.slots, self.now = random, slots, datetime(2028, 5, 8, tzinfo=UTC)
        cores = (calendar.CORE, dependencies.CORE, locks.CORE)
        self.services = {core.state_type.service: Service(core) for core in cores}
        self.links: defaultdict[tuple[str, str], deque[Message]] = defaultdict(deque)
        self.answers: Counter[str] = Counter()
        self.asked: list[str] = []
        self.processes: dict[str, str] = {}
        self._seen: set[str] = set()
        self._stop_requested: set[str] = set()
        self.links[_PEER, topics.LOCKS].append(Hello(agent=AGENT, generation=1, slots=slots))

    @property
    def night(self) -> Any:
        return self.services[topics.DEPENDENCIES].state

    @property
    def locks(self) -> Any:
        return self.services[topics.LOCKS].state

    def ask(self, what: Action | Revision) -> None:
        self.asked.append(name := str(len(self.asked)))
        self.links[topics.GATEWAY, topics.DEPENDENCIES].append(
            Propose(id=name, by="test", revision=len(self.asked), content=what)
            if isinstance(what, Revision)
            else Perform(id=name, by="test", action=what)
        )

    def deliver_one(self) -> bool:
        if not (busy := [link for link, queue in self.links.items() if queue]):
            return False
        link = self.random.choice(busy)
        message = self.links[link].popleft()
        if isinstance(message, Answer):
            self.answers[message.reply.id] += 1
        elif isinstance(message, DeferredIsDue):
            self.ask(message.action)
        elif link[1] == _PEER:
            self._obey(message)
        else:
            self.decide(link[1], message)
        return True

    def deliver_all(self) -> None:
        for _ in range(20_000):
            if not self.deliver_one():
                return
        raise AssertionError("the messages never end")

    def pass_time(self, seconds: int) -> None:
        self.now += timedelta(seconds=seconds)
        for name, service in self.services.items():
            while message := service.state.take_timer(self.now):
                self.decide(name, message)

    def end_a_process(self) -> None:
        if self.processes:
            try_id = self.random.choice(list(self.processes))
            del self.processes[try_id]
            outcome, code = self.random.choice(
                [(Outcome.KILLED, 143), (Outcome.EXITED, 0)]
                if try_id in self._stop_requested
                else [(Outcome.EXITED, 0)] * 5 + [(Outcome.EXITED, 1)] * 3 + [(Outcome.LOST, None)]
            )
            self._report(
                Ended(agent=AGENT, try_id=try_id, outcome=outcome, started_at=self.now, at=self.now, exit_code=code)
            )

    def decide(self, name: str, message: Message) -> None:
        service = self.services[name]
        if isinstance(message, Perform) and isinstance(action := message.action, Rerun):
            rows = map(_adapter(PastRun).validate_json, service.stored["past_runs"].values())
            found = [past for past in rows if past.date == action.date and action.job in past.results]
            message = message.model_copy(update={"past_run": max(found, key=lambda past: past.run, default=None)})
        service.core.decide(service.state, message, self.now)
        for peer, sent in service.state.take_outgoing():
            self.links[name, peer].append(sent)
        service.commit()

    def _obey(self, message: Message) -> None:
        if isinstance(message, Kill):
            self._stop_requested.add(message.try_id)
            return
        assert isinstance(message, Start)
        assert message.try_id not in self._seen, "a try was started twice"
        self._seen.add(message.try_id)
        spec = message.specification
        assert list(self.processes.values()).count(spec.job) < self.night.job(spec.job).tasks, "a job overlaps itself"
        assert len(self.processes) < self.slots, "the slots are exceeded"
        # Forcing ends a hold or ice, so there is no exception for it.
        job = self.night.jobs[spec.job]
        by_another_run = job.held and job.held.by in ("stop_on_error", "overdue")
        assert not job.iced and (not job.held or by_another_run), "a held or iced job was started"
        if self.random.random() < 0.1:
            self._report(HandedBack(agent=AGENT, try_id=message.try_id))
        elif self.random.random() < 0.05:
            self._report(Ended(agent=AGENT, try_id=message.try_id, outcome=Outcome.NOT_STARTED, at=self.now))
        else:
            self.processes[message.try_id] = spec.job
            self._report(Started(agent=AGENT, try_id=message.try_id, at=self.now))

    def _report(self, message: Message) -> None:
        self.links[_PEER, topics.DEPENDENCIES].append(message)
