"""`import-state`: decides what is taken over from another scheduler, and what is left as it is here."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from datetime import datetime

from nightrun.messages.commands import ImportState
from nightrun.messages.reported import ReportedGlobal, ReportedJob
from nightrun.messages.services import Served
from nightrun.model.conditions import JobTest, tests
from nightrun.model.status import FINAL, IN_LINE, RUNNING, Cause, Status
from nightrun.wording import counted
from nightrun_dependencies.rules.commands.actions import Done, set_global
from nightrun_dependencies.rules.cutover import adopting, limits, start_times
from nightrun_dependencies.rules.cutover.clocks import refuse_the_future
from nightrun_dependencies.rules.jobs.dates import business_date
from nightrun_dependencies.rules.jobs.obstacles import obstacles
from nightrun_dependencies.rules.jobs.statuses import finish
from nightrun_dependencies.rules.state.night import DURATIONS_IMPORTED, Night
from nightrun_dependencies.rules.state.rows import Ending, ImportedDuration, Mark, Run, Stage

_LONGEST_LIST = 60_000
"""Characters, so that the reply fits on its topic."""

_RUNNING = "Running there (import again when they have ended)"
_READY = "Ready there but not started, so on hold here (`off-hold` goes on)"
_OWN_TIME = "Waiting for their own time in a running box"
_KEPT_BACK = "Due there but kept back by a condition, a hold or a box, so they start here when that clears"
_UNSERVED = "Not started there at their last time, and will not start here (`nightrun start JOB` starts one)"
_PAST_A_LIMIT = "Running boxes past a limit, which will not end them or warn here (`nightrun kill BOX` ends one)"
_OWED = "Not started there, though ready or queued (`start` them if they are to run)"
_DUE = "Due here and not started there, so still due"
_UNDER_WAY = "Left alone, as a run is under way here"
_NEWER = "Left alone, as the result here is newer"
_MARKED = "Still on hold, ice or noexec here, though not there"
_NEWER_GLOBAL = "Globals left alone, as the value here is newer"
_UNKNOWN = "Unknown here"
_TITLES = (
    _RUNNING, _PAST_A_LIMIT, _READY, _OWN_TIME, _KEPT_BACK, _UNSERVED, _OWED, _DUE,
    _UNDER_WAY, _NEWER, _MARKED, _NEWER_GLOBAL, _UNKNOWN,
)  # fmt: skip

Lists = defaultdict[str, list[str]]


def import_state(state: Night, command: ImportState, mark: Mark, times: Mapping[str, Served]) -> Done:
    refuse_the_future(state, ((each.job, each.latest) for each in command.jobs))
    refuse_the_future(state, ((each.name, each.set_at) for each in command.globals))
    lists: Lists = defaultdict(list)
    lists[_UNKNOWN] = [each.job for each in command.jobs if each.job not in state.jobs]
    reports = {each.job: each for each in command.jobs if each.job in state.jobs}
    served = list(runs_served(state, reports))
    taken = _not_overtaken(state, reports, {run.id for run in served}, lists)
    for run in served:
        if run.job in taken:
            ending = Ending(Status.CANCELED, Cause.IMPORT_STATE, "the other scheduler has served this start")
            finish(state, run, ending, phase=Status.INACTIVE)
    values = sum(_take_global(state, each, mark, lists) for each in command.globals)
    changed = adopting.adopt(state, taken, times)
    owed = {
        name: start_times.take_over(state, name, time)
        for name, reported in taken.items()
        if name in times and (time := times[name].unserved) and start_times.is_unserved(state, reported, time)
    }
    lists[_READY] = adopting.hold_ready_members(state, taken)
    for name in owed.keys() & lists[_READY]:
        del owed[name]
    _take_durations(state, command)
    # Whatever all this has made true was true there, and has been acted on there.
    state.agenda.jobs.clear()
    state.agenda.triggered.clear()
    for reported in taken.values():
        for title in _remarks(state, reported, owed.get(reported.job)):
            lists[title].append(reported.job)
        box_run = state.unfinished_run(reported.job)
        if box_run and (passed := " and ".join(limits.passed(state, box_run, times.get(reported.job)))):
            lists[_PAST_A_LIMIT].append(f"{reported.job} ({passed})")
    summary = (
        f"imported {counted(len(taken), 'job')} ({changed:,} changed), {counted(values, 'global')} and the durations "
        f"of {counted(sum(_takes_time(state, name) for name in command.durations), 'job')}"
    )
    return Done("\n".join([summary, *(f"{title}: {_listed(lists[title])}" for title in _TITLES if lists[title])]))


def runs_served(state: Night, reports: Mapping[str, ReportedJob]) -> Iterator[Run]:
    """Those that a condition submitted in this pause, for an occurrence that the other scheduler has acted on."""
    for run in state.runs.values() if state.pause else ():
        start = reports[run.job].start if run.job in reports else None
        is_waiting = run.stage in (Stage.IN_LINE, Stage.PARKED) and not run.started_at and not run.definition.box
        if not (start and is_waiting and run.cause is Cause.CONDITION):
            continue
        if start >= min(run.submitted_at, max(_occurrences(state, run.job, reports), default=run.submitted_at)):
            yield run


def _occurrences(state: Night, name: str, reports: Mapping[str, ReportedJob]) -> Iterator[datetime]:
    """When each thing that its condition names last changed, there or here."""
    for test in tests(state.triggers.conditions[name]) if name in state.triggers.conditions else ():
        if isinstance(test, JobTest):
            here, there = (
                (state.foreign_jobs if test.instance else state.jobs).get(test.subject),
                reports.get(test.subject),
            )
            yield from filter(None, (here and here.ended_at, there and there.end))
        elif test.name in state.globals:
            yield state.globals[test.name].set_at


def _not_overtaken(
    state: Night, reports: Mapping[str, ReportedJob], served: set[int], lists: Lists
) -> dict[str, ReportedJob]:
    """A box goes with all its members, so that two schedulers' runs are never mixed in one."""
    as_of = max(filter(None, (each.latest for each in reports.values())), default=adopting.LONG_AGO)
    busy = {run.job for run in state.runs.values() if run.id not in served and not adopting.is_adopted(run)}
    busy.update(name for name in reports if state.jobs[name].ordinary)
    busy = {(name, *state.boxes.around(name))[-1] for name in busy}
    newer = {name for name, reported in reports.items() if _is_newer(state, reported, reports, as_of)}
    taken = {}
    for name, reported in reports.items():
        outwards = (name, *state.boxes.around(name))
        if outwards[-1] in busy:
            lists[_UNDER_WAY].append(name)
        elif not newer.isdisjoint(outwards):
            lists[_NEWER].append(name)
        else:
            taken[name] = reported
        if reported.status in RUNNING:
            lists[_RUNNING].append(name)
    return taken


def _is_newer(state: Night, reported: ReportedJob, reports: Mapping[str, ReportedJob], as_of: datetime) -> bool:
    job = state.jobs[reported.job]
    if not (job.ended_in and (here := job.ended_at or job.started_at)):
        return False
    there = reported.latest
    if reported.status not in FINAL | RUNNING:
        # Such a status has no time of its own, but it is no older than the start of the box.
        starts = (reports[box].start for box in state.boxes.around(job.name) if box in reports)
        there = max(filter(None, (there, *starts)), default=as_of)
    return here > (there or as_of)


def _take_global(state: Night, reported: ReportedGlobal, mark: Mark, lists: Lists) -> bool:
    here = state.globals.get(reported.name)
    if here and here.value == reported.value:
        return True
    if here and reported.set_at and here.set_at > reported.set_at:
        lists[_NEWER_GLOBAL].append(reported.name)
        return False
    set_global(state, reported.name, reported.value, Mark(mark.by, reported.set_at or mark.at))
    return True


def _take_durations(state: Night, command: ImportState) -> None:
    for name, samples in command.durations.items():
        for start, seconds in samples if _takes_time(state, name) else ():
            day = business_date(state, state.job(name), start)
            state.imported_durations.archive(ImportedDuration(name, start, seconds, day))
    if command.durations:
        state.count(DURATIONS_IMPORTED)


def _takes_time(state: Night, name: str) -> bool:
    """A box lasts as long as its members do."""
    return name in state.jobs and not state.job(name).is_box


def _remarks(state: Night, reported: ReportedJob, owes_its_time: bool | None) -> Iterator[str]:
    """`owes_its_time` is None unless a time has passed unserved before the job came here."""
    job, definition = state.jobs[reported.job], state.job(reported.job)
    marks = {
        Status.ON_HOLD: job.held,
        Status.ON_ICE: job.iced,
        Status.ON_NOEXEC: None if reported.noexec else job.noexec,
    }
    if any(mark and mark.by != adopting.MARKED_BY and status is not reported.status for status, mark in marks.items()):
        yield _MARKED
    if owes_its_time is not None:
        yield _KEPT_BACK if owes_its_time else _UNSERVED
    elif job.phase is Status.ACTIVATED and definition.schedule and not (job.due or job.held):
        yield _OWN_TIME
    elif not definition.box and (job.due or job.raises):
        yield _DUE
    elif not definition.box and (reported.status in IN_LINE or _is_owed_a_start(state, job.name)):
        yield _OWED


def _is_owed_a_start(state: Night, name: str) -> bool:
    """A result came there that would have started it, and it has not started since."""
    job, definition, condition = state.jobs[name], state.job(name), state.triggers.conditions.get(name)
    if condition is None or definition.schedule or definition.on_event or next(obstacles(state, name), None):
        return False
    named = (
        state.jobs.get(test.subject) for test in tests(condition) if isinstance(test, JobTest) and test.kind != "n"
    )
    last = job.started_at or job.ended_at or adopting.LONG_AGO
    return any(other and other.ended_at and other.ended_at > last for other in named)


def _listed(names: list[str]) -> str:
    text = ", ".join(names)
    if len(text) <= _LONGEST_LIST:
        return text
    shown = text[:_LONGEST_LIST].split(", ")[:-1]
    return f"{', '.join(shown)} and {len(names) - len(shown):,} more"
