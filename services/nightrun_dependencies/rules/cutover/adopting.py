"""Makes jobs' rows say what the other scheduler did, as if it had been done here. Nothing follows from it."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from datetime import UTC, date, datetime
from typing import NamedTuple

from nightrun.messages.reported import ReportedJob
from nightrun.messages.services import Served
from nightrun.model.status import FAILED, FINAL, RUNNING, Cause, Status
from nightrun_dependencies.rules.cutover import limits
from nightrun_dependencies.rules.jobs import dates
from nightrun_dependencies.rules.jobs.events import record_import
from nightrun_dependencies.rules.jobs.obstacles import obstacles
from nightrun_dependencies.rules.state.night import Night
from nightrun_dependencies.rules.state.rows import JobState, Mark, Run, Stage

MARKED_BY = "import-state"
"""A later import may clear such a mark, but no other."""
_THERE = "it was so in the other scheduler"
RUNNING_THERE = (
    "it was running in the other scheduler: import again when it has ended, or give its result with set-status"
)
_READY_THERE = "it was ready in the other scheduler, and had not started"
LONG_AGO = datetime.min.replace(tzinfo=UTC)

Reports = Mapping[str, ReportedJob]


class _Wanted(NamedTuple):
    reported: ReportedJob
    phase: Status
    day: date | None
    run: int | None
    box_run: int | None


def is_adopted(run: Run) -> bool:
    """A box that was running there. It has no process, and holds nothing."""
    return run.cause is Cause.IMPORT_STATE


def adopt(state: Night, reports: Reports, served: Mapping[str, Served]) -> int:
    """Returns how many jobs have changed. They do so in the order in which they ended."""
    wanted: dict[str, _Wanted] = {}
    for name in sorted(reports, key=lambda name: sum(1 for _ in state.boxes.around(name))):
        wanted[name] = _wanted(state, reports[name], wanted)
        if wanted[name].day != state.jobs[name].date:
            dates.keep_for_a_rerun(state, state.jobs[name])
    # Of those that ended in one second, a box comes after its members.
    inner_first = reversed(wanted.values())
    in_order = sorted(inner_first, key=lambda each: each.reported.latest or LONG_AGO)
    known_runs, were_due = set(state.runs), {name for name in reports if state.jobs[name].due}
    changed = sum(
        _adopt(state, state.jobs[each.reported.job], each, reports, served.get(each.reported.job)) for each in in_order
    )
    # Only now, so that members that have met their deadlines are seen to have.
    for run in [run for run in state.runs.values() if run.id not in known_runs]:
        limits.watch(state, run, served.get(run.job), was_due_here=run.job in were_due and not state.jobs[run.job].due)
    return changed


def hold_ready_members(state: Night, reports: Reports) -> list[str]:
    """Each is where a running box goes on, and the other scheduler may be starting it at this moment."""
    for name in reports:
        job, definition = state.jobs[name], state.job(name)
        if job.phase is not Status.ACTIVATED or (definition.schedule and not job.due):
            continue
        if (job.raises or not definition.on_event) and not next(obstacles(state, name), None):
            job.held = Mark(MARKED_BY, state.now, _READY_THERE)
            _publish(state, job)
    return [name for name in reports if (held := state.jobs[name].held) and held.comment == _READY_THERE]


def _wanted(state: Night, reported: ReportedJob, outer: Mapping[str, _Wanted]) -> _Wanted:
    job, definition, start = state.jobs[reported.job], state.job(reported.job), reported.start
    boxes = [outer[box] for box in state.boxes.around(job.name) if box in outer]
    box = outer.get(definition.box or "")
    is_live = box.phase in (Status.RUNNING, Status.ACTIVATED) if box else state.boxes.is_live(definition.box)
    is_from_before = reported.latest is not None and any(
        each.reported.start and reported.latest < each.reported.start for each in boxes
    )
    # A list of runs has no row for a member that never got its turn, so its last is of an earlier night.
    missed_its_turn = is_from_before and (is_live or any(each.phase in FAILED for each in boxes))
    if reported.status in FINAL and not missed_its_turn:
        phase = reported.status
    elif reported.status in RUNNING and definition.is_box and start:
        phase = Status.RUNNING
    elif not is_live or reported.status in (Status.INACTIVE, Status.ON_ICE):
        phase = Status.INACTIVE
    elif reported.status is Status.ON_HOLD and reported.end and reported.exit_code == 0 and not is_from_before:
        phase = Status.SUCCESS  # It was put on hold after its turn.
    else:
        phase = Status.ACTIVATED
    shared = box if box and not is_from_before else None
    moment = start or reported.end
    day = (shared and shared.day) or (moment and dates.business_date(state, definition, moment))
    if not start or not (phase in FINAL or phase is Status.RUNNING):
        return _Wanted(reported, phase, day, None, None)
    was_adopted = (
        job.imported_in and job.run and job.started_at == start and (job.phase in FINAL or job.run in state.runs)
    )
    return _Wanted(reported, phase, day, job.run if was_adopted else state.count("run"), shared and shared.run)


def _adopt(state: Night, job: JobState, wanted: _Wanted, reports: Reports, served: Served | None) -> bool:
    reported, before = wanted.reported, replace(job)
    _take_marks(state, job, reported, reports)
    _forget_served_starts(job, reported, served.until if served else None)
    has_result = wanted.phase in FINAL
    job.phase, job.exit_code = wanted.phase, reported.exit_code if has_result else None
    if reported.latest:
        job.started_at, job.ended_at, job.date = reported.start, reported.end, wanted.day
    job.message = None if wanted.phase not in FAILED else "so it was in the other scheduler"
    if job.message and job.exit_code is not None:
        job.message = f"it exited with code {job.exit_code} in the other scheduler"
    job.owed_by, job.sits_out, job.excused = None, False, None
    if (job.phase, job.started_at, job.ended_at, job.exit_code) != (
        before.phase, before.started_at, before.ended_at, before.exit_code,
    ):  # fmt: skip
        _take_run(state, job, wanted)
        if reported.latest:
            job.began_in = job.ended_in = job.imported_in = state.counted("event") + 1
    if job == before:
        return False
    _publish(state, job)
    return True


def _publish(state: Night, job: JobState) -> None:
    previous, job.status = job.status, job.shown_status()
    state.boxes.tally(state.jobs.put(job))
    record_import(state, job, previous)


def _take_marks(state: Night, job: JobState, reported: ReportedJob, reports: Reports) -> None:
    def marked(here: Mark | None, reason: str | None, through: str | None = None) -> Mark | None:
        if here and (here.by != MARKED_BY or (here.comment, here.through) == (reason, through)):
            return here
        return Mark(MARKED_BY, state.now, reason, through) if reason else None

    def inherited(here: Mark | None, sources: Iterator[str]) -> Mark | None:
        outermost = next(sources, None)
        return marked(here, outermost and _THERE, None if outermost == job.name else outermost)

    inwards = [reports[name] for name in (job.name, *state.boxes.around(job.name)) if name in reports][::-1]
    job.iced = inherited(job.iced, (each.job for each in inwards if each.status is Status.ON_ICE))
    job.noexec = inherited(job.noexec, (each.job for each in inwards if each.noexec or each.status is Status.ON_NOEXEC))
    if reported.status is Status.ON_HOLD:
        job.held = marked(job.held, _THERE)
    elif reported.status in RUNNING and not (state.job(job.name).is_box and reported.start):
        job.held = marked(job.held, RUNNING_THERE)
    elif reported.status in (*FINAL, Status.INACTIVE, Status.ON_ICE) or not (
        job.held and job.held.comment == _READY_THERE
    ):
        job.held = marked(job.held, None)


def _forget_served_starts(job: JobState, reported: ReportedJob, until: datetime | None) -> None:
    """The other scheduler had the same times, and its last start stands for all before it."""
    if job.iced:
        job.due, job.outage, job.raises, job.condition_came = [], None, 0, False
        job.raised_with = []
    elif start := reported.start or reported.end:
        job.due = [time for time in job.due if time > (until or start)]
        if job.outage and job.outage.first <= (until or start):
            job.outage = None
        if start != (job.started_at or job.ended_at):
            job.condition_came = False


def _take_run(state: Night, job: JobState, wanted: _Wanted) -> None:
    """`rerun` reopens a box's run, and reports show a job's."""
    if old := state.unfinished_run(job.name):
        limits.stop_watching(state, old)
        state.runs.unindex(old)
        old.stage, old.status, old.ended_at = Stage.OVER, Status.CANCELED, state.now
        old.message = "a later import has replaced it"
        state.runs.archive(old)
    if not (wanted.run and job.started_at):
        return
    run = Run(wanted.run, job.name, state.job(job.name), wanted.box_run, Cause.IMPORT_STATE, job.started_at)
    run.status, run.date, run.started_at = job.phase, job.date, job.started_at
    run.generation = run.known_in = state.generation
    job.run, job.try_number = run.id, run.try_number
    if job.phase is Status.RUNNING:
        run.stage = Stage.OPEN
        state.runs.index(state.runs.put(run))
    else:
        run.stage, run.ended_at = Stage.OVER, job.ended_at or job.started_at
        run.exit_code, run.message = job.exit_code, job.message
        state.runs.archive(run)
