"""Which incident a notification belongs to, and the end of those that no RECOVERED will resolve."""

from datetime import datetime
from hashlib import sha256

from pydantic import AwareDatetime

from nightrun.messages.base import Message
from nightrun.messages.events import Event, Notification, NotificationType
from nightrun.model.status import Cause, Status
from nightrun_notifier.rules import folding
from nightrun_notifier.rules.rows import TRIAL, Audience, Notice
from nightrun_notifier.rules.state import Incidents, Notifier, OpenIncident
from nightrun_notifier.rules.subjects import subject_of

_OF_AGENT = "\nagent "
"""No job's name has a line break."""


class AgentHeard(Message):
    agent: str


class TrialOpen(Message):
    """A trial is about to open an incident. Unless it reports that it has resolved it too, that is done at `until`."""

    channel: str
    incident: str
    until: AwareDatetime


class TrialClosed(Message):
    incident: str


class ResolveTrial(Message):
    channel: str
    incident: str


def key_of(state: Notifier, event: Event, notification: Notification) -> str:
    """An error has that of its recovery."""
    reason = notification.reason
    if reason in ("must_start", "must_complete"):
        return key_of_deadline(state, event.job, reason, notification.time)
    if reason == "alarm":
        return _key(state, reason, str(notification.id), notification.time.isoformat())
    if reason == "agent_silent" or not event.job:
        return _key(state, reason, "", event.agent or "")
    if notification.type is NotificationType.WARNING and reason != "bridge_stale":
        return _key(state, reason, _of_job(event))
    return _key(state, "error", subject_of(event))


def key_of_deadline(state: Notifier, job: str, kind: str, at: datetime) -> str:
    """Its being at risk and its being missed are one incident."""
    return _key(state, kind, job, str(at.timestamp()))


def warned(state: Notifier, event: Event, notice: Notice, audiences: list[Audience]) -> None:
    reason = notice.notification.reason
    # Nothing of an order that was given a number runs again.
    is_last = event.type == "order" or (event.status is Status.SUCCESS and (event.order or "").startswith("#"))
    if notice.incident and reason == "agent_silent":
        keep_open(state, f"{_OF_AGENT}{event.agent}", notice.incident, audiences)
    elif notice.incident and event.job and reason != "bridge_stale" and (reason == "prompt" or not is_last):
        keep_open(state, _of_job(event), notice.incident, audiences)


def keep_open(state: Notifier, subject: str, key: str, audiences: list[Audience]) -> None:
    for audience in audiences:
        if state.routing.keeps_incidents(audience.channel):
            row = state.incidents.put(state.incidents.get(subject) or Incidents(subject))
            others = [each for each in row.open if (each.channel, each.key) != (audience.channel, key)]
            row.open = [*others, OpenIncident(channel=audience.channel, key=key, event=state.last_event)]


def consider(state: Notifier, event: Event) -> None:
    """After the event has raised its own warnings, which its success does not end."""
    if event.cause is Cause.AGENT_BACK and event.agent:
        agent_heard(state, event.agent)
    if event.status is Status.SUCCESS and (event.run or event.cause in (Cause.SET_STATUS, Cause.MEMBERS)):
        _resolve_all(state, _of_job(event), event.job, "Job succeeded", spare=event.id)


def order_changed(state: Notifier, event: Event) -> None:
    """A question is over once its order has gone on, or has ended."""
    if event.cause in (Cause.CONFIRM_ORDER, Cause.ORDER) or event.ended_at:
        _resolve_all(state, _of_job(event), event.job, "The order's question is no longer open")


def silent_agents(state: Notifier) -> list[str]:
    return [subject.removeprefix(_OF_AGENT) for subject in state.incidents if subject.startswith(_OF_AGENT)]


def agent_heard(state: Notifier, agent: str) -> None:
    _resolve_all(state, _OF_AGENT + agent, "", f"Agent {agent} is back")


def trial_opens(state: Notifier, trial: TrialOpen) -> None:
    state.set_timer(trial.incident, trial.until, ResolveTrial(channel=trial.channel, incident=trial.incident))


def resolve_trial(state: Notifier, trial: ResolveTrial) -> None:
    _resolve(state, trial.channel, ending(trial.incident, state.now, TRIAL, "", "The trial is over"))


def ending(key: str, at: datetime, reason: str, job: str, message: str) -> Notice:
    """It is neither stored nor published, so it has no id."""
    over = Notification(id=0, time=at, type=NotificationType.RECOVERED, reason=reason, job=job, message=message)
    return Notice(notification=over, incident=key)


def _resolve_all(state: Notifier, subject: str, job: str, message: str, spare: int | None = None) -> None:
    if (row := state.incidents.get(subject)) is None:
        return
    for each in row.open:
        if each.event != spare:
            _resolve(state, each.channel, ending(each.key, state.now, "recovered", job, message))
    if spared := [each for each in row.open if each.event == spare]:
        state.incidents.put(row).open = spared
    else:
        state.incidents.delete(subject)


def _resolve(state: Notifier, channel: str, notice: Notice) -> None:
    if state.routing.keeps_incidents(channel):
        folding.offer_incident(state, Audience(channel=channel), notice)


def _of_job(event: Event) -> str:
    subject = subject_of(event)
    return subject if subject == event.job else f"{event.job}\n{subject}"


def _key(state: Notifier, *parts: str) -> str:
    """The installation's secret keeps it apart from the keys of others, and outlasts restarts and restores."""
    return "nightrun-" + sha256("\n".join(["incident", state.secret, *parts]).encode()).hexdigest()[:40]
