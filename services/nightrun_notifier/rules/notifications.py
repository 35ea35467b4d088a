"""Every notification is made here."""

from datetime import datetime

from nightrun.messages.events import Event, Notification, NotificationType
from nightrun.model.status import Cause, Status
from nightrun_notifier.rules.routing import route, send_jobs_mail
from nightrun_notifier.rules.state import Alarm, Notifier
from nightrun_notifier.rules.subjects import notification_of


def notify(
    state: Notifier, event: Event, kind: NotificationType, reason: str, message: str, at: datetime | None = None
) -> None:
    route(state, event, store(state, event, kind, reason, message, at))


def store(
    state: Notifier, event: Event, kind: NotificationType, reason: str, message: str, at: datetime | None = None
) -> Notification:
    """It is published, but goes to no channel yet."""
    notification = notification_of(event, state.count("notification"), kind, reason, message)
    if at:
        notification = notification.model_copy(update={"time": at})
    state.notifications.archive(notification)
    return notification


def own_error(state: Notifier, at: datetime, reason: str, message: str) -> None:
    """Of the scheduler itself."""
    about_no_job = Event(id=0, time=at, type="status", job="", status=Status.UNKNOWN, cause=Cause.LOST)
    notify(state, about_no_job, NotificationType.ERROR, reason, message)


def mail_error(state: Notifier, event: Event, reason: str, message: str) -> None:
    """For a job whose alarm is off. Nothing is stored or published, so it has no id."""
    send_jobs_mail(state, event, notification_of(event, 0, NotificationType.ERROR, reason, message))


def warn(state: Notifier, event: Event, reason: str, message: str, at: datetime | None = None) -> None:
    notify(state, event, NotificationType.WARNING, reason, message, at)


def take_alarm(state: Notifier, timer: str, happened_at: datetime) -> Alarm | None:
    """Stops a timer because what it waited for has happened. Returns its alarm if that was too late.

    Timers do not fire while the notifier catches up, so one may be found still set long after its time.
    """
    found = state.timers.get(timer)
    state.timers.delete(timer)
    return found.message if found and isinstance(found.message, Alarm) and found.at < happened_at else None
