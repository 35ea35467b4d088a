"""Warnings for a job that has not started, or not ended, in time after it was due."""

from datetime import datetime
from zoneinfo import ZoneInfo

from nightrun.messages.events import Event
from nightrun.model.status import FINAL, Cause, Status
from nightrun_notifier.rules.notifications import take_alarm, warn
from nightrun_notifier.rules.state import Alarm, Deadlines, Notifier

_UNMET = {"must_start": "started", "must_complete": "completed"}


def came_due(state: Notifier, event: Event) -> None:
    for reason, at in (("must_start", event.must_start), ("must_complete", event.must_complete)):
        if at:
            text = f"Job has not {_UNMET[reason]} by {at.astimezone(ZoneInfo(state.zone)):%Y-%m-%d %H:%M:%S %Z}"
            timer = f"{reason} {event.id}"
            state.set_timer(timer, at, Alarm(at=at, reason=reason, text=text, event=event))
            state.deadlines.put(state.deadlines.get(event.job) or Deadlines(event.job)).timers.append(timer)


def consider(state: Notifier, event: Event) -> None:
    """A job that is iced, skipped or deleted is no longer expected. One that is held still is."""
    if event.job not in state.deadlines or (event.backdated and event.status is not Status.ON_ICE):
        return
    called_off = event.status is Status.ON_ICE or event.cause in (Cause.CALENDAR, Cause.WINDOW, Cause.DELETED)
    has_ended = event.status in FINAL and (event.run is not None or event.cause is Cause.SET_STATUS)
    kept_from = None if called_off else event.due_at
    if called_off or has_ended:
        _met(state, event.job, "must_start", event.started_at or event.time, kept_from)
        _met(state, event.job, "must_complete", event.ended_at or event.time, kept_from)
    elif event.status is Status.RUNNING:
        _met(state, event.job, "must_start", event.started_at or event.time, kept_from)


def passed(state: Notifier, alarm: Alarm) -> None:
    warn(state, alarm.event, alarm.reason, alarm.text, alarm.at)
    _forget_spent(state, alarm.event.job)


def _met(state: Notifier, job: str, reason: str, at: datetime, kept_from: datetime | None) -> None:
    """Times that are kept for later runs keep their deadlines."""
    for timer in state.deadlines[job].timers if job in state.deadlines else ():
        alarm = state.timers[timer].message if timer in state.timers else None
        if kept_from and isinstance(alarm, Alarm) and alarm.event.due_at and alarm.event.due_at >= kept_from:
            continue
        if timer.startswith(reason) and (late := take_alarm(state, timer, at)):
            warn(state, late.event, late.reason, late.text, late.at)
    _forget_spent(state, job)


def _forget_spent(state: Notifier, job: str) -> None:
    if deadlines := state.deadlines.get(job):
        state.deadlines.put(deadlines).timers = [timer for timer in deadlines.timers if timer in state.timers]
        if not deadlines.timers:
            state.deadlines.delete(job)
