"""Notifications that follow from one event alone."""

from nightrun.messages.events import Event, NotificationType
from nightrun.model.chain import order_name
from nightrun.model.status import Cause, OrderStatus, Status
from nightrun.model.values import is_among
from nightrun_notifier.rules.notifications import mail_error, notify, warn
from nightrun_notifier.rules.routing import wants_success
from nightrun_notifier.rules.state import Failing, Notifier
from nightrun_notifier.rules.subjects import subject_of

_FAILURE_REASONS = {Cause.TIMEOUT: "timeout", Cause.LOST: "lost"}


def did_not_start(state: Notifier, event: Event) -> None:
    if event.type == "overdue":
        warn(state, event, "overdue", f"Job is overdue{_detail(event)}")
    elif event.alarm and event.cause is Cause.BACKFILL:
        warn(state, event, "backfill", event.message or "")
    elif event.alarm:
        warn(state, event, "skipped", f"{'Order' if event.order else 'Job'} did not start{_detail(event)}")


def agent_missed(state: Notifier, event: Event) -> None:
    what = f"Job has waited a minute{_detail(event)}" if event.run else f"Agent {event.agent} is silent"
    warn(state, event, "agent_silent", what)


def bridge_changed(state: Notifier, event: Event) -> None:
    if event.status is Status.SUCCESS:
        notify(state, event, NotificationType.RECOVERED, "recovered", event.message or "")
    else:
        warn(state, event, "bridge_stale", event.message or "")


def order_changed(state: Notifier, event: Event) -> None:
    """It has no alarm if a run's ERROR has told of the same failure."""
    assert event.chain and event.order
    order, subject = f"Order {event.order} of {event.chain}", subject_of(event)
    if event.cause is Cause.PROMPT:
        warn(state, event, "prompt", f"{order} waits for confirm-order at step {event.step}, and {event.message}")
    elif event.cause is Cause.MISSED:
        warn(state, event, "skipped", f"{order} made no pass at step {event.step}{_detail(event)}")
    elif event.alarm and event.status is Status.CANCELED:
        warn(state, event, "skipped", f"{order} did not start{_detail(event)}")
    elif event.alarm and event.status is OrderStatus.SUSPENDED:
        _error(state, event, "suspended", f"{order} is suspended{_detail(event)}")
    elif event.alarm:
        reason, what = ("failed", "failed") if event.ended_at else ("halted", "failed, and has halted")
        _error(state, event, reason, f"{order} {what}{_detail(event)}")
    if event.ended_at is None or event.job != order_name(event.chain, event.order):
        return
    if event.status is Status.SUCCESS and subject in state.failing:
        _recovered(state, event, f"{order} succeeded after an error")
    elif event.order.startswith("#"):
        # No later order can have this id, so there will be no recovery.
        state.failing.delete(subject)
        state.told.delete(subject)


def status_changed(state: Notifier, event: Event, threats: str = "") -> None:
    completed_early = event.cause is Cause.COMPLETE and event.previous is not Status.WAITING
    if completed_early or (event.cause is Cause.EXIT and event.status in (Status.SUCCESS, Status.WAITING)):
        _ended_well(state, event)
    is_result = event.alarm or event.run or event.cause in (Cause.SET_STATUS, Cause.MEMBERS)
    if is_result and event.status is Status.SUCCESS:
        _succeeded(state, event)
    elif is_result and event.status is Status.FAILURE:
        _error(state, event, _FAILURE_REASONS.get(event.cause, "failed"), f"Job failed{_detail(event)}{threats}")
    elif is_result and event.status is Status.TERMINATED:
        _error(state, event, "terminated", f"Job was terminated{_detail(event)}{threats}")
    elif event.status is Status.ON_HOLD and event.cause is Cause.CIRCLE:
        _raise_error(state, event, "circle", f"Job was put on hold{_detail(event)}")
    elif event.status is Status.UNKNOWN and event.cause is not Cause.RESTORE:
        warn(state, event, "agent_silent", f"Agent {event.agent} is silent")


def _ended_well(state: Notifier, event: Event) -> None:
    if event.warn and event.exit_code is not None and is_among(event.exit_code, event.warn.exit_codes):
        codes = ", ".join(str(low) if low == high else f"{low}-{high}" for low, high in event.warn.exit_codes)
        warn(state, event, "return_code", f"Job return code {event.exit_code} matches the configured warning {codes}")
    if event.stderr:
        warn(state, event, "stderr", f"Job wrote {event.stderr:,} bytes to standard error")


def _succeeded(state: Notifier, event: Event) -> None:
    _mend(state, event)
    if event.order:
        # An error that belongs to no order is the job's own, and any run of the job mends it.
        _mend(state, event.model_copy(update={"chain": None, "order": None}))
    if wants_success(state, event):
        notify(state, event, NotificationType.SUCCESS, "succeeded", "Job succeeded")


def _mend(state: Notifier, event: Event) -> None:
    if (failing := state.failing.get(subject_of(event))) and event.job in failing.jobs:
        state.failing.put(failing).jobs.remove(event.job)
        if not failing.jobs:
            _recovered(state, event, "Job succeeded after an error")


def _recovered(state: Notifier, event: Event, message: str) -> None:
    state.failing.delete(subject_of(event))
    notify(state, event, NotificationType.RECOVERED, "recovered", message)


def _error(state: Notifier, event: Event, reason: str, message: str) -> None:
    if event.alarm:
        _raise_error(state, event, reason, message)
    elif event.mail:
        mail_error(state, event, reason, message)


def _raise_error(state: Notifier, event: Event, reason: str, message: str) -> None:
    subject = subject_of(event)
    failing = state.failing.put(state.failing.get(subject) or Failing(subject))
    failing.jobs = list(dict.fromkeys([*failing.jobs, event.job]))
    notify(state, event, NotificationType.ERROR, reason, message)


def _detail(event: Event) -> str:
    return f": {event.message}" if event.message else ""
