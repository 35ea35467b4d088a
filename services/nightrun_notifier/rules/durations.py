"""Warnings for runs that take longer or shorter than they should."""

from datetime import timedelta
from statistics import fmean

from nightrun.messages.events import Event
from nightrun.model.status import FINAL, Cause, Status
from nightrun.model.values import MAX_DURATION, format_duration
from nightrun.model.warnings import Threshold, threshold_text
from nightrun_notifier.rules.notifications import take_alarm, warn
from nightrun_notifier.rules.state import Alarm, History, LongRun, Notifier

RUNS_IN_THE_MEAN = 100


def consider(state: Notifier, event: Event) -> None:
    if event.run is None:
        return
    if event.status is Status.RUNNING or (event.cause is Cause.IMPORT_STATE and event.started_at):
        _began(state, event, event.run)
    elif event.status is Status.WAITING:
        if event.cause is Cause.EXIT and event.started_at and event.ended_at and _has_fixed_minimum(event):
            _warn_if_short(state, event, max(event.ended_at - event.started_at, timedelta(0)))
    elif event.status not in (Status.UNKNOWN, Status.STARTING):
        if late := take_alarm(state, _timer_of(event.run), event.ended_at or event.time):
            ran_too_long(state, late)
        if event.status in FINAL:
            state.long_runs.delete(event.run)
        if event.status is Status.SUCCESS and event.started_at and event.ended_at and event.cause is not Cause.NOEXEC:
            _succeeded(state, event, max(event.ended_at - event.started_at, timedelta(0)))


def called_off(state: Notifier, event: Event) -> None:
    if event.run is not None:
        state.timers.delete(_timer_of(event.run))
        state.long_runs.delete(event.run)


def ran_too_long(state: Notifier, alarm: Alarm) -> None:
    state.long_runs.put(LongRun(alarm.event.run or 0))
    warn(state, alarm.event, alarm.reason, alarm.text, alarm.at)


def _began(state: Notifier, event: Event, run: int) -> None:
    if not (event.warn and event.started_at) or run in state.long_runs:
        return
    if limit := _limit(state, event.job, event.warn.longer_than, +1):
        at = event.started_at + limit[0]
        if event.cause is Cause.IMPORT_STATE and at <= event.time:
            return  # The other scheduler has raised that alarm.
        alarm = Alarm(at=at, reason="longer_than", text=f"Job runs longer than {limit[1]}", event=event)
        state.set_timer(_timer_of(run), at, alarm)


def _has_fixed_minimum(event: Event) -> bool:
    """One is about the process. A percentage is of a mean that includes the wait for `complete`."""
    return event.warn is not None and isinstance(event.warn.shorter_than, timedelta)


def _warn_if_short(state: Notifier, event: Event, took: timedelta) -> None:
    limit = _limit(state, event.job, event.warn.shorter_than, -1) if event.warn else None
    if limit and took < limit[0]:
        warn(state, event, "shorter_than", f"Job runs shorter than {limit[1]}: it took {format_duration(took)}")


def _succeeded(state: Notifier, event: Event, took: timedelta) -> None:
    if not (event.previous is Status.WAITING and _has_fixed_minimum(event)):
        _warn_if_short(state, event, took)
    history = state.histories.put(state.histories.get(event.job) or History(event.job))
    history.seconds = [*history.seconds, round(took.total_seconds(), 3)][-RUNS_IN_THE_MEAN:]


def _limit(state: Notifier, job: str, threshold: Threshold | None, direction: int) -> tuple[timedelta, str] | None:
    """With its description. A percentage gives none until the job has succeeded once."""
    if isinstance(threshold, timedelta):
        return threshold, threshold_text(threshold)
    if threshold is None or job not in state.histories:
        return None
    mean = fmean(state.histories[job].seconds)
    seconds = min(max(mean * (100 + direction * threshold) / 100, 0), MAX_DURATION.total_seconds())
    limit = timedelta(seconds=round(seconds, 3))
    side = "above" if direction * threshold > 0 else "below"
    of_mean = f"{threshold_text(abs(threshold))} {side} its mean of {format_duration(timedelta(seconds=mean))}"
    return limit, f"{format_duration(limit)} ({of_mean})"


def _timer_of(run: int) -> str:
    return f"longer_than {run}"
