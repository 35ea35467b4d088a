"""A world in which a run starts and ends only when it is told to."""

from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy
from datetime import datetime

from nightrun import topics
from nightrun.core import State
from nightrun.errors import NightrunError
from nightrun.messages.agent import Started
from nightrun.messages.base import Message
from nightrun.messages.commands import Apply, ForceStart
from nightrun.messages.locks import BoxGranted, Granted, NextTry, Ready, Release
from nightrun.messages.restores import Adopt
from nightrun.model.estate import Load
from nightrun.model.job import DEFAULT_AGENT
from nightrun.model.status import Cause, Status
from nightrun_dependencies.rules.boxes import results
from nightrun_dependencies.rules.commands.start import force_start
from nightrun_dependencies.rules.jobs.statuses import change, timer_of
from nightrun_dependencies.rules.runs import outcomes, retries, tries
from nightrun_dependencies.rules.settling import settle
from nightrun_dependencies.rules.state.rows import Global, JobState, Run, Stage
from nightrun_dependencies.rules.state.runs import try_id_of
from nightrun_locks.rules.queueing import holdings
from nightrun_locks.rules.queueing.routes import sites_of
from nightrun_locks.rules.queueing.waits import assess
from nightrun_locks.rules.rows import Claim
from nightrun_simulator.agents import Agents, Reports
from nightrun_simulator.world import World

_OF_A_RUN = ("run", "try_number", "started_at", "ended_at", "began_in", "exit_code", "message", "date")
_SEEN_BY_ITS_OWN_START = ("run", "phase", "status", "ended_at", "ended_in", "held", "iced")


class _IdleAgents(Agents):
    def obey(self, agent: str, message: Message, now: datetime) -> Reports:
        return []


class DirectedWorld(World):
    def __init__(self, zone: str, now: datetime) -> None:
        super().__init__(zone, now, _IdleAgents({}))
        self.unsupported: dict[str, tuple[str, ...]] = {}
        self._limited: set[str] = set()
        self.imposing: str | None = None
        """The job whose start is being imposed, so that its grant is no decision of the rules."""

    def define(self, load: Load) -> None:
        """Nothing is executed, so no job may fail for what its command needs."""
        if not (reply := self.perform(Apply(load=load))).accepted:
            raise NightrunError(reply.message)
        for row in self.night.definitions.values():
            if row.job.unsupported:
                self.unsupported[row.name] = row.job.unsupported
                row.job = row.job.model_copy(update={"unsupported": ()})
            for name in row.job.globals_used():
                self.night.globals.put(Global(name, "", self.now, "replay"))
        self._limited = set(filter(self._is_limited, self.night.jobs))

    def follow_up(self) -> None:
        """After rules have been called directly: lets all that follows from that happen."""
        settle(self.night)
        if self.night.outgoing or self._queue:
            self._deliver(topics.DEPENDENCIES, ())
            self._drain()

    def can_wait(self, name: str) -> bool:
        """Whether the locks service might keep a run of the job waiting."""
        return name in self._limited and not self.night.jobs[name].noexec

    def _is_limited(self, name: str) -> bool:
        night, job = self.night, self.night.job(name)
        if job.is_box:
            return job.needs_capacity
        agent = self.locks.agents.get(job.agent or DEFAULT_AGENT)
        is_limited = (
            agent is None
            or agent.offline
            or (agent.definition and (agent.definition.slots is not None or (job.load and agent.max_load)))
        )
        in_queue = any(night.job(box).queue or night.job(box).resources for box in night.boxes.around(name))
        return bool(job.needs_capacity or job.agents or is_limited or in_queue)

    def impose_start(self, name: str) -> Run | None:
        """Whatever the rules say. None if the run is over at once, as on noexec."""
        night, self.imposing = self.night, name
        run = night.unfinished_run(name)
        if run and run.stage is Stage.RESTING:
            night.timers.delete(timer_of(run))
            retries.try_again(night, run)
            self.follow_up()
        elif run is None or run.stage is Stage.PARKED:
            force_start(night, night.jobs[name], ForceStart(job=name))
            self.follow_up()
        if (run := night.unfinished_run(name)) and run.stage is Stage.IN_LINE:
            self._seize(run)
        if run and run.stage is Stage.GRANTED:
            outcomes.started(night, Started(agent=run.agent or DEFAULT_AGENT, try_id=try_id_of(run), at=self.now))
        self.follow_up()
        self.imposing = None
        return run

    def _seize(self, run: Run) -> None:
        claim = self.locks.claims[run.id]
        sites = () if claim.granted else sites_of(self.locks, claim.needs)
        agent = claim.agent or next((site.machine for site in sites), DEFAULT_AGENT)
        if not claim.granted:
            self.post(topics.LOCKS, Adopt(ready=tries.ready(self.night, run), agent=agent))
        if run.definition.is_box:
            results.granted(self.night, BoxGranted(try_id=try_id_of(run)))
        else:
            outcomes.granted(self.night, Granted(try_id=try_id_of(run), agent=agent))

    def take_back(self, run: Run, before: JobState) -> None:
        """As if it had never been submitted, except that it has used up the time or condition that started it."""
        night, job = self.night, self.night.jobs[run.job]
        night.send(topics.LOCKS, Release(run=run.id))
        night.runs.archive(run)
        night.runs.unindex(run)
        for key in _OF_A_RUN:
            setattr(job, key, getattr(before, key))
        change(night, job, before.phase, Cause.DATE)  # This cause is no news to dependants.

    @contextmanager
    def as_before(self, before: JobState, box_run: bool) -> Iterator[None]:
        """For a moment the job has not had its latest start. With `box_run`, its box still waits for it."""
        job, box = self.night.jobs[before.name], self.night.job(before.name).box
        now = copy(job)
        for key in _SEEN_BY_ITS_OWN_START:
            setattr(job, key, getattr(before, key))
        around = self.night.jobs[box] if box and box_run else None
        phase = around.phase if around else None
        if around:
            around.phase = Status.RUNNING
        try:
            yield
        finally:
            for key in _SEEN_BY_ITS_OWN_START:
                setattr(job, key, getattr(now, key))
            if around and phase:
                around.phase = phase

    def would_fit(self, claim: Claim, without: list[int]) -> bool:
        """Whether the claim would be granted now, if these runs held nothing."""
        held = [(run, self.locks.claims[run].shares) for run in without if run in self.locks.claims]
        for run, shares in held:
            holdings.let_go(self.locks, run, shares)
        self.locks.now = self.now
        fits = assess(self.locks, claim).route is not None
        for run, shares in held:
            holdings.hold(self.locks, run, shares)
        return fits

    def _decide(self, service: str, message: Message) -> None:
        """Most runs compete for nothing, and it saves much time to grant those here."""
        run = self.night.runs.get(message.run) if isinstance(message, Ready | NextTry) else None
        if run and run.job not in self._limited:
            self.post(topics.DEPENDENCIES, Granted(try_id=try_id_of(run), agent=DEFAULT_AGENT))
        elif not isinstance(message, Release) or message.run in self.locks.claims:
            super()._decide(service, message)

    def _set_clock(self, moment: datetime) -> None:
        super()._set_clock(moment)
        self.night.now = self.now

    def _commit(self, state: State) -> None:
        """Keeps no history, and tells the notifier nothing."""
        for table in state.tables():
            if table.written or table.deleted:
                table.mark_stored()
