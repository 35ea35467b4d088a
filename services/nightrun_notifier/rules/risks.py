"""What the forecast adds: a warning for a deadline that is at risk, and the deadlines that a failure threatens."""

from collections.abc import Mapping
from datetime import timedelta

from pydantic import Field

from nightrun.messages.base import Message
from nightrun.messages.events import Event, NotificationType
from nightrun.model.status import Cause, Status
from nightrun.model.warnings import Mail
from nightrun.reports.deadlines import DeadlineReport, Threat, least_slack_first
from nightrun_notifier.rules import folding, incidents, routing
from nightrun_notifier.rules.notifications import store
from nightrun_notifier.rules.rows import AT_RISK, SAVED, Notice
from nightrun_notifier.rules.state import DeadlineKey, Notifier, Risk
from nightrun_notifier.rules.subjects import clock

AT_ONCE = 500
"""Notifications of each type for one message. The forecast must then be given again, which lets events in between."""
_STORM, _STORM_LASTS = 20, timedelta(minutes=1)
"""So many in that time go to the channels one by one. The others fold together."""
_KEPT = timedelta(days=1)
"""After its deadline, for the news that it was met just in time."""
_NAMED = 3
_VERBS = {"must_start": "start", "must_complete": "complete"}


class Foreseen(Message):
    """How deadlines stand. It may leave out those that are on time and have had no warning."""

    deadlines: tuple[DeadlineReport, ...]
    mail: dict[str, tuple[Mail, ...]] = Field(default_factory=dict)
    """By job."""


class Threatening(Message):
    """In place of the event of a failure that deadlines wait behind."""

    event: Event
    threats: tuple[Threat, ...]
    total: int


def foreseen(state: Notifier, message: Foreseen) -> None:
    reports: dict[DeadlineKey, DeadlineReport] = {(row.job, row.kind, row.deadline): row for row in message.deadlines}
    for key in [key for key, risk in state.risks.items() if risk.at < state.now - _KEPT]:
        state.risks.delete(key)
    # One whose time has passed is left to the events, which say whether it was met.
    ahead = (key for key, risk in state.risks.items() if risk.is_open and risk.at > state.now)
    safe = [key for key in ahead if key not in reports or reports[key].is_safe]
    for key in safe[:AT_ONCE]:
        saved(state, key, _expectation(state, reports[key]) if key in reports else None)
    new = [row for key, row in reports.items() if row.state == "at_risk" and key not in state.risks]
    lately = sum(risk.warned_at > state.now - _STORM_LASTS for risk in state.risks.values())
    urgent = sorted((row for row in new if row.deadline > state.now), key=least_slack_first)[:AT_ONCE]
    for place, report in enumerate(urgent, lately):
        _warn(state, report, message.mail, in_a_storm=place >= _STORM)


def saved(state: Notifier, key: DeadlineKey, how: str | None) -> None:
    """Only those who got the warning hear of it: to others, a RECOVERED would say that the job's ERROR is over."""
    if risk := _close(state, key):
        text = f"Deadline to {_VERBS[risk.kind]} by {clock(risk.at, state.zone)} is no longer at risk"
        event = _about(state, risk.job)
        notification = store(state, event, NotificationType.RECOVERED, SAVED, f"{text}. {how}" if how else text)
        notice = Notice(notification=notification, incident=incidents.key_of_deadline(state, *key))
        for audience in routing.still_there(state, risk.audiences):
            folding.offer_saved(state, audience, event, notice, in_a_storm=risk.in_a_storm)


def missed(state: Notifier, key: DeadlineKey) -> None:
    if risk := _close(state, key):
        incidents.keep_open(state, risk.job, incidents.key_of_deadline(state, *key), risk.audiences)


def threats_text(state: Notifier, failure: Threatening) -> str:
    """To follow what an ERROR says of the failure itself."""
    named = [_threat_text(state, threat) for threat in failure.threats[:_NAMED]]
    more = [f"and {failure.total - len(named):,} more"] if failure.total > len(named) else []
    count = "a deadline" if failure.total == 1 else f"{failure.total:,} deadlines"
    return f". It threatens {count}: {'; '.join([*named, *more])}" if named else ""


def _threat_text(state: Notifier, threat: Threat) -> str:
    what = f"{threat.job} must {_VERBS[threat.kind]} by {clock(threat.deadline, state.zone)}"
    if threat.mend_by <= state.now:
        return f"{what}, and it is already too late for that"
    return f"{what}, so mend it by {clock(threat.mend_by, state.zone)}"


def _warn(state: Notifier, report: DeadlineReport, mail: Mapping[str, tuple[Mail, ...]], *, in_a_storm: bool) -> None:
    event = _about(state, report.job, mail.get(report.job, ()))
    what = f"Deadline to {_VERBS[report.kind]} by {clock(report.deadline, state.zone)} is at risk"
    cause = f": {state.routing.cause_for(report.job, report.cause)}" if report.cause else ""
    text = f"{what}. {_expectation(state, report)}{cause}"
    notification = store(state, event, NotificationType.WARNING, AT_RISK, text)
    audiences = routing.audiences_for(state, event, notification)
    state.risks.put(Risk(report.job, report.kind, report.deadline, state.now, audiences, in_a_storm))
    incident = incidents.key_of_deadline(state, report.job, report.kind, report.deadline)
    notice = Notice(notification=notification, incident=incident)
    for audience in audiences:
        folding.offer(state, audience, event, notice, in_a_storm=in_a_storm)


def _expectation(state: Notifier, report: DeadlineReport) -> str:
    verb = "start" if report.kind == "must_start" else "end"
    if report.expected is None:
        return f"The job is not expected to {verb}"
    return f"The job is expected to {verb} at {clock(report.expected, state.zone)}"


def _close(state: Notifier, key: DeadlineKey) -> Risk | None:
    """None unless it was open."""
    risk = state.risks.get(key)
    if risk is None or not risk.is_open:
        return None
    state.risks.put(risk).is_open = False
    return risk


def _about(state: Notifier, job: str, mail: tuple[Mail, ...] = ()) -> Event:
    return Event(id=0, time=state.now, type="due", job=job, status=Status.UNKNOWN, cause=Cause.SCHEDULE, mail=mail)
