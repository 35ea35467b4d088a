"""The statuses of another instance's jobs, which conditions name as `job^PRD`."""

from dataclasses import replace
from datetime import datetime

from nightrun.messages.commands import InstanceStatus
from nightrun.messages.reported import ReportedJob
from nightrun.model.conditions import foreign_name
from nightrun.model.status import FINAL, MARKED, RUNNING, Status
from nightrun.wording import counted
from nightrun_dependencies.rules.commands.actions import Done
from nightrun_dependencies.rules.cutover import bridges
from nightrun_dependencies.rules.cutover.clocks import in_the_future, refuse_the_future
from nightrun_dependencies.rules.jobs import triggers
from nightrun_dependencies.rules.state.night import Night
from nightrun_dependencies.rules.state.rows import ForeignJob, JobState

_NAMED = 20


def take_statuses(state: Night, command: InstanceStatus) -> Done:
    times = [(reported.job, reported.latest) for reported in command.jobs]
    if not command.stale_after:
        refuse_the_future(state, times)  # Whoever sent it can mend it. Nobody is there to mend a bridge's round.
    ahead = in_the_future(state, times)
    fault = next(iter(ahead.values()), None)
    bridge = state.bridges.get(command.instance)
    was_stale = bridge is not None and bridge.is_stale
    changes: list[tuple[ForeignJob | None, ForeignJob]] = []
    older = 0
    for reported in (each for each in command.jobs if each.job not in ahead):
        name = foreign_name(reported.job, command.instance)
        known = state.foreign_jobs.get(name)
        if (row := _updated(state, name, known, reported)) is None:
            older += 1
            continue
        state.foreign_jobs.put(row)
        if known is None or not row.is_like(known):
            changes.append((known, row))
    # Only now, so that a condition on two of them sees both.
    for known, row in changes:
        _wake(state, known, row, was_stale=was_stale)
    if command.stale_after:
        bridges.heard(state, command.instance, command.stale_after, command.error or fault)
    named = ", ".join(f"{row.name} is {row.status}" for _, row in changes[:_NAMED])
    more = f" and {len(changes) - _NAMED:,} more" if changes[_NAMED:] else ""
    ignored = f"; ignored {older:,} older than what is known" if older else ""
    ignored += f"; left out {counted(len(ahead), 'job')}, as {fault}" if fault else ""
    return Done(f"{counted(len(command.jobs), 'job')} of {command.instance}: {named or 'no change'}{more}{ignored}")


def _updated(state: Night, name: str, known: ForeignJob | None, reported: ReportedJob) -> ForeignJob | None:
    """None if the report is older than the row."""
    row = replace(known or ForeignJob(name, reported.status, state.now), status=reported.status, heard_at=state.now)
    if reported.latest and any(time and reported.latest < time for time in (row.started_at, row.ended_at)):
        return None
    row.started_at = reported.start or row.started_at
    if reported.status in FINAL:
        if known and _is_repeat(known, reported):
            return row if reported.exit_code is None else replace(row, exit_code=reported.exit_code)
        row.result, row.ended_at, row.exit_code = reported.status, reported.end or state.now, reported.exit_code
        # Of a first result, only its time can tell what it came after.
        row.ended_in = state.counted("event") + 1 if known or not reported.end else 0
    elif reported.end != row.ended_at and (known is None or (reported.end and reported.status is Status.ON_ICE)):
        row.result, row.ended_at, row.ended_in = None, reported.end, 0
    return row


def _is_repeat(known: ForeignJob, reported: ReportedJob) -> bool:
    """A hold or ice only covers a result."""
    if reported.end:
        return reported.end == known.ended_at and known.result in (None, reported.status)
    if reported.start and known.ended_at and reported.start > known.ended_at:
        return False
    return known.result is reported.status and known.status in (reported.status, *MARKED)


def _wake(state: Night, known: ForeignJob | None, row: ForeignJob, *, was_stale: bool) -> None:
    is_new_result = row.status in FINAL and (not known or (known.result, known.ended_at) != (row.result, row.ended_at))

    def is_news_to(name: str) -> bool:
        watched = None if known is None or was_stale else known.heard_at
        return is_new_result and not _has_missed_nothing(state.jobs[name], row.ended_at or state.now, watched)

    was_busy = known is None or known.status in RUNNING
    triggers.wake(state, row.name, None, was_busy=was_busy, is_news_to=is_news_to)
    for box in state.triggers.foreign_endings.get(row.name, ()):
        if state.boxes.is_running(box):
            state.agenda.boxes.running[box] = None


def _has_missed_nothing(dependant: JobState, end: datetime, watched: datetime | None) -> bool:
    """Word of a result may come late: after the dependant has been run for it, here or there, or was defined.

    `watched` is when the other job was last heard of, unless there has been a gap.
    """
    since = dependant.watches_since
    has_run_since = dependant.started_at is not None and dependant.started_at >= end
    if watched and not (since and watched < since):
        return has_run_since and dependant.is_imported
    return has_run_since or (since is not None and end < since.replace(microsecond=0))
