"""Warnings for a job that has not started, or not ended, by its deadline."""

from datetime import datetime
from zoneinfo import ZoneInfo

from nightrun.messages.events import Event
from nightrun.model.status import FINAL, Cause, Status
from nightrun.reports.deadlines import DeadlineKind
from nightrun_notifier.rules.notifications import warn
from nightrun_notifier.rules.state import Alarm, Deadline, Notifier

_UNMET = {"must_start": "started", "must_complete": "completed"}


def missed_text(row: Deadline, zone: str) -> str:
    return f"Job has not {_UNMET[row.kind]} by {row.at.astimezone(ZoneInfo(zone)):%Y-%m-%d %H:%M:%S %Z}"


def came_due(state: Notifier, event: Event) -> None:
    _arm(state, event, "must_start", event.must_start)
    _arm(state, event, "must_complete", event.must_complete)


def consider(state: Notifier, event: Event) -> None:
    """A job that is iced, skipped or deleted is no longer expected. One that is held still is."""
    if event.job not in state.deadlines.by_job or (event.backdated and event.status is not Status.ON_ICE):
        return
    called_off = event.status is Status.ON_ICE or event.cause in (Cause.CALENDAR, Cause.WINDOW, Cause.DELETED)
    for row in state.deadlines.of_job(event.job):
        at = (event.started_at if row.kind == "must_start" else event.ended_at) or event.time
        if called_off:
            _call_off(state, row, at)
        elif row.met_at is None and _meets(event, row):
            _met(state, row, at)


def passed(state: Notifier, alarm: Alarm) -> None:
    if row := state.deadlines.get((alarm.event.job, alarm.reason, alarm.at)):
        _warn_once(state, row)


def _arm(state: Notifier, event: Event, kind: DeadlineKind, at: datetime | None) -> None:
    if at is None:
        return
    for old in state.deadlines.of_job(event.job):
        if old.kind == kind and (old.warned or old.at == at):
            _forget(state, old)
    row = state.deadlines.put(Deadline(event.job, kind, at, event))
    state.deadlines.index(row)
    state.set_timer(row.timer, at, Alarm(at=at, reason=kind, text=missed_text(row, state.zone), event=event))


def _meets(event: Event, row: Deadline) -> bool:
    if event.due_at and row.event.due_at and row.event.due_at >= event.due_at:
        return False  # A time that is kept for a later run keeps its deadlines.
    has_ended = event.status in FINAL and (event.run is not None or event.cause is Cause.SET_STATUS)
    return has_ended or (row.kind == "must_start" and event.status is Status.RUNNING)


def _met(state: Notifier, row: Deadline, at: datetime) -> None:
    row.met_at = at
    if at <= row.at:
        _forget(state, row)
    else:
        _warn_once(state, row)


def _call_off(state: Notifier, row: Deadline, at: datetime) -> None:
    if row.at < at:
        _warn_once(state, row)
    _forget(state, row)


def _warn_once(state: Notifier, row: Deadline) -> None:
    """Timers do not fire while the notifier catches up, so an event may be the first to show that it is too late."""
    state.timers.delete(row.timer)
    if not state.deadlines.put(row).warned:
        row.warned = True
        warn(state, row.event, row.kind, missed_text(row, state.zone), row.at)


def _forget(state: Notifier, row: Deadline) -> None:
    state.timers.delete(row.timer)
    state.deadlines.unindex(row)
    state.deadlines.delete(state.deadlines.key_of(row))
