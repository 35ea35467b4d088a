"""Makes each recorded step happen at its time."""

from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from copy import copy
from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

from nightrun.errors import Refused
from nightrun.formats.history.times import DateOrder
from nightrun.formats.load import load_or_refuse
from nightrun.messages.commands import EndRun, ForceStart, MarkJobs, OffHold, StartJob
from nightrun.model.estate import Load
from nightrun.model.retry import Retry
from nightrun.model.status import Cause, Status
from nightrun.model.values import format_duration
from nightrun_dependencies.rules.boxes import results
from nightrun_dependencies.rules.commands import actions, marks, start
from nightrun_dependencies.rules.jobs import starting
from nightrun_dependencies.rules.jobs.statuses import change, review_boxes, timer_of
from nightrun_dependencies.rules.runs import retries, tries
from nightrun_dependencies.rules.runs.specification import time_limit
from nightrun_dependencies.rules.state.rows import Ending, Mark, Run, Stage
from nightrun_simulator.replay.doubts import Doubts
from nightrun_simulator.replay.explanations import known, why_we_wait
from nightrun_simulator.replay.history import History, input_of
from nightrun_simulator.replay.judge import FURTHEST_APART, Unmatched
from nightrun_simulator.replay.referee import Ahead, Referee
from nightrun_simulator.replay.report import Remarks, Report
from nightrun_simulator.replay.steps import FOR_EVER, Kind, RecordedTry, Step

_TICK = timedelta(microseconds=1)
_SLOWEST_RETRY = timedelta(minutes=5)
"""In CSV, a start that follows a failure within the retry's delay and this much is taken for the retry."""
_FIELD_OF_MARK = {"hold": "held", "ice": "iced", "noexec": "noexec"}
_COMMANDS: dict[str, type[StartJob | ForceStart | EndRun | OffHold | MarkJobs]] = {
    "start": StartJob,
    "force-start": ForceStart,
    "kill": EndRun,
    "off-hold": OffHold,
}
_BY = "the history"


def replay(
    paths: Sequence[Path], files: Sequence[Path], zone: str, tolerance: timedelta, dates: DateOrder | None = None
) -> Report:
    load = load_or_refuse(paths)
    with closing(History(files, load.definitions.jobs, ZoneInfo(zone), dates)) as history:
        begin, end = (moment.astimezone(ZoneInfo(zone)) for moment in (history.begin, history.end))
        report = Player(load, history, Report(begin, end, zone, tolerance)).play()
    defining = {origin.file for origins in load.origins.values() for origin in origins.values()}
    defining.update(path for path in load.paths if Path(path).is_file())
    report.definitions = [input_of(Path(file)) for file in sorted(defining) if Path(file).is_file()]
    report.history = [input_of(file) for file in files]
    return report


class Player(Referee):
    def __init__(self, load: Load, history: History, report: Report) -> None:
        super().__init__(history, report)
        self._running: dict[str, RecordedTry] = {}
        self._other_results = Remarks()
        self._refusals: dict[str, tuple[datetime, str]] = {}
        """Of operators' starts, which the other scheduler may have carried out."""
        self._lacks_retry: set[str] = set()
        self.define(load)
        self.doubts, self.night.referee = Doubts(self.night, history, self.tolerance), self
        for name in history.outlines.keys() & self.night.jobs.keys():
            self.unrecorded.update(box for box in self.night.boxes.around(name) if box not in history.outlines)
        self._depths = {name: len(list(self.night.boxes.around(name))) for name in self.night.jobs}
        for name, job in self.night.jobs.items():
            if job.held or job.iced or job.noexec:
                self.doubts.unseen.discard(name)

    def play(self) -> Report:
        for at, steps in self.history.instants():
            if at > self.history.end and not self.ahead:
                break
            self._play_instant(at, steps)
        self.advance_to(self.history.end + (FURTHEST_APART if self.ahead else _TICK))
        report = self.judge.finish()
        report.other_results = self._other_results.in_order()
        return report

    def _play_instant(self, at: datetime, steps: list[Step]) -> None:
        """A report has no order within a second. Steps that the rules are ready for go first, and then outer boxes."""
        if at > self.now:
            self.advance_to(at - _TICK)
            self._set_clock(at)
        steps.sort(key=lambda step: self._depths.get(step.name, 0))
        steps = self._take(steps, lambda step: self._is_ready(step) and step.kind is Kind.END)
        self.advance_to(at)
        for is_next in (self._is_command, self._is_no_end_of_box, lambda _: True):
            while len(steps) != len(steps := self._take(steps, self._is_ready)):
                pass
            if steps:
                steps = self._take(steps, is_next)

    def _take(self, steps: list[Step], is_next: Callable[[Step], bool]) -> list[Step]:
        """Gives those that are left. A job's starts and ends keep their order."""
        left: list[Step] = []
        waiting: set[str] = set()
        for step in steps:
            if (step.name in waiting and step.kind is not Kind.COMMAND) or not is_next(step):
                left.append(step)
                waiting.add(step.name)
            else:
                self._do(step)
                self.follow_up()
        return left

    def _is_ready(self, step: Step) -> bool:
        if step.kind is Kind.END:
            return step.name in self._running and (self._is_no_end_of_box(step) or step.name in self.box_endings)
        return step.name in self.agreed if step.kind is Kind.START else step.kind is Kind.GLOBAL

    @staticmethod
    def _is_command(step: Step) -> bool:
        return step.kind in (Kind.COMMAND, Kind.STATUS)

    def _is_no_end_of_box(self, step: Step) -> bool:
        return step.kind is not Kind.END or not self.night.job(step.name).is_box

    def _do(self, step: Step) -> None:
        name, mark = step.name, Mark(_BY, step.at)
        match step.kind:
            case Kind.START if step.recorded and name in self.night.jobs:
                self._start(name, step.recorded)
            case Kind.START:
                self.judge.cannot_tell.add(name, step.at, f"{name} has no definition here")
            case Kind.END if name in self._running and self._running[name].end == step.at:
                self._end(name, self._running.pop(name))
            case Kind.COMMAND:
                self._command(name, step.word)
            case Kind.STATUS:
                self._set_status(name, Status(step.word), mark)
            case Kind.MARK | Kind.UNMARK:
                self._mark(
                    name, step.word, Mark(_BY, max(step.at, self.history.begin)) if step.kind is Kind.MARK else None
                )
            case Kind.DOUBT if step.word:
                self._lose_sight(name, step.word)
            case Kind.DOUBT:
                self.doubts.lost.pop(name, None)
            case Kind.GLOBAL:
                actions.set_global(self.night, name, step.word, mark)

    def _start(self, name: str, recorded: RecordedTry) -> None:
        night, job = self.night, self.night.jobs[name]
        agreed, run = self.agreed.pop(name, None), night.unfinished_run(name)
        if not self._awaits_retry(run):
            self.give_up_on(name)
        self.next_start[name] = recorded.next_start or FOR_EVER
        self._judge_start(name, recorded, agreed[0] if agreed else None)
        if run and self._running.pop(name, None):
            self.abandon(run)
        if recorded.end != recorded.start and not night.job(name).is_box:
            job.noexec = None
        due, condition_came = list(job.due), job.condition_came
        self.imposing = name
        if agreed and not night.unfinished_run(name) and not (job.noexec and job.ended_at == agreed[0]):
            starting.submit(night, name, agreed[1])
            self.follow_up()
        if night.unfinished_run(name) or not agreed:
            run = self.impose_start(name)
        self.imposing = None
        if name in self.ahead:
            job.due, job.condition_came = due, condition_came
        if run and recorded.hides_tries:
            run.try_number = recorded.number or 1
        self._running[name], self.doubts.idle_until[name] = recorded, recorded.last_until
        self.doubts.clear(name)

    def _judge_start(self, name: str, recorded: RecordedTry, ours: datetime | None) -> None:
        judge, run, at = self.judge, self.night.unfinished_run(name), recorded.start
        claim = self.locks.claims.get(run.id) if run and run.stage is Stage.IN_LINE else None
        if ours is None and claim and self.would_fit(claim, self._runs_not_begun()):
            ours = self.now
        if at < self.history.begin:
            judge.cannot_tell.add(name, at, f"{name} ran so long before the first report that little else is known")
        elif name in self.unsupported:
            why = known(f"{name} fails as it starts", "; ".join(self.unsupported[name]))
            judge.missing(name, Unmatched(at, why, source=recorded.place))
        elif run and self._awaits_retry(run):
            self._judge_retry(run, recorded, ours)
        elif ours:
            judge.same(name)
        else:
            theirs = Unmatched(at, self._why_not(name), self.doubts.of_their_start(name), None, self.turn_of(name))
            if recorded.hides_tries:
                theirs.doubt_if_alone = f"a summary shows only one of the tries of {name}"
            judge.they_start(name, replace(theirs, source=recorded.place))
            self.ahead[name] = Ahead(copy(self.night.jobs[name]), copy(claim))
            self.seized |= {name: None} if claim else {}
            self.note_disturbance(name)

    def _awaits_retry(self, run: Run | None) -> bool:
        return run is not None and run.again is not None and run.job not in self._running

    def _runs_not_begun(self) -> list[int]:
        return [run.id for run in map(self.night.unfinished_run, self.agreed) if run]

    def _why_not(self, name: str) -> str:
        why = why_we_wait(self.snapshot(), name)
        at, refusal = self._refusals.pop(name, (self.now, ""))
        if refusal and self.now - at <= self.tolerance:
            return known(refusal, "Nightrun refuses a command that it cannot carry out")
        return why

    def _judge_retry(self, run: Run, recorded: RecordedTry, ours: datetime | None) -> None:
        name, theirs = run.job, Unmatched(recorded.start, "", source=recorded.place)
        if name in self._lacks_retry:
            self.judge.missing(name, replace(theirs, why=f"{name} has used all the tries that its definition allows"))
            return
        timer = self.night.timers.get(timer_of(run))
        failures = run.try_number - (run.stage is not Stage.RESTING)
        why = (
            f"{name} tries again {format_duration(run.definition.retry.delay_after(failures))} after failure {failures}"
        )
        ours = ours or (timer.at if timer else self.now)
        self.judge.compare(name, replace(theirs, why=why), Unmatched(ours, why))

    def _end(self, name: str, recorded: RecordedTry) -> None:
        if (run := self.night.unfinished_run(name)) is None:
            return
        status, code = recorded.status, recorded.exit_code
        if status is None:
            decided = self.box_endings.get(name)
            has_failed = not run.definition.succeeds_with(code) if code is not None else False
            status = decided[1].status if decided else Status.FAILURE if has_failed else Status.SUCCESS
            if code is None and not decided:
                self.doubts.lost[name] = f"the history does not give the result of {name}"
        ending = Ending(status, Cause.EXIT, "as recorded", code, recorded.end)
        if recorded.start >= self.history.begin and (other := self._other_result(run, recorded, status)):
            self._other_results.add(name, self.now, other)
        self.box_endings.pop(name, None)
        self.disturbed.discard(name)
        self._lacks_retry.discard(name)
        if status is Status.FAILURE and self._is_tried_again(run, recorded):
            self._rest(run, ending)
        else:
            (results.close_box if run.stage is Stage.OPEN else tries.end_last_try)(self.night, run, ending)

    def _rest(self, run: Run, ending: Ending) -> None:
        definition = run.definition
        if not definition.retry.allows_after(run.try_number):
            self._lacks_retry.add(run.job)
            run.definition = definition.model_copy(update={"retry": Retry(tries=run.try_number + 1)})
        (results.rest if run.stage is Stage.OPEN else retries.end_try)(self.night, run, ending)
        run.definition = definition

    def _is_tried_again(self, run: Run, recorded: RecordedTry) -> bool:
        """By the history. A retry that only Nightrun would make is a difference."""
        policy, name = run.definition.retry, run.job
        would_retry, due = policy.allows_after(run.try_number), self.now + policy.delay_after(run.try_number)
        is_soon = recorded.next_start is not None and recorded.next_start <= due + self.tolerance + _SLOWEST_RETRY
        if recorded.is_retried or (recorded.number is None and would_retry and is_soon):
            return True
        if would_retry:
            why = f"Nightrun tries {name} again, as try {run.try_number} of {policy.tries} has failed"
            doubt = f"no report covers the retry of {name}" if due > recorded.last_until else None
            self.judge.extra(name, Unmatched(due, why, doubt))
        return False

    def _other_result(self, run: Run, recorded: RecordedTry, status: Status) -> str | None:
        job, ours = run.definition, status
        if job.is_box:
            if run.job in self.disturbed or self.doubts.is_about_members_of(run.job):
                return None
            if (decided := self.box_endings.get(run.job)) is None:
                return None if status is Status.TERMINATED else f"it ended as {status}, but Nightrun keeps it open"
            if self.now - decided[0] > self.tolerance:
                return f"Nightrun ends it earlier, as {decided[1].status}"
            ours = decided[1].status
        elif (limit := time_limit(job)) and self.now - recorded.start > limit + self.tolerance:
            return None if recorded.hides_tries else f"Nightrun ends it earlier, as {tries.overrun(job).message}"
        elif recorded.exit_code is not None and status is not Status.TERMINATED:
            ours = Status.SUCCESS if job.succeeds_with(recorded.exit_code) else Status.FAILURE
        return None if ours is status else f"it ended as {status}, and in Nightrun as {ours}"

    def _command(self, name: str, verb: str) -> None:
        if verb in ("start", "force-start") and not self.night.unfinished_run(name):
            self._start_by_hand(name, Cause(verb))
        elif verb not in ("start", "kill") or name in self.unrecorded:  # The recorded end says what came of a kill.
            self.perform(_COMMANDS.get(verb, MarkJobs).model_validate({"command": verb, "job": name}))

    def _start_by_hand(self, name: str, cause: Cause) -> None:
        night, job = self.night, self.night.jobs[name]
        try:
            if cause is Cause.START:
                given = start.check_start(night, job, StartJob(job=name))[0]
            else:
                given = start.check_force_start(night, job, ForceStart(job=name))
        except Refused as refusal:
            self._refusals[name] = self.now, str(refusal)
            return
        job.held = None
        if job.iced:
            marks.thaw(night, job, cause)
        change(night, job, job.phase, Cause.DATE)
        if name not in self.agreed:
            self.decide_start(name, cause, given)

    def _set_status(self, name: str, status: Status, mark: Mark) -> None:
        job = self.night.jobs[name]
        is_echo = job.status is status and job.ended_at is not None and self.now - job.ended_at <= self.tolerance
        if not is_echo:
            with suppress(Refused):
                actions.set_status(self.night, job, status, mark)
                job.ended_at = mark.at if status is not Status.INACTIVE else job.ended_at
                self.doubts.clear(name)

    def _mark(self, name: str, which: str, mark: Mark | None) -> None:
        """Its time is unknown, so it is no news to dependants."""
        job = self.night.jobs[name]
        if (getattr(job, _FIELD_OF_MARK[which]) is None) != (mark is None):
            setattr(job, _FIELD_OF_MARK[which], mark)
            is_reset = which == "ice" and not self.night.unfinished_run(name)
            change(self.night, job, Status.INACTIVE if is_reset else job.phase, Cause.DATE)
            review_boxes(self.night, name)
            if mark and which != "noexec":
                self.doubts.unseen.discard(name)

    def _lose_sight(self, name: str, reason: str) -> None:
        self.doubts.lost[name] = reason
        recorded = self._running.get(name)
        if recorded and recorded.end is None and (run := self.night.unfinished_run(name)):
            del self._running[name]
            self.abandon(run)
