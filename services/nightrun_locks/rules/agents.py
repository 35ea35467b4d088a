"""Agents come and go."""

from nightrun import topics
from nightrun.messages.agent import Hello
from nightrun.messages.locks import AgentBack, AgentSilent, Lost
from nightrun_locks.rules.absences import note_agent
from nightrun_locks.rules.ledger import Ledger
from nightrun_locks.rules.queueing.allocation import reconsider
from nightrun_locks.rules.rows import Agent, Semaphore


def greet(state: Ledger, hello: Hello) -> None:
    agent = state.agents.get(hello.agent) or Agent(hello.agent)
    if agent.generation != hello.generation:
        for run in sorted(map(int, state.holders.get(Semaphore("slot", agent.name), ()))):
            state.send(topics.DEPENDENCIES, Lost(try_id=state.claims[run].try_id))
    said = hello.generation, hello.slots, hello.answers_to, hello.draining, hello.version
    if said != (agent.generation, agent.reported_slots, agent.answers_to, agent.draining, agent.version):
        agent.generation, agent.reported_slots, agent.answers_to, agent.draining, agent.version = said
        state.agents.put(agent)
        reconsider(state)


def set_silent(state: Ledger, name: str, silent: bool) -> None:
    if (agent := state.agents.get(name)) and agent.silent != silent:
        state.agents.put(agent).silent = silent
        state.send(topics.DEPENDENCIES, AgentSilent(agent=name) if silent else AgentBack(agent=name))
        note_agent(state, agent)
        reconsider(state)
