"""Plays some parts forward by the services' own rules, and writes down a plan for each."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection
from datetime import datetime, timedelta
from math import inf
from typing import Any

from nightrun import topics
from nightrun.core import State
from nightrun.messages.agent import run_number
from nightrun.messages.base import Message
from nightrun.messages.events import Event
from nightrun.messages.locks import Ready
from nightrun.messages.services import Due
from nightrun.model.status import FAILED, Cause
from nightrun.reports.forecast import Missed
from nightrun_calendar.rules.schedules import timer_of
from nightrun_dependencies.rules.orders import progress
from nightrun_dependencies.rules.state.rows import Run, StepIsDue
from nightrun_locks.rules.queueing.waits import Assessment, assess
from nightrun_locks.rules.rows import Claim
from nightrun_simulator.forecast import signals
from nightrun_simulator.forecast.cycles import Pace
from nightrun_simulator.forecast.lines import Lines
from nightrun_simulator.forecast.outlook import Outlook, Resumed
from nightrun_simulator.forecast.plans import Delay, Forecast, Goal, Plan, PlannedRun, Signal, Trail, Wait
from nightrun_simulator.forecast.signals import Signalled
from nightrun_simulator.forecast.slices import inputs_of, slice_of
from nightrun_simulator.forecast.uses import Uses, awaited

MAX_RUNS = 250_000
_MOST_TIMES = 2000
"""For one job. That is a day and more of one that is due each minute."""
_STRIDE = timedelta(minutes=10)
_LAST = (2,)


def has_begun(run: Run) -> bool:
    """A job that noexec bypasses does not begin."""
    return bool(run.started_at if run.definition.is_box else run.try_started_at)


class Play(Resumed):
    most_times: float = _MOST_TIMES

    def __init__(self, whole: Outlook, forecast: Forecast, chosen: Collection[str]) -> None:
        """The forecast must have a plan for each part that the chosen ones depend on."""
        parts = self._parts = forecast.parts
        super().__init__(slice_of(whole, parts, chosen))
        until = self._until = forecast.until
        self._plans = {part: Plan(self.now, until, parts.shape(part), until) for part in chosen}
        self._trail, self._rank = Trail(None, self.now), tuple[Any, ...](_LAST)
        self._as_of, self._count = self.now, 0
        self._forecast = forecast
        self._lines: Lines | None = None
        self._times: Counter[tuple[str, str]] = Counter()
        self._paces: defaultdict[int, Pace] = defaultdict(Pace)
        """By order."""
        self._last_run = self.night.counted("run")
        self._open: dict[int, PlannedRun] = {}
        self._outputs = {job for part in chosen for job in parts.outputs.get(part, ())}
        self._sent: list[Signal] = []
        self._armed, self._goals = set(self.notifier.deadlines), dict(self.notifier.deadlines.rows)
        self._uses = Uses(self.locks, parts, self._plans)
        self._received = signals.signals_for(self.night, forecast, set(inputs_of(parts, chosen)))
        self.locks.observe = self._observe
        for job in self._outputs:
            state = self.night.jobs[job]
            self._plans[parts.of[job]].last_ends[job] = (state.ordinary or state).ended_at
        for run in self.night.runs.values():
            self._follow(run)
        for claim in (claim for claim in self.locks.claims.values() if not claim.granted):
            if (planned := self._open.get(claim.run)) and not (found := assess(self.locks, claim)).route:
                planned.waits_for = awaited(found)
        self._uses.begin()
        for number, (first, *_) in enumerate(self._received):
            self._expect(number, first)

    def begin(self) -> None:
        """For subclasses in which somebody acts."""
        self.resume()

    def plans(self, *, rough: bool = False) -> dict[str, Plan]:
        """Plays to the end of the forecast or, with too many runs, to some time before."""
        for part, plan in self._plans.items():
            if old := self._forecast.plans.get(part):
                plan.waits, plan.rivals, plan.is_rough = dict(old.waits), old.rivals if rough else frozenset(), rough
        if rough:
            self._lines = Lines(self.locks, self._forecast)
            self._lines.begin()
            self._queue += self.locks.take_outgoing()
        self.begin()
        for number, course in self.agents.courses.items():
            if planned := self._planned(number):
                self._expire(planned.job, course.review_at)
        while self.now < self._until and self._count < MAX_RUNS:
            self.advance_to(min(self.now + _STRIDE, self._until))
        for planned in self._open.values():
            planned.status = self.night.jobs[planned.job].status
        self._uses.finish()
        self._hand_out()
        return self._plans

    def _planned(self, number: int) -> PlannedRun | None:
        """An item is planned as part of its job's run."""
        item = self.night.items.get(number)
        return self._open.get(item.whole if item else number)

    def _expect(self, number: int, signal: Signal) -> None:
        if signal.rank[0] == 0:
            self.agents.ring_at(signal.at, signal.rank[1:], f"signal {number}")
        elif signal.rank[0] == 1:
            self.calendar.set_timer(f"{signal.rank[1]}\0{number:09}", signal.at, Signalled(number=number))
        else:
            self.night.set_timer(f"signal {number:09}", signal.at, Signalled(number=number))

    def _end_next(self) -> None:
        rank, name = self.agents.ending
        self._rank = (0, *rank)
        if name.startswith("signal"):
            self.post(topics.DEPENDENCIES, Signalled(number=int(name.split()[1])))
        elif (planned := self._planned(number := run_number(name))) and planned.begun:
            takes, spread, basis, _ = self.agents.courses[number]
            worst = max(planned.begun.worst, Delay(basis == "overrun", takes, planned.job, "", basis == "guess"))
            variance = planned.begun.variance + spread.total_seconds() ** 2
            self._trail = Trail(planned.job, planned.ready.since, variance, worst)
        super()._end_next()

    def _fire_timers(self, service: str) -> None:
        self._trail, self._rank = Trail(None, self.now), _LAST
        super()._fire_timers(service)

    def _decide(self, service: str, message: Message) -> None:
        if service != topics.DEPENDENCIES:
            if type(message) is Signalled:
                self.calendar.send(topics.DEPENDENCIES, message)
            elif self._lines and type(message) is Ready:
                self.locks.now = self.now
                needs = self._lines.delayed(message.run, message.job, message.needs)
                super()._decide(service, message.model_copy(update={"needs": needs}))
            else:
                super()._decide(service, message)
            return
        if type(message) is StepIsDue and self._puts_off(message):
            return
        if type(message) is Signalled:
            together = self._received[message.number]
            self.night.now, self._trail, self._rank = self.now, together[0].trail, together[0].rank
            signals.take(self.night, together)
        else:
            if type(message) is Due:
                self._trail, self._rank = Trail(None, self.now), (1, timer_of(message.kind, message.job))
                self._count_time(message)
                if message.job in self._outputs:
                    self._sent.append(Signal(self.now, self._rank, message.job, None, None, self._trail))
            elif self._rank[0] == 1:
                self._rank = _LAST
            super()._decide(service, message)
        for run in self.night.runs.written.values():
            self._follow(run)
        self.night.runs.mark_stored()
        super()._commit(self.night)

    def _count_time(self, due: Due) -> None:
        """One job that is due every second would cost more than a whole estate, each time that it runs."""
        self._times[due.kind, due.job] += 1
        if self._times[due.kind, due.job] >= self.most_times and (part := self._parts.find(due.job)):
            self.calendar.of_kind(due.kind).delete(due.job)
            self.calendar.timers.delete(timer_of(due.kind, due.job))
            self._plans[part].thinned_at = self._plans[part].thinned_at or self.now

    def _puts_off(self, due: StepIsDue) -> bool:
        pace, order = self._paces[due.order], self.night.orders.get(due.order)
        if pace.is_put_off or order is None:
            pace.is_put_off = False
            return False
        pace.note_wait(order)
        if pace.waits <= self.most_times or not (leap := pace.leap(order, self.night.chain(order.chain))):
            return False
        pace.is_put_off = True
        self.night.set_timer(progress.timer_of(order), self.now + leap, due)
        if part := self._parts.find(order.chain):
            self._plans[part].thinned_at = self._plans[part].thinned_at or self.now
        return True

    def _commit(self, state: State) -> None:
        if state is self.locks:
            for claim in self.locks.claims.deleted.values():
                self._uses.end(claim, self.now)
            self.locks.claims.mark_stored()
        self.night.tries.mark_stored()

    def _hear(self, event: Event) -> None:
        if (
            event.job in self._outputs
            and event.type == "status"
            and not event.backdated
            and event.cause is not Cause.DATE
        ):
            status: Any = event.status
            self._sent.append(Signal(self.now, self._rank, event.job, status, event.exit_code, self._trail))
        is_skip = (event.type, event.cause, event.alarm) == ("skipped", Cause.CALENDAR, False)
        if is_skip and event.job in self._outputs and not self.night.jobs[event.job].ordinary:
            self._sent.append(Signal(self.now, self._rank, event.job, None, None, self._trail, is_skip=True))
        super()._hear(event)
        if (deadlines := self.notifier.deadlines).written or deadlines.deleted:
            self._goals |= deadlines.written | deadlines.deleted
            for key, row in deadlines.deleted.items():
                if row.met_at is None and row.at >= self.now:
                    self._goals.pop(key, None)  # It has been called off.
            deadlines.mark_stored()

    def _follow(self, run: Run) -> None:
        if run.whole:
            return
        planned = self._open.get(run.id) or self._submit(run)
        if planned.start is None and run.started_at:
            planned.start, planned.begun, planned.is_bypassed = run.started_at, self._trail, not has_begun(run)
            self._note_wait(run.id, planned)
            self._expire(run.job, run.started_at)
        elif run.try_number > 1 and run.try_started_at == self.now and planned.begun and not run.ended_at:
            retry = Delay(False, self.now - max(planned.submitted, self._as_of), run.job, "its next try")
            planned.begun = planned.begun._replace(worst=max(planned.begun.worst, retry))
        if run.ended_at:
            planned.end, planned.ended, planned.status = run.ended_at, self._trail, run.status
            planned.failure = run.message if run.status in FAILED else None
            self._expire(run.job, run.ended_at)
            del self._open[run.id]
        elif planned.start is None:
            planned.waits_as = self.night.jobs.rows[run.job].status

    def _note_wait(self, number: int, planned: PlannedRun) -> None:
        waits, waited, trail = self._plans[self._parts.of[planned.job]].waits, self.now - planned.submitted, self._trail
        if self._lines and (imposed := self._lines.imposed.get(number)):
            planned.waits_for, trail = imposed.waits_for, planned.ready._replace(job=imposed.behind)
        elif not (planned.waits_for and waited):
            planned.waits_for = None
            waits.pop(planned.job, None)
        elif trail.job and not self._lines:
            waits[planned.job] = Wait(waited, planned.waits_for, trail.job)
        if planned.waits_for:
            wait = Delay(False, waited, planned.job, planned.waits_for + (f", behind {trail.job}" if trail.job else ""))
            worst = trail.worst if trail.worst.is_overrun or trail.worst.length > 2 * waited else wait
            planned.begun = Trail(trail.job, trail.since, trail.variance, worst)

    def _submit(self, run: Run) -> PlannedRun:
        job, self._count = run.definition, self._count + 1
        is_guess = self.agents.is_guess(run.job, job)
        planned = self._open[run.id] = PlannedRun(
            run.job, self.now, self._trail, run.status, job.is_box, is_guess, run.status
        )
        if run.started_at and run.started_at < self.now and not job.is_box:
            planned.start, planned.begun = run.started_at, self._trail
        planned.agent = run.agent
        plan = self._plans[self._parts.of[run.job]]
        plan.runs.setdefault(run.job, []).append(planned)
        plan.size += 1
        self._expire(run.job, self.now)
        return planned

    def _observe(self, claim: Claim, found: Assessment) -> None:
        self._uses.note(claim, found)
        if (planned := self._planned(claim.run)) is None or (planned.start and claim.run not in self._open):
            return
        if found.route:
            planned.agent = None if found.route.was_chosen else found.route.agent
            planned.start_by = min(found.route.closings, default=None)
        else:
            planned.waits_for = awaited(found) or planned.waits_for

    def _expire(self, job: str, at: datetime) -> None:
        plan = self._plans[self._parts.of[job]]
        if self._as_of < at < plan.expires:
            plan.expires = at

    def _unnumbered(self, message: str) -> str:
        """A run that has yet to be submitted will get another number than it has here."""
        return re.sub(r"(?:its )?\brun (\d+)", lambda run: "a run" if int(run[1]) > self._last_run else run[0], message)

    def _hand_out(self) -> None:
        sent, goals, skips = defaultdict(list), defaultdict(list), defaultdict(list)
        for signal in self._sent:
            sent[self._parts.of[signal.job]].append(signal)
        for key, row in sorted(self._goals.items()):
            counts_from = row.event.due_at if row.event.cause is Cause.DATE else None
            goals[self._parts.of[row.job]].append(
                Goal(row.job, row.kind, row.at, row.met_at, key in self._armed, counts_from)
            )
        for each in self.notifier.notifications.written.values():
            if each.reason in ("overdue", "skipped"):
                missed = Missed(
                    job=each.job, reason=each.reason, time=each.time, message=self._unnumbered(each.message)
                )
                skips[self._parts.find(each.job)].append(missed)
        for part, plan in self._plans.items():
            plan.until, plan.is_cut_short = self.now, self.now < self._until
            plan.signals, plan.goals, plan.skips = sent.get(part, ()), goals.get(part, ()), skips.get(part, ())


class FullPlay(Play):
    most_times = inf
