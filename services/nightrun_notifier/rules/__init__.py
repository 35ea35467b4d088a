"""The notifier's decisions."""

from nightrun.core import Core
from nightrun.messages.base import Message, Undecidable
from nightrun.messages.events import Event, NotificationType
from nightrun.model.status import Cause
from nightrun_notifier.rules import alarms, dead_letters, deadlines, durations, folding, incidents, risks, undelivered
from nightrun_notifier.rules.dead_letters import SetAside
from nightrun_notifier.rules.incidents import AgentHeard, ResolveTrial, TrialClosed, TrialOpen
from nightrun_notifier.rules.notifications import notify, warn
from nightrun_notifier.rules.risks import Foreseen, Threatening
from nightrun_notifier.rules.rows import Remind, Routing
from nightrun_notifier.rules.state import Alarm, Notifier
from nightrun_notifier.rules.undelivered import GivenUp


def decide(state: Notifier, message: Message) -> None:
    match message:
        case Event() if message.id == state.last_event + 1:
            state.count("event")
            consider(state, message)
        case Threatening(event=event) if event.id == state.last_event + 1:
            state.count("event")
            consider(state, event, risks.threats_text(state, message))
        case Foreseen():
            risks.foreseen(state, message)
        case Alarm(reason="longer_than"):
            durations.ran_too_long(state, message)
        case Alarm():
            deadlines.passed(state, message)
        case Routing():
            state.routing = message
        case Remind():
            folding.remind(state, message)
        case AgentHeard():
            incidents.agent_heard(state, message.agent)
        case TrialOpen():
            incidents.trial_opens(state, message)
        case TrialClosed():
            state.timers.delete(message.incident)
        case ResolveTrial():
            incidents.resolve_trial(state, message)
        case GivenUp():
            undelivered.tell(state, message)
        case SetAside():
            dead_letters.tell(state, message)
        case Undecidable(message=SetAside() as aside):
            dead_letters.pass_over(state, aside)
        case Undecidable(message=Event() | Threatening()):
            state.count("event")


def consider(state: Notifier, event: Event, threats: str = "") -> None:
    match event.type:
        case "status":
            deadlines.consider(state, event)
            durations.consider(state, event)
            alarms.status_changed(state, event, threats)
            incidents.consider(state, event)
        case "due":
            deadlines.came_due(state, event)
        case "called_off":
            deadlines.called_off(state, event)
            durations.called_off(state, event)
        case "order":
            alarms.order_changed(state, event)
            incidents.order_changed(state, event)
        case "calendar":
            warn(state, event, "calendar_runs_out", event.message or "")
        case "output":
            warn(state, event, "output_cut", event.message or "")
        case "alarm":
            notify(state, event, NotificationType.ERROR, "alarm", event.message or "")
        case "deferred":
            warn(state, event, "deferred", event.message or "")
        case "disk":
            warn(state, event, "disk_low", event.message or "")
        case "bridge":
            alarms.bridge_changed(state, event)
        case "agent":
            alarms.agent_missed(state, event)
        case _:
            if event.type == "skipped" and event.cause in (Cause.CALENDAR, Cause.DELETED):
                deadlines.consider(state, event)
            alarms.did_not_start(state, event)


CORE = Core(Notifier, decide)
