"""What becomes of a time that is due, for a job or for a standing order."""

from collections.abc import Callable, Sequence
from datetime import datetime, timedelta
from functools import partial
from typing import Literal, NamedTuple

from nightrun import topics
from nightrun.messages.services import CheckDue, Due, DueChecked
from nightrun.model.status import Cause, Status
from nightrun_dependencies.rules.backfills import lookup
from nightrun_dependencies.rules.jobs import deadlines, dropped
from nightrun_dependencies.rules.jobs.events import record_skip
from nightrun_dependencies.rules.jobs.obstacles import clock
from nightrun_dependencies.rules.jobs.skips import Skip, excluded_day
from nightrun_dependencies.rules.jobs.statuses import skip
from nightrun_dependencies.rules.state.night import Night
from nightrun_dependencies.rules.state.rows import JobState, Outage, Standing

MISSED_AFTER = timedelta(minutes=5)
"""A time that arrives later than this was missed, although no service restarted: Kafka was down, say."""
MAX_KEPT = 1000
"""Times that `missed: all` keeps for one job."""
_SHORTEST_PAUSE = timedelta(seconds=1)


class _Scheduled(NamedTuple):
    row: JobState | Standing
    missed: str
    unfinished: str | None
    skip: Callable[..., None]


def time_came(state: Night, due: Due) -> None:
    if (scheduled := _find(state, due.kind, due.job)) is None:
        if not due.if_idle:
            _warn_of_edit(state, due.job, due.times)
        return
    ended_at = scheduled.row.ended_at
    if due.if_idle and (scheduled.unfinished or (ended_at and ended_at > due.times[-1] - _SHORTEST_PAUSE)):
        return  # The calendar has yet to hear of that end, and will count the pause from it.
    if isinstance(job := scheduled.row, JobState):
        is_delayed = bool(state.backfills.rows) and lookup.is_delayed(state, job.name)
        if is_delayed and due.if_idle and job.due:
            return  # It repeats after a pause, which counts from the end of the run that it still owes.
        job.is_behind = not state.job(job.name).box and (is_delayed or _is_catching_up(state, job))
    more_follow = due.next is not None and due.next <= state.now
    for time in due.times:
        overtaken = more_follow or time != due.times[-1]
        missed = due.missed or overtaken or time < state.booted_at or state.now - time > MISSED_AFTER
        if isinstance(scheduled.row, JobState) and scheduled.row.iced:
            came_first = time < scheduled.row.iced.at  # Word of it was delayed.
            scheduled.skip(Cause.ICE, f"it was due at {clock(state, time)}, but is on ice", alarm=came_first)
        elif isinstance(scheduled.row, JobState) and (reason := excluded_day(state, due.job, time)):
            if state.unfinished_run(due.job) or overtaken or scheduled.row.ordinary:
                scheduled.skip(Cause.CALENDAR, reason)
            else:
                skip(state, scheduled.row, Skip(reason))
        elif state.pause:
            _in_pause(state, scheduled, time, state.pause.at)
        elif missed:
            _missed(state, scheduled, time, overtaken)
        else:
            _on_time(state, scheduled, time)
        if due.kind == "jobs":
            if scheduled.row.due[-1:] == [time]:
                deadlines.came_due(state, due.job, time)
            deadlines.origin_came_due(state, due.job, time)
    if more_follow or state.pause:
        return
    _warn_of_outage(state, scheduled, "down")
    state.agenda.came_due.add(due.job)
    _look_at(state, due.kind, due.job)


def _is_catching_up(state: Night, job: JobState) -> bool:
    """A run that outlasts two of its times is too long by itself, and would never catch up."""
    run = state.unfinished_run(job.name)
    return job.is_behind and run is not None and not (job.due and job.due[-1] > run.submitted_at)


def _keeps_each_time(row: JobState | Standing) -> bool:
    return isinstance(row, JobState) and row.is_behind and len(row.due) < MAX_KEPT


def reschedule(state: Night, kind: Literal["jobs", "orders"], row: JobState | Standing) -> None:
    """After an edit of its times. Those that it still owes are set aside until the calendar has checked them."""
    if row.due:
        question = CheckDue(kind=kind, job=row.name, times=tuple(row.due), asked_in=state.counted("event"))
        state.send(topics.CALENDAR, question)
        row.due = []


def checked(state: Night, answer: DueChecked) -> None:
    asked = answer.question
    scheduled = _find(state, asked.kind, asked.job)
    job = scheduled.row if scheduled and isinstance(scheduled.row, JobState) else None
    if job and job.began_in > asked.asked_in and not job.ordinary and len(asked.times) == 1:
        return  # It has started meanwhile, which would have used that time up.
    kept = answer.kept if scheduled and not (job and job.iced) else ()
    if gone := [time for time in asked.times if time not in kept]:
        _warn_of_edit(state, asked.job, gone)
    if scheduled and kept:
        later, scheduled.row.due = scheduled.row.due, list(kept)
        for time in later:
            _on_time(state, scheduled, time)
        _look_at(state, asked.kind, asked.job)


def _warn_of_edit(state: Night, name: str, times: Sequence[datetime]) -> None:
    status = state.jobs[name].status if name in state.jobs else Status.INACTIVE
    message = f"{dropped.was_due(state, times)}, but a change of its definition has taken that time away"
    record_skip(state, name, status, Cause.DEFINED, message, alarm=True)


def catch_up(state: Night, kind: str, name: str, *, since: datetime, drop: bool) -> bool:
    """At the end of a pause. Returns whether `drop` dropped a time."""
    row = state.jobs[name] if kind == "jobs" else state.standing[name]
    came = [time for time in row.due if time >= since]
    if (came or row.outage) and (scheduled := _find(state, kind, name)):
        for time in came if drop or (scheduled.unfinished and scheduled.missed != "all") else ():
            row.due.remove(time)
            _drop(state, scheduled, time, "paused")
        _warn_of_outage(state, scheduled, "paused")
    if came:
        state.agenda.came_due.add(name)
    if row.due or (isinstance(row, JobState) and row.raises):
        _look_at(state, kind, name)
    return drop and bool(came)


def _look_at(state: Night, kind: str, name: str) -> None:
    if kind == "jobs":
        state.agenda.jobs.setdefault(name, Cause.SCHEDULE)
    else:
        state.agenda.orders.standing[name] = None


def _find(state: Night, kind: str, name: str) -> _Scheduled | None:
    """None if the time crossed with a change of definitions."""
    if kind == "jobs" and name in state.jobs and (schedule := state.job(name).schedule):
        job, run = state.jobs.put(state.jobs[name]), state.unfinished_run(name)
        # A run for an earlier date, or of an earlier run of its box, does not cost the job its time.
        is_apart = job.ordinary or job.owed_by
        skip = partial(record_skip, state, job.name, job.status)
        return _Scheduled(job, schedule.missed, f"run {run.id}" if run and not is_apart else None, skip)
    if kind == "orders" and (order := state.standing.get(name)) and (schedule := order.definition.schedule):
        busy = order.name in state.orders.by_name and not order.definition.overlap
        skip = partial(record_skip, state, order.name, Status.RUNNING if busy else Status.INACTIVE)
        return _Scheduled(state.standing.put(order), schedule.missed, "its last pass" if busy else None, skip)
    return None


def _on_time(state: Night, scheduled: _Scheduled, time: datetime) -> None:
    due = scheduled.row.due
    overlaps = isinstance(scheduled.row, Standing) and scheduled.row.definition.overlap
    if scheduled.missed == "all" and (scheduled.unfinished or overlaps or len(due) > 1) and len(due) < MAX_KEPT:
        due.append(time)
    elif scheduled.unfinished and not _keeps_each_time(scheduled.row):
        message = f"it was due at {clock(state, time)}, but {scheduled.unfinished} is unfinished"
        scheduled.skip(Cause.SCHEDULE, message, alarm=True)
    else:
        _remember(state, scheduled, time)


def _remember(state: Night, scheduled: _Scheduled, time: datetime) -> None:
    """In place of the latest time that it still owes."""
    row = scheduled.row
    if _keeps_each_time(row):
        row.due.append(time)
        return
    if row.due and isinstance(row, JobState):
        dropped.merge(state, row, Cause.SCHEDULE, dropped.was_due(state, row.due[-1:]))
    elif row.due:
        scheduled.skip(Cause.SCHEDULE, f"{dropped.was_due(state, row.due[-1:])}, and is due again", alarm=True)
    row.due[-1:] = [time]


def _missed(state: Night, scheduled: _Scheduled, time: datetime, overtaken: bool) -> None:
    row, message = scheduled.row, f"it was due at {clock(state, time)}, while the scheduler was down"
    if scheduled.missed == "all" and len(row.due) < MAX_KEPT:
        row.due.append(time)
    elif scheduled.missed == "latest" and not overtaken and not scheduled.unfinished:
        _remember(state, scheduled, time)
    else:
        _drop(state, scheduled, time, "down")
        return
    scheduled.skip(Cause.MISSED, message, kind="late")


def _in_pause(state: Night, scheduled: _Scheduled, time: datetime, since: datetime) -> None:
    due = scheduled.row.due
    if scheduled.missed == "all" and len(due) < MAX_KEPT:
        due.append(time)
    elif scheduled.missed == "latest":
        if due and due[-1] >= since:
            _drop(state, scheduled, due[-1], "paused")
            due[-1] = time
        else:
            _remember(state, scheduled, time)
    else:
        _drop(state, scheduled, time, "paused")


def _drop(state: Night, scheduled: _Scheduled, time: datetime, was: str) -> None:
    outage = scheduled.row.outage = scheduled.row.outage or Outage(time)
    outage.dropped += 1
    scheduled.skip(Cause.MISSED, f"it was due at {clock(state, time)}, while the scheduler was {was}")


def _warn_of_outage(state: Night, scheduled: _Scheduled, was: str) -> None:
    if outage := scheduled.row.outage:
        scheduled.row.outage = None
        starts = "its start at" if outage.dropped == 1 else f"{outage.dropped} starts from"
        message = f"it missed {starts} {clock(state, outage.first)}, while the scheduler was {was}"
        scheduled.skip(Cause.OUTAGE, message, alarm=True)
