"""Who gets a notification."""

from collections.abc import Iterator
from functools import lru_cache

from nightrun.messages.events import Event, Notification, NotificationType
from nightrun.model.channels import JOBS_MAIL, jobs_mail_channel
from nightrun.model.status import Status
from nightrun.selectors import parse_selector
from nightrun_notifier.rules import folding, incidents
from nightrun_notifier.rules.rows import Audience, Notice, Told
from nightrun_notifier.rules.state import Notifier
from nightrun_notifier.rules.subjects import notification_of, subject_of

_SUCCESS_BY_NAME = frozenset({"SUCCESS", "succeeded"})

_selector = lru_cache(4096)(parse_selector)


def wants_success(state: Notifier, event: Event) -> bool:
    """Successes are many, so one is raised only if the job or a rule asks for it by name."""
    number = state.counted("notification") + 1
    success = notification_of(event, number, NotificationType.SUCCESS, "succeeded", "Job succeeded")
    return event.alarm or any(_audiences(state, event, success))


def route(state: Notifier, event: Event, notification: Notification) -> None:
    subject = subject_of(event)
    audiences, told = list(_audiences(state, event, notification)), state.told.get(subject)
    if notification.type is NotificationType.RECOVERED and told:
        audiences += still_there(state, told.audiences)
        state.told.delete(subject)
    elif (notification.type is NotificationType.ERROR or notification.reason == "bridge_stale") and audiences:
        state.told.put(Told(subject, list(dict.fromkeys([*(told.audiences if told else ()), *audiences]))))
    if not audiences:
        return
    notice = Notice(notification=notification, incident=incidents.key_of(state, event, notification))
    for audience in _each_once(state, audiences):
        folding.offer(state, audience, event, notice)
    if notification.type is NotificationType.WARNING:
        incidents.warned(state, event, notice, audiences)


def audiences_for(state: Notifier, event: Event, notification: Notification) -> list[Audience]:
    return _each_once(state, list(_audiences(state, event, notification)))


def still_there(state: Notifier, audiences: list[Audience]) -> list[Audience]:
    return [each for each in audiences if each.recipients or each.channel in state.routing.channels]


def send_jobs_mail(state: Notifier, event: Event, notification: Notification) -> None:
    for audience in dict.fromkeys(_jobs_own(state, event, notification)):
        folding.offer(state, audience, event, Notice(notification=notification))


def _each_once(state: Notifier, audiences: list[Audience]) -> list[Audience]:
    return [audience for audience in dict.fromkeys(audiences) if not _is_covered(state, audience, audiences)]


def _is_covered(state: Notifier, audience: Audience, audiences: list[Audience]) -> bool:
    """Whether a job's own mail would only repeat what a rule sends to the same people."""
    channel = state.routing.channels.get(audience.channel)
    if not (channel and channel.email and audience.recipients) or audience.note:
        return False
    return Audience(channel=audience.channel) in audiences and set(audience.recipients) <= set(channel.email.to)


def _audiences(state: Notifier, event: Event, notification: Notification) -> Iterator[Audience]:
    only_by_name = notification.type is NotificationType.SUCCESS and not event.alarm
    properties = notification.properties()
    for listed in state.routing.notify.values():
        for rule in listed.rules:
            selector = _selector(rule.when or "")
            if (not only_by_name or selector.strings & _SUCCESS_BY_NAME) and selector.matches(properties):
                yield from (Audience(channel=name) for name in rule.to if state.routing.may_send(name, notification))
    yield from _jobs_own(state, event, notification)


def _jobs_own(state: Notifier, event: Event, notification: Notification) -> Iterator[Audience]:
    for mail in event.mail:
        if _occasion(event, notification) in mail.on:
            # With no channel to send it, it is still a delivery, so that its loss is recorded.
            channel = jobs_mail_channel(state.routing.channels) or JOBS_MAIL
            yield Audience(channel=channel, recipients=mail.to, note=mail.message)


def _occasion(event: Event, notification: Notification) -> str | None:
    if notification.type is NotificationType.ERROR:
        return "terminated" if event.status is Status.TERMINATED else "failure"
    return {NotificationType.WARNING: "warning", NotificationType.SUCCESS: "success"}.get(notification.type)
