"""Finds what a job waits behind that only a person can clear."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import NamedTuple

from nightrun.closure import closure
from nightrun.messages.commands import (
    Action,
    Complete,
    ConfirmOrder,
    ForceStart,
    InstanceStatus,
    OffHold,
    PostNotice,
    RaiseEvent,
    Rerun,
    Resume,
    SetGlobal,
    StartJob,
)
from nightrun.messages.reported import ReportedJob
from nightrun.model.conditions import COMPARISONS, GlobalTest, JobTest, as_text, tests
from nightrun.model.status import FAILED, Status
from nightrun_dependencies.rules.commands.reruns import box_to_rerun
from nightrun_dependencies.rules.jobs.conditions import unmet
from nightrun_dependencies.rules.orders.ahead import jobs_before, steps_ahead_of
from nightrun_dependencies.rules.state.night import Night
from nightrun_locks.rules.queueing.waits import assess
from nightrun_queries.snapshot import Snapshot
from nightrun_simulator.forecast.outlook import Outlook
from nightrun_simulator.forecast.plans import Forecast, Goal, PlannedRun

ANY = "*"
"""In a cure, for the id of whichever order or notice turns out to be meant."""


class Blocker(NamedTuple):
    job: str
    what: str
    """Words that follow the job's name."""
    cure: Action | None = None
    """None if an agent must come back."""
    keeps_running: bool = False
    """It delays the job's end, and not its start."""
    not_before: datetime | None = None
    """An earlier cure would start a run for an earlier deadline."""

    def __str__(self) -> str:
        return self.what if isinstance(self.cure, Resume) else f"{self.job} {self.what}"


class _Need(NamedTuple):
    job: str
    must_end: bool


class Search:
    """For what keeps jobs from being under way by one time."""

    def __init__(self, snapshot: Snapshot, forecast: Forecast, by: datetime, since: datetime | None = None) -> None:
        """With `since`, they need a run that is yet to be started, and no earlier than that."""
        self._night, self._ledger, self._forecast, self._by = snapshot.night, snapshot.locks, forecast, by
        self._seen: set[_Need] = set()
        self._since = since
        self.found: list[Blocker] = []
        self.failing: list[PlannedRun] = []
        """Runs on the way that the forecast itself expects to fail."""

    def look_behind(self, job: str, *, must_end: bool = True) -> None:
        if self._night.pause and not self._seen:
            self.found.append(Blocker(job, "the scheduler is paused", Resume()))
        closure([_Need(job, must_end)], self._behind)

    def _behind(self, need: _Need) -> Iterator[_Need]:
        night, name = self._night, need.job
        if need in self._seen or name not in night.jobs or night.jobs[name].iced:
            return
        self._seen.add(need)
        job, definition = night.jobs[name], night.job(name)
        runs = (run for run in self._forecast.runs_of(name) if not (self._since and run.end and run.end < self._since))
        planned = next((run for run in runs if run.ready.since <= self._by), None)
        if planned and (planned.end and planned.status not in FAILED if need.must_end else planned.start):
            return
        is_failed = job.phase in FAILED and not (planned or self._since or self._starts_afresh(name))
        self.failing += [planned] if planned and planned.failure and not planned.is_box else []
        for unset in (used for used in definition.globals_used() if used not in night.globals):
            self.found.append(
                Blocker(name, f"needs the global {unset}, which is not set", SetGlobal(name=unset, value=""))
            )
        self.found += self._own(name, planned.status if planned else job.status, is_failed=is_failed)
        # A member that has failed dooms its box while the other members still run.
        is_doomed = need.must_end and night.boxes.is_running(name) and not definition.box_success
        if is_failed or is_doomed:
            yield from (_Need(member, True) for member in night.in_order(night.boxes.members[name].failed))
        if definition.is_box and need.must_end:
            is_open = night.boxes.is_running(name)
            members = night.in_order(night.boxes.members[name].open) if is_open else night.boxes.members_of(name)
            yield from (_Need(member, True) for member in members)
        if planned:
            yield from self._holders(name)
        elif not is_failed or not need.must_end:
            yield from self._before(name)

    def _own(self, name: str, status: Status, *, is_failed: bool) -> Iterator[Blocker]:
        night = self._night
        if status is Status.ON_HOLD or night.jobs[name].held:
            yield Blocker(name, "is on hold" if night.jobs[name].held else "will be put on hold", OffHold(job=name))
        elif status is Status.WAITING:
            yield Blocker(name, "waits for `complete`", Complete(job=name), keeps_running=True)
        elif status is Status.UNKNOWN:
            yield Blocker(name, "was sent to an agent that is silent", keeps_running=True)
        elif status is Status.PEND_MACH:
            yield Blocker(name, "needs an agent that is silent, offline or missing")
        elif status is Status.OVERDUE:
            yield Blocker(name, "has missed its window", ForceStart(job=name))
        if is_failed and not night.boxes.members[name].failed:
            yield failure(self._night, name)

    def _starts_afresh(self, name: str) -> bool:
        """Whether its failure is of a run of its box that another will follow in time."""
        boxes = [box for box in self._night.boxes.around(name) if not self._night.boxes.is_running(box)]
        return any(run.ready.since <= self._by for box in boxes for run in self._forecast.runs_of(box))

    def _holders(self, name: str) -> Iterator[_Need]:
        ledger = self._ledger
        for run in ledger.waiting_runs.get(name, ()):
            for demand in assess(ledger, ledger.claims[run]).blocked:
                holders = ledger.holders.get(demand.semaphore, ())
                yield from (_Need(ledger.claims[each].job, True) for each in holders if isinstance(each, int))

    def _before(self, name: str) -> Iterator[_Need]:
        """Of a job that has no run to come."""
        night = self._night
        job, definition, condition = night.jobs[name], night.job(name), night.triggers.conditions.get(name)
        if definition.box and not night.boxes.is_running(definition.box):
            yield _Need(definition.box, False)
        if definition.on_event and not job.raises:
            self._needs_trigger(
                name, f"waits for the event {definition.on_event}", RaiseEvent(event=definition.on_event)
            )
        is_triggered = not (definition.box or definition.schedule or definition.on_event or job.condition_came)
        if condition is None:
            if name in night.chains.by_job and (waits := list(self._waits_of_orders(name))):
                self.found += [each for each in waits if isinstance(each, Blocker)]
                yield from (each for each in waits if isinstance(each, _Need))
            elif is_triggered:
                self._needs_trigger(name, "waits to be started", StartJob(job=name))
            return
        missing = unmet(night, condition, name)
        # A result that holds now is of no use if its job's box will start again, or if only a new one starts this job.
        anew = list(tests(condition)) if is_triggered and not missing else []
        for test in tests(condition):
            if isinstance(test, JobTest) and test.instance:
                if test in (*missing, *anew) and test.kind not in "ft":
                    self._needs_trigger(name, f"needs {as_text(test)} of another instance", self._result_for(test))
            elif isinstance(test, JobTest) and test.job in night.jobs:
                box = night.job(test.job).box
                if test in (*missing, *anew) or (box and box == definition.box and not night.boxes.is_running(box)):
                    yield from [_Need(test.job, True)] if test.kind not in "ft" else ()
            elif isinstance(test, GlobalTest) and test in (*missing, *anew) and test.comparison in ("=", "<=", ">="):
                self._needs_trigger(name, f"needs {as_text(test)}", SetGlobal(name=test.name, value=test.value))

    def _waits_of_orders(self, name: str) -> Iterator[Blocker | _Need]:
        """The questions and notices that stand between orders and a job, whether or not an order has come to them."""
        night = self._night
        for chain, label, step in steps_ahead_of(night, name):
            if step.prompt:
                what = f"waits for confirm-order at step {label} of {chain}"
                yield Blocker(name, what, ConfirmOrder(chain=chain, order=ANY, step=label))
            for board in step.boards if step.expect else ():
                jobs = [job for place in night.chains.posting.get(board, ()) for job in jobs_before(night, *place)]
                if jobs:
                    yield from (_Need(job, True) for job in jobs)
                else:
                    yield Blocker(name, f"waits for a notice on {board}", PostNotice(board=board, notice=ANY))

    def _result_for(self, test: JobTest) -> InstanceStatus:
        code = next(
            code for code in (test.code, test.code + 1, test.code - 1) if COMPARISONS[test.comparison](code, test.code)
        )
        end = self._since or self._night.now
        reported = ReportedJob.model_construct(job=test.job, status=Status.SUCCESS, end=end, exit_code=code)
        return InstanceStatus.model_construct(instance=test.instance or "", jobs=(reported,))

    def _needs_trigger(self, name: str, what: str, cure: Action) -> None:
        self.found.append(Blocker(name, what, cure, not_before=self._since))


def search_for(outlook: Outlook, forecast: Forecast, goal: Goal, begun: dict[object, Search]) -> Search:
    """Deadlines of the same time share a search, which is kept in `begun`."""
    now = outlook.now
    key = max(goal.at, now), goal.counts_from if goal.counts_from and goal.counts_from > now else None
    search = begun.get(key) or begun.setdefault(key, Search(outlook.snapshot, forecast, *key))
    search.look_behind(goal.job, must_end=goal.kind == "must_complete")
    return search


def found_by(searches: Iterable[Search]) -> list[Blocker]:
    return list({(str(each), each.not_before): each for search in searches for each in search.found}.values())


def failure(night: Night, name: str) -> Blocker:
    box = box_to_rerun(night, name)
    cure = Rerun.model_validate({"job": box.name, "from": name}) if box else ForceStart(job=name)
    if night.jobs[name].leftover and night.job(name).for_each:
        cure = Rerun(job=name, failed_items=True)
    return Blocker(name, f"has ended as {night.jobs[name].phase}", cure)
