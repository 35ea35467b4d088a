"""The decisions of dependencies."""

from datetime import timedelta

from nightrun.core import Core
from nightrun.messages.agent import DiskLow, Ended, HandedBack, OutputMissing, Started, run_number
from nightrun.messages.base import Message, StartPaused, Undecidable
from nightrun.messages.locks import (
    AgentBack,
    AgentMissed,
    AgentSilent,
    AgentTooOld,
    BoxGranted,
    Granted,
    Lost,
    Operated,
    Overdue,
    Unavailable,
    UnitDown,
    Waits,
    Withdrawn,
)
from nightrun.messages.restores import CAUGHT_UP, Asking, Recalled, Recollection, Restored
from nightrun.messages.services import (
    CalendarDays,
    CalendarRunsOut,
    DatesChecked,
    DeferredRefused,
    Due,
    DueChecked,
    FilesFound,
    Perform,
    Probe,
    Propose,
    StartsChecked,
    Synced,
)
from nightrun_dependencies.rules.backfills import commands as backfills
from nightrun_dependencies.rules.boxes import results
from nightrun_dependencies.rules.commands import deferring, pausing, requests, start
from nightrun_dependencies.rules.cutover import bridges, start_times
from nightrun_dependencies.rules.jobs import deadlines, due, events, skips
from nightrun_dependencies.rules.jobs.events import record_calendar
from nightrun_dependencies.rules.orders import files, notices, progress, steering
from nightrun_dependencies.rules.restore import recovery
from nightrun_dependencies.rules.runs import completion, outcomes, overdue, retries, tries
from nightrun_dependencies.rules.settling import settle
from nightrun_dependencies.rules.state.night import Night
from nightrun_dependencies.rules.state.rows import (
    BookedTimeCame,
    BoxRanTooLong,
    BridgeIsSilent,
    DateBegins,
    DeferredTimeCame,
    Mark,
    MayJoinLine,
    NoticeExpires,
    RetryIsDue,
    StepIsDue,
    WaitIsLimited,
)


def decide(state: Night, message: Message) -> None:
    match message:
        case Ended():
            outcomes.ended(state, message)
            recovery.note_end(state, message)
        case Started():
            outcomes.started(state, message)
        case Granted():
            outcomes.granted(state, message)
        case Waits():
            outcomes.waits(state, message)
        case Withdrawn():
            outcomes.withdrawn(state, message)
        case HandedBack():
            outcomes.handed_back(state, message)
        case Lost():
            outcomes.lost(state, message)
        case AgentSilent() | AgentBack():
            outcomes.agent_changed(state, message.agent, silent=isinstance(message, AgentSilent))
        case AgentTooOld():
            outcomes.agent_too_old(state, message)
        case AgentMissed():
            events.record_missed_agent(state, message)
        case OutputMissing():
            events.record_missing_output(state, message)
        case DiskLow():
            events.record_low_disk(state, message)
        case Due():
            due.time_came(state, message)
        case RetryIsDue():
            retries.try_again(state, state.runs[message.run])
        case MayJoinLine():
            tries.may_join_line(state, state.runs[message.run])
        case WaitIsLimited():
            completion.limit_wait(state, state.runs[message.run])
        case BookedTimeCame():
            start.booked_time_came(state, state.bookings[message.booking])
        case DeferredTimeCame():
            deferring.time_came(state, state.deferred[message.deferred])
        case DeferredRefused():
            deferring.refused(state, message)
        case BridgeIsSilent():
            bridges.fell_silent(state, message)
        case DateBegins():
            deadlines.date_begins(state, message)
        case DueChecked():
            due.checked(state, message)
        case DatesChecked():
            backfills.checked(state, message)
        case StartsChecked():
            start_times.checked(state, message)
        case Overdue():
            overdue.missed_window(state, message)
        case CalendarRunsOut():
            record_calendar(state, message.notice)
        case CalendarDays():
            skips.calendar_changed(state, message)
        case UnitDown():
            retries.unit_went_down(state, message)
        case Unavailable():
            retries.found_no_unit(state, message)
        case BoxGranted() if run_number(message.try_id) in state.orders.by_claim:
            steering.locks_granted(state, run_number(message.try_id))
        case BoxGranted():
            results.granted(state, message)
        case StepIsDue():
            progress.go_to(state, state.orders[message.order], state.orders[message.order].step, timedelta(0))
        case NoticeExpires():
            notices.delete(state, (message.board, message.notice))
        case FilesFound():
            files.files_found(state, message)
        case Operated():
            requests.operated(state, message.reply)
        case BoxRanTooLong():
            results.ran_too_long(state, state.runs[message.run])
        case Perform():
            requests.enqueue(state, message)
        case Propose():
            requests.revise(state, message)
        case Probe():
            requests.probe(state, message)
        case Restored():
            recovery.restored(state)
        case Asking():
            recovery.asking(state, message)
        case Recollection():
            recovery.recollect(state, message)
        case Recalled():
            recovery.recalled(state, message)
        case Synced() if message.id == CAUGHT_UP and message.id not in state.requests:
            recovery.caught_up(state)
        case Synced():
            requests.synced(state, message)
        case StartPaused() if state.is_new("paused start", message.number):
            pausing.pause(state, Mark("up --paused", state.now))
        case Undecidable():
            requests.give_up(state, message)
    started = settle(state)
    if isinstance(message, DueChecked) or (isinstance(message, Due) and message.by_change):
        requests.note_starts(state, started)


CORE = Core(Night, decide)
