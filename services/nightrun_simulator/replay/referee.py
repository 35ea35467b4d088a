"""Hears of each start and each end of a box that the rules decide on, and lets only the recorded ones happen."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from copy import copy
from dataclasses import dataclass, replace
from datetime import datetime

from nightrun import topics
from nightrun.messages.base import Message
from nightrun.messages.locks import BoxGranted, Granted, Release
from nightrun.messages.services import Due
from nightrun.model.status import Cause, Status
from nightrun_dependencies.rules.boxes import results
from nightrun_dependencies.rules.jobs import due, starting
from nightrun_dependencies.rules.jobs.conditions import is_guard
from nightrun_dependencies.rules.jobs.skips import excluded_day, reason_to_skip
from nightrun_dependencies.rules.jobs.statuses import deactivate_contents, finish
from nightrun_dependencies.rules.runs import tries
from nightrun_dependencies.rules.settling import settle
from nightrun_dependencies.rules.state.night import Night
from nightrun_dependencies.rules.state.rows import BoxRanTooLong, Ending, JobState, RetryIsDue, Run, Stage, Submission
from nightrun_locks.rules.rows import Claim
from nightrun_simulator.replay.directed import DirectedWorld
from nightrun_simulator.replay.doubts import Doubts
from nightrun_simulator.replay.explanations import why_we_start
from nightrun_simulator.replay.history import History
from nightrun_simulator.replay.judge import FURTHEST_APART, Judge, Unmatched
from nightrun_simulator.replay.report import Report
from nightrun_simulator.replay.steps import FOR_EVER

_MOST_WATCHED = 100
"""Of the runs that were started although they did not fit, those that are looked at after each release."""


@dataclass(slots=True)
class Ahead:
    """A recorded start that the rules had not decided on. They may yet."""

    before: JobState
    claim: Claim | None = None
    """If it was only capacity or a window that it waited for."""


class Referee(DirectedWorld):
    """It begins before the history does, so that a start time that came just before that is remembered."""

    doubts: Doubts

    def __init__(self, history: History, report: Report) -> None:
        super().__init__(report.zone, history.begin - FURTHEST_APART)
        self.judge, self.history, self.tolerance = Judge(report), history, report.tolerance
        self.next_start = {job: outline.first_start or FOR_EVER for job, outline in history.outlines.items()}
        self.unrecorded: set[str] = set()
        """Boxes that the history leaves out, although it has their members. The rules start and end them."""
        self.agreed: dict[str, tuple[datetime, Cause]] = {}
        """Starts that the rules have made, and that wait for their recorded time."""
        self.box_endings: dict[str, tuple[datetime, Ending]] = {}
        """The same for the ends of boxes."""
        self.disturbed: set[str] = set()
        """Running boxes in which a member has not done what the rules decided."""
        self.ahead: dict[str, Ahead] = {}
        self.seized: dict[str, None] = {}
        """Those of `ahead` that have a claim."""
        self.turns_used: dict[str, int | None] = {}
        self._submitted: dict[str, tuple[JobState, Unmatched]] = {}
        """Of runs that are in line, with no recorded start near: the job as it was, and what started it."""
        self._set_aside: dict[int, None] = {}
        self._granted_instead: list[Run] = []
        self._is_second_try = False

    def turn_of(self, name: str) -> int | None:
        box = self.night.job(name).box
        return self.night.jobs[box].run if box and self.night.boxes.is_running(box) else None

    def is_near(self, name: str) -> bool:
        return self.next_start.get(name, FOR_EVER) - self.now <= self.tolerance

    def consider(self, name: str, cause: Cause) -> None:
        """In place of `start_if_ready`."""
        turn, ahead = self.turn_of(name), self._ahead_of(name)
        if name in self.agreed or (turn and self.turns_used.get(name) == turn) or self._box_is_ending(name):
            self.night.agenda.triggered.pop(name, None)
            return
        decided: list[tuple[Cause, Submission]] = []

        def note(_: Night, name: str, cause: Cause, given: Submission) -> None:
            decided.append((cause, given))

        is_shadowed = ahead and not reason_to_skip(self.night, name)
        with self._as_if_not_started(ahead) if ahead and is_shadowed else nullcontext():
            starting.start_if_ready(self.night, name, cause, note)
        for cause_found, given in decided:
            self.decide_start(name, cause_found, given)

    def review(self, box: str) -> None:
        """In place of the review of a running box."""
        if box in self.unrecorded:
            results.review(self.night, box)
            return
        run = None if box in self.box_endings else self.night.unfinished_run(box)
        if run and run.stage is Stage.OPEN and (ending := results.ending_of(self.night, run)):
            self.box_endings[box] = self.now, ending

    def decide_start(self, name: str, cause: Cause, given: Submission) -> None:
        night, job, theirs = self.night, self.night.jobs[name], self.judge.theirs.get(name)
        is_near = self.is_near(name)
        if name in self.unrecorded:
            self.disturbed.discard(name)
            self.doubts.clear(name)
            starting.submit(night, name, cause, given)
        elif (
            self._ahead_of(name)
            and theirs
            and (not is_near or self.now - theirs.at <= self.next_start[name] - self.now)
        ):
            self._use_up(name)
            self.answer(name)
        elif is_near and (night.unfinished_run(name) or self._would_begin_at_once(name)):
            self.agreed[name] = self.now, cause
            self._use_up(name)
        elif is_near:
            starting.submit(night, name, cause, given)
            if not night.unfinished_run(name) or night.boxes.is_running(name):
                self.agreed[name] = self.now, cause
        elif self.can_wait(name) and not night.unfinished_run(name) and self.now >= self.history.begin:
            self._submitted[name] = copy(job), self._our_start(name, cause)
            starting.submit(night, name, cause, given)
        else:
            ours = self._our_start(name, cause)
            self._use_up(name)
            self._refuse(name, ours)

    def answer(self, name: str) -> None:
        """The rules have come round to a start that the history made before them."""
        self.judge.we_start(name, Unmatched(self.now, ""))
        del self.ahead[name]
        self.seized.pop(name, None)

    def give_up_on(self, name: str) -> None:
        """The rules have not come round to it. It has used up what was due by then."""
        if self.ahead.pop(name, None):
            job, started = self.night.jobs[name], self.judge.theirs[name].at
            job.due, job.condition_came = [time for time in job.due if time > started], False
            self.seized.pop(name, None)
            self.judge.settle(name)

    def note_disturbance(self, name: str) -> None:
        for box in self.night.boxes.around(name):
            self.disturbed.add(box)
            if box in self.unrecorded:
                self.doubts.hidden[box] = f"the history does not have the runs of box {box}"

    def abandon(self, run: Run) -> None:
        """Ends a run whose result is unknown."""
        self.night.send(topics.LOCKS, Release(run=run.id))
        finish(self.night, run, Ending(Status.CANCELED, Cause.DATE), phase=Status.INACTIVE)
        deactivate_contents(self.night, run.job)
        self.box_endings.pop(run.job, None)

    def close_instant(self) -> None:
        """Runs that became ready together have no order. So one that was granted in vain lets its equals go first."""
        while self._set_aside:
            aside, self._set_aside, rivals = list(self._set_aside), {}, self._granted_instead
            self._is_second_try, self._granted_instead = True, []
            runs = [run for run in map(self.night.runs.get, aside) if run and run.stage is Stage.IN_LINE]
            for run in runs:
                self.night.send(topics.LOCKS, tries.ready(self.night, run))
            self.follow_up()
            for run in runs:
                if run.id in self.night.runs and any(self._outranks(run, rival) for rival in rivals):
                    self._refuse_run(run)
            self.follow_up()
            self._is_second_try = False
        self._granted_instead.clear()
        for name in list(self.seized)[:_MOST_WATCHED]:
            if (ahead := self._ahead_of(name)) and ahead.claim and self.would_fit(ahead.claim, [ahead.claim.run]):
                self.answer(name)

    def _outranks(self, run: Run, rival: Run) -> bool:
        """Whether the two want the same thing, and the rules clearly put the run first."""
        own, other = self.locks.claims.get(run.id), self.locks.claims.get(rival.id)
        if not (own and other and self.would_fit(own, [rival.id])):
            return False
        waited_longer = rival.submitted_at - run.submitted_at > self.tolerance
        return own.needs.priority > other.needs.priority or waited_longer

    def _ahead_of(self, name: str) -> Ahead | None:
        if name in self.ahead and not self.judge.may_yet_follow(name, self.now, self.turn_of(name)):
            self.give_up_on(name)
        return self.ahead.get(name)

    @contextmanager
    def _as_if_not_started(self, ahead: Ahead) -> Iterator[None]:
        """A member that had no turn coming can only get one as the job that it is now."""
        has_turn = ahead.before.phase is Status.ACTIVATED
        is_apart = ahead.claim or (self.night.job(ahead.before.name).box and not has_turn)
        with nullcontext() if is_apart else self.as_before(ahead.before, box_run=has_turn):
            yield

    def _box_is_ending(self, name: str) -> bool:
        """The other scheduler takes a moment to end a box, in which its waiting members start nothing."""
        if not self.box_endings or name in self.ahead or self.is_near(name):
            return False
        return any(box in self.box_endings for box in self.night.boxes.around(name))

    def _would_begin_at_once(self, name: str) -> bool:
        """Such a start is put off until its recorded time, unless that would let in a job that it keeps back."""
        if self.can_wait(name) or not (self.night.job(name).is_box or self.night.jobs[name].noexec):
            return False
        tests = (test for named in self.night.triggers.job_tests.get(name, {}).values() for test in named)
        return not any(map(is_guard, tests))

    def _our_start(self, name: str, cause: Cause) -> Unmatched:
        why = why_we_start(self.night, name, cause)
        if name not in self.history.outlines:
            why += f". The history does not mention {name}"
        return Unmatched(self.now, why, self.doubts.of_our_start(name), turn=self.turn_of(name))

    def _use_up(self, name: str) -> None:
        job = self.night.jobs[name]
        job.due, job.condition_came = job.due[1:], False
        self.turns_used[name] = self.turn_of(name)

    def _refuse(self, name: str, ours: Unmatched) -> None:
        self.give_up_on(name)
        self.note_disturbance(name)
        if ours.doubt:
            self.turns_used.pop(name, None)
        if (absence := self.doubts.of_absence(name)) and self.now >= self.history.begin:
            self.doubts.hidden[name] = absence
        if self.now < self.history.begin - self.tolerance and self.night.job(name).schedule is None:
            return  # It only follows from the state in which the replay begins.
        self.judge.we_start(name, replace(ours, at=self.now, doubt_if_alone=absence))

    def _refuse_run(self, run: Run) -> None:
        before, ours = self._submitted.pop(run.job)
        self.take_back(run, before)
        self.turns_used[run.job] = self.turn_of(run.job)
        self._refuse(run.job, ours)

    def _granted(self, run: Run, message: Granted | BoxGranted) -> None:
        if run.again or run.job not in self._submitted or self.is_near(run.job):
            self._submitted.pop(run.job, None)
            self.agreed[run.job] = self.now, run.cause
            self._granted_instead.append(run)
            if isinstance(message, Granted):
                super()._decide(topics.DEPENDENCIES, message)
        elif self._is_second_try:
            self._refuse_run(run)
            settle(self.night)
        else:
            self._set_aside[run.id] = None
            self.night.send(topics.LOCKS, Release(run=run.id))

    def _time_came(self, message: Due) -> None:
        name, night = message.job, self.night
        if name in self.disturbed and name in self.unrecorded and (run := night.unfinished_run(name)):
            self.abandon(run)
        if (ahead := self._ahead_of(name)) and not any(excluded_day(night, name, time) for time in message.times):
            with self._as_if_not_started(ahead):
                due.time_came(night, message)
        else:
            due.time_came(night, message)
        settle(self.night)

    def _decide(self, service: str, message: Message) -> None:
        night = self.night
        if service != topics.DEPENDENCIES:
            super()._decide(service, message)
        elif isinstance(message, Granted | BoxGranted):
            run = night.runs.of_try(message.try_id)
            if run and run.job != self.imposing and run.job not in self.unrecorded and not run.leaving:
                self._granted(run, message)
            else:
                super()._decide(service, message)
        elif isinstance(message, Due) and message.kind == "jobs" and message.job in night.jobs:
            self._time_came(message)
        elif isinstance(message, BoxRanTooLong | RetryIsDue) and self._is_recorded_box(night.runs[message.run].job):
            box = night.runs[message.run]
            if isinstance(message, RetryIsDue):
                self.agreed[box.job] = self.now, box.cause
            else:
                self.box_endings.setdefault(box.job, (self.now, tries.overrun(box.definition)))
        else:
            super()._decide(service, message)

    def _is_recorded_box(self, name: str) -> bool:
        return self.night.job(name).is_box and name not in self.unrecorded

    def _set_clock(self, moment: datetime) -> None:
        if moment > self.now:
            self.close_instant()
        super()._set_clock(moment)
