"""Agents come and go."""

from nightrun import topics
from nightrun.errors import Refused
from nightrun.messages.agent import Hello
from nightrun.messages.locks import AgentBack, AgentSilent, Lost
from nightrun_locks.rules.absences import note_agent
from nightrun_locks.rules.ledger import Ledger
from nightrun_locks.rules.queueing.allocation import reconsider, reconsider_agent
from nightrun_locks.rules.rows import Agent, Semaphore


def greet(state: Ledger, hello: Hello) -> None:
    agent = state.agents.get(hello.agent) or Agent(hello.agent)
    if agent.generation != hello.generation:
        for run in sorted(map(int, state.holders.get(Semaphore("slot", agent.name), ()))):
            state.send(topics.DEPENDENCIES, Lost(try_id=state.claims[run].try_id))
    said = hello.generation, hello.slots, hello.answers_to, hello.draining, hello.version
    if said != (agent.generation, agent.reported_slots, agent.answers_to, agent.draining, agent.version):
        agent.generation, agent.reported_slots, agent.answers_to, agent.draining, agent.version = said
        state.agents.put(agent).removed_generation = None
        reconsider(state)


def remove(state: Ledger, agent: Agent) -> str:
    """From then on it is as an agent that has never connected."""
    name = agent.name
    if agent.generation is not None:
        if not agent.silent:
            raise Refused(f"agent {name} is connected: stop its executor, and wait until it counts as silent")
        if runs := state.holders.get(Semaphore("slot", name)):
            jobs = ", ".join(sorted({state.claims[int(run)].job for run in runs})[:10])
            raise Refused(f"agent {name} still has runs, of {jobs}: abandon them first")
        state.agents.put(agent).removed_generation, agent.generation = agent.generation, None
        note_agent(state, agent)
        reconsider(state)
    return f"agent {name} is removed" + (", but is listed until its definition is deleted" if agent.definition else "")


def set_silent(state: Ledger, name: str, silent: bool) -> None:
    if (agent := state.agents.get(name)) and agent.silent != silent:
        state.agents.put(agent).silent = silent
        state.send(topics.DEPENDENCIES, AgentSilent(agent=name) if silent else AgentBack(agent=name))
        if is_back := not silent and agent.removed_generation is not None:
            agent.generation, agent.removed_generation = agent.removed_generation, None
        note_agent(state, agent)
        if is_back:
            reconsider(state)
        else:
            reconsider_agent(state, name)
