"""Tells of an agent that is missed: once by each run that waits for it, and once if it falls silent while idle."""

from datetime import timedelta

from nightrun import topics
from nightrun.messages.base import Message
from nightrun.messages.locks import AgentMissed
from nightrun_locks.rules.ledger import Ledger
from nightrun_locks.rules.queueing.routes import Absent
from nightrun_locks.rules.queueing.waits import assess
from nightrun_locks.rules.rows import Agent, Claim, Semaphore

PATIENCE = timedelta(minutes=1)
"""Of a waiting run. Agents have as long to connect after the locks service has started."""
TIME_TO_RESTART = timedelta(seconds=30)
"""For an idle agent, from when it counts as silent."""


class WaitedForAgent(Message):
    run: int


class StayedSilent(Message):
    agent: str


def note_wait(state: Ledger, claim: Claim, absent: Absent | None) -> bool:
    """Whether it has begun or ceased to wait for an absent agent."""
    if changed := bool(absent) != claim.awaits_agent:
        state.claims.put(claim).awaits_agent = bool(absent)
        _watch(state, WaitedForAgent(run=claim.run), PATIENCE if absent else None)
    return changed


def note_agent(state: Ledger, agent: Agent) -> None:
    """One with runs needs no watching: each of them becomes UNKNOWN, and warns."""
    is_expected = not agent.offline and agent.removed_generation is None
    is_missed = agent.silent and is_expected and Semaphore("slot", agent.name) not in state.holders
    _watch(state, StayedSilent(agent=agent.name), TIME_TO_RESTART if is_missed else None)


def time_is_up(state: Ledger, timer: WaitedForAgent | StayedSilent) -> None:
    if state.now < state.booted_at + PATIENCE:
        _watch(state, timer, state.booted_at + PATIENCE - state.now)
    elif isinstance(timer, StayedSilent):
        state.send(topics.DEPENDENCIES, AgentMissed(agent=timer.agent))
    elif (claim := state.claims.get(timer.run)) and not claim.granted and (absent := assess(state, claim).absent):
        state.send(topics.DEPENDENCIES, AgentMissed(agent=absent.agent, try_id=claim.try_id, reason=absent.message))


def _watch(state: Ledger, timer: WaitedForAgent | StayedSilent, within: timedelta | None) -> None:
    name = f"run {timer.run} awaits" if isinstance(timer, WaitedForAgent) else f"agent {timer.agent} is silent"
    if within is None:
        state.timers.delete(name)
    else:
        state.set_timer(name, state.now + within, timer)
