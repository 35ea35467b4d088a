"""Warnings for a job that has not started, or not ended, by its deadline."""

from datetime import datetime

from nightrun.messages.events import Event
from nightrun.messages.reported import MOST_SKEW
from nightrun.model.status import FINAL, Cause, Status
from nightrun.model.warnings import DeadlineKind
from nightrun_notifier.rules import risks
from nightrun_notifier.rules.notifications import warn
from nightrun_notifier.rules.state import Alarm, Deadline, Notifier
from nightrun_notifier.rules.subjects import clock

_UNMET = {"must_start": "started", "must_complete": "completed"}


def missed_text(kind: DeadlineKind, at: datetime, zone: str) -> str:
    return f"Job has not {_UNMET[kind]} by {clock(at, zone)}"


def came_due(state: Notifier, event: Event) -> None:
    _arm(state, event, "must_start", event.must_start, event.started_at)
    _arm(state, event, "must_complete", event.must_complete, event.ended_at)


def called_off(state: Notifier, event: Event) -> None:
    for row in state.deadlines.of_job(event.job):
        if event.warn and row.kind in event.warn.deadlines:
            _call_off(state, row, event.time)


def consider(state: Notifier, event: Event) -> None:
    """A job that is iced, skipped or deleted is no longer expected. One that is held still is."""
    if event.job not in state.deadlines.by_job or (event.backdated and event.status is not Status.ON_ICE):
        return
    is_called_off = event.status is Status.ON_ICE or event.cause in (Cause.CALENDAR, Cause.WINDOW, Cause.DELETED)
    # A start that is dropped while a run goes on is no reason to stop watching that run.
    spares_fixed = event.type == "skipped"
    served: set[DeadlineKind] = set()
    for row in state.deadlines.of_job(event.job):
        at = (event.started_at if row.kind == "must_start" else event.ended_at) or event.time
        if row.is_fixed and spares_fixed:
            continue
        if is_called_off:
            _call_off(state, row, at)
        # Several dates' deadlines can be pending for a job that no schedule leads to, and one run serves one of them.
        elif row.met_at is None and _meets(event, row) and not (row.kind in served and row.event.cause is Cause.DATE):
            _met(state, row, at)
            served |= {row.kind} if at <= row.at else set()


def passed(state: Notifier, alarm: Alarm) -> None:
    if row := state.deadlines.get((alarm.event.job, alarm.reason, alarm.at)):
        _warn_once(state, row)


def _arm(state: Notifier, event: Event, kind: DeadlineKind, at: datetime | None, met_at: datetime | None) -> None:
    if at is None:
        return
    for old in state.deadlines.of_job(event.job):
        if old.kind == kind and (old.warned or old.at == at):
            _forget(state, old)
    row = state.deadlines.put(Deadline(event.job, kind, at, event))
    state.deadlines.index(row)
    if met_at:
        _met(state, row, met_at)
    else:
        state.set_timer(
            row.timer, at, Alarm(at=at, reason=kind, text=missed_text(row.kind, row.at, state.zone), event=event)
        )


def _meets(event: Event, row: Deadline) -> bool:
    if row.is_fixed:
        if event.business_date and row.event.business_date and event.business_date < row.event.business_date:
            return False  # Last night's run is late.
        if row.kind == "must_complete" and event.status is not Status.SUCCESS:
            return False
    elif event.due_at and row.event.due_at and row.event.due_at >= event.due_at:
        return False  # A time that is kept for a later run keeps its deadlines.
    if event.cause is Cause.IMPORT_STATE:
        is_for_it = event.started_at is not None and event.started_at + MOST_SKEW >= (
            row.event.due_at or row.event.time
        )
        return is_for_it and (row.kind == "must_start" or event.status in FINAL)
    has_ended = event.status in FINAL and (event.run is not None or event.cause is Cause.SET_STATUS)
    return has_ended or (row.kind == "must_start" and event.status is Status.RUNNING)


def _met(state: Notifier, row: Deadline, at: datetime) -> None:
    row.met_at = at
    if at <= row.at:
        _forget(state, row)
        risks.saved(state, state.deadlines.key_of(row), f"It was met at {clock(at, state.zone)}")
    else:
        _warn_once(state, row)


def _call_off(state: Notifier, row: Deadline, at: datetime) -> None:
    if row.at < at:
        _warn_once(state, row)
    _forget(state, row)
    risks.saved(state, state.deadlines.key_of(row), "It has been called off")


def _warn_once(state: Notifier, row: Deadline) -> None:
    """Timers do not fire while the notifier catches up, so an event may be the first to show that it is too late."""
    state.timers.delete(row.timer)
    if not state.deadlines.put(row).warned:
        row.warned = True
        risks.missed(state, state.deadlines.key_of(row))
        warn(state, row.event, row.kind, missed_text(row.kind, row.at, state.zone), row.at)


def _forget(state: Notifier, row: Deadline) -> None:
    state.timers.delete(row.timer)
    state.deadlines.unindex(row)
    state.deadlines.delete(state.deadlines.key_of(row))
