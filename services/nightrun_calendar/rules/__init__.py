"""The calendar's decisions."""

from nightrun import topics
from nightrun.core import Core
from nightrun.messages.base import Message
from nightrun.messages.services import CheckDates, CheckDue, CheckStarts, Finished, Revised, Sync, Synced
from nightrun.messages.spans import WantSpans
from nightrun_calendar.rules import calendars, due_dates, schedules, spans, takeover
from nightrun_calendar.rules.state import Calendar, DayHasPassed, TimeHasCome


def decide(state: Calendar, message: Message) -> None:
    match message:
        case TimeHasCome():
            schedules.announce(state, state.of_kind(message.kind)[message.job])
        case DayHasPassed():
            calendars.review(state)
        case Finished():
            schedules.finished(state, message)
        case CheckDue():
            schedules.check_due(state, message)
        case CheckDates():
            due_dates.check_dates(state, message)
        case CheckStarts():
            takeover.check_starts(state, message)
        case Revised():
            schedules.revise(state, message.content)
            spans.revise(state, message)
        case WantSpans():
            spans.answer(state, message)
        case Sync():
            state.send(topics.DEPENDENCIES, Synced(id=message.id, service=state.service))


CORE = Core(Calendar, decide)
