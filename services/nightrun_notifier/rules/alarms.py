"""Notifications that follow from one event alone."""

from nightrun.messages.events import Event, NotificationType
from nightrun.model.status import Cause, Status
from nightrun.model.values import is_among
from nightrun_notifier.rules.raising import mail_error, notify, warn
from nightrun_notifier.rules.routing import wants_success
from nightrun_notifier.rules.state import Failing, Notifier

_FAILURE_REASONS = {Cause.TIMEOUT: "timeout", Cause.LOST: "lost"}


def did_not_start(state: Notifier, event: Event) -> None:
    if event.type == "overdue":
        warn(state, event, "overdue", f"Job is overdue{_detail(event)}")
    elif event.alarm:
        warn(state, event, "skipped", f"Job did not start{_detail(event)}")


def status_changed(state: Notifier, event: Event) -> None:
    completed_early = event.cause is Cause.COMPLETE and event.previous is not Status.WAITING
    if completed_early or (event.cause is Cause.EXIT and event.status in (Status.SUCCESS, Status.WAITING)):
        _ended_well(state, event)
    is_result = event.alarm or event.run or event.cause in (Cause.SET_STATUS, Cause.MEMBERS)
    if is_result and event.status is Status.SUCCESS:
        _succeeded(state, event)
    elif is_result and event.status is Status.FAILURE:
        _error(state, event, _FAILURE_REASONS.get(event.cause, "failed"), f"Job failed{_detail(event)}")
    elif is_result and event.status is Status.TERMINATED:
        _error(state, event, "terminated", f"Job was terminated{_detail(event)}")
    elif event.status is Status.UNKNOWN and event.cause is not Cause.RESTORE:
        warn(state, event, "agent_silent", f"Agent {event.agent} is silent")


def _ended_well(state: Notifier, event: Event) -> None:
    if event.warn and event.exit_code is not None and is_among(event.exit_code, event.warn.exit_codes):
        codes = ", ".join(str(low) if low == high else f"{low}-{high}" for low, high in event.warn.exit_codes)
        warn(state, event, "return_code", f"Job return code {event.exit_code} matches the configured warning {codes}")
    if event.stderr:
        warn(state, event, "stderr", f"Job wrote {event.stderr:,} bytes to standard error")


def _succeeded(state: Notifier, event: Event) -> None:
    if event.job in state.failing:
        state.failing.delete(event.job)
        notify(state, event, NotificationType.RECOVERED, "recovered", "Job succeeded after an error")
    if wants_success(state, event):
        notify(state, event, NotificationType.SUCCESS, "succeeded", "Job succeeded")


def _error(state: Notifier, event: Event, reason: str, message: str) -> None:
    if event.alarm:
        state.failing.put(Failing(event.job))
        notify(state, event, NotificationType.ERROR, reason, message)
    elif event.mail:
        mail_error(state, event, reason, message)


def _detail(event: Event) -> str:
    return f": {event.message}" if event.message else ""
