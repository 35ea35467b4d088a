"""The locks service's decisions."""

from nightrun import topics
from nightrun.core import Core
from nightrun.messages.agent import Hello
from nightrun.messages.base import Heard, Message, StartPaused, Unheard
from nightrun.messages.locks import (
    Amend,
    Idle,
    NextTry,
    Operate,
    Paused,
    Promote,
    Ready,
    Release,
    Reprioritize,
    SignalRuns,
    Stop,
    Withdraw,
)
from nightrun.messages.restores import Adopt, Confirmed, Restored
from nightrun.messages.services import Revised, Sync, Synced
from nightrun.messages.spans import Spans
from nightrun_locks.rules import absences, agents, commands, definitions, restores
from nightrun_locks.rules.absences import StayedSilent, WaitedForAgent
from nightrun_locks.rules.queueing import allocation, claims
from nightrun_locks.rules.rows import EdgeHasCome, SpansRunLow
from nightrun_locks.rules.state import LocksState
from nightrun_locks.rules.windows import openings, spans


def decide(state: LocksState, message: Message) -> None:
    if isinstance(message, StartPaused):
        # Before any timer, which could open a window.
        if state.is_new("paused start", message.number):
            commands.set_paused(state, True)
        return
    is_timer = isinstance(message, EdgeHasCome | SpansRunLow | WaitedForAgent | StayedSilent)
    _catch_up(state, message if is_timer else state.take_timer(state.now))
    match message:
        case Ready():
            claims.join_line(state, message)
        case Release():
            claims.release(state, message.run, message.keep)
        case NextTry():
            claims.next_try(state, message)
        case Idle():
            claims.idle(state, message.run)
        case Amend():
            claims.amend(state, message)
        case Withdraw():
            claims.withdraw(state, message.run)
        case Stop():
            claims.stop(state, message.run)
        case Promote():
            claims.promote(state, message.run)
        case Reprioritize():
            claims.reprioritize(state, message)
        case SignalRuns():
            commands.signal(state, message)
        case Operate():
            commands.operate(state, message)
        case Paused():
            commands.set_paused(state, message.paused)
        case Hello():
            agents.greet(state, message)
            restores.recall(state, message.agent)
        case Restored():
            restores.name_agents(state)
        case Adopt():
            restores.adopt(state, message)
        case Confirmed():
            restores.confirmed(state, message)
        case Heard():
            agents.set_silent(state, message.agent, False)
        case Unheard():
            agents.set_silent(state, message.agent, True)
        case Spans():
            spans.receive(state, message)
            allocation.serve(state, renewed=None)
        case Revised():
            definitions.revise(state, message)
        case Sync():
            state.send(topics.DEPENDENCIES, Synced(id=message.id, service=state.service))


def _catch_up(state: LocksState, timer: Message | None) -> None:
    """Every edge that has come counts before anything is granted, so that runs which it lets in go in their order."""
    if timer is None:
        return
    while timer:
        if isinstance(timer, EdgeHasCome):
            openings.update(state, state.openings[timer.opening])
        elif isinstance(timer, SpansRunLow):
            spans.renew(state, state.timelines[timer.key])
        elif isinstance(timer, WaitedForAgent | StayedSilent):
            absences.time_is_up(state, timer)
        timer = state.take_timer(state.now)
    allocation.serve(state, renewed=None)


CORE = Core(LocksState, decide)
