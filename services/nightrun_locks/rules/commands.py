"""An operator's commands about units, agents, kept resources and signals."""

from nightrun import topics
from nightrun.core import Counter
from nightrun.errors import NotFound, Refused, Unable, did_you_mean
from nightrun.messages.agent import FIRST_VERSION, Signal
from nightrun.messages.commands import SwitchAgent, SwitchUnit
from nightrun.messages.locks import Operate, Operated, SignalRuns, UnitDown
from nightrun.messages.replies import Reply
from nightrun_locks.rules import absences, agents
from nightrun_locks.rules.ledger import Ledger
from nightrun_locks.rules.queueing import allocation, holdings, kept_resources
from nightrun_locks.rules.rows import Resource, Semaphore


def operate(state: Ledger, message: Operate) -> None:
    action = message.action
    try:
        if isinstance(action, SwitchUnit):
            text = _switch_unit(state, action)
        elif isinstance(action, SwitchAgent):
            text = _switch_agent(state, action)
        else:
            text = _release(state, action.job)
        reply = Reply(id=message.id, accepted=True, message=text)
    except Refused as refusal:
        reply = Reply.refusing(message.id, refusal)
    state.send(topics.DEPENDENCIES, Operated(reply=reply))


def signal(state: Ledger, message: SignalRuns) -> None:
    """To all the runs or to none."""
    sent = [(claim.agent, claim) for run in message.runs if (claim := state.claims.get(run)) and claim.agent]
    names = ", ".join(message.signals)
    try:
        if not sent:
            raise Refused("the job has just ended")
        for agent in (state.agents[name] for name, _ in sent):
            if agent.version == FIRST_VERSION:
                raise Unable(
                    f"agent {agent.name} has Nightrun {agent.version}, which sends no signals: upgrade the agent"
                )
            if agent.silent:
                raise Unable(f"agent {agent.name} is silent, so no signal was sent")
    except Refused as refusal:
        reply = Reply.refusing(message.id, refusal)
    else:
        for name, claim in sent:
            state.send(topics.agent_peer(name), Signal(try_id=claim.try_id, signals=message.signals))
        reply = Reply(id=message.id, accepted=True, message=f"sending {names} to {sent[0][1].job}", run=sent[0][1].run)
    state.send(topics.DEPENDENCIES, Operated(reply=reply))


def _switch_unit(state: Ledger, action: SwitchUnit) -> str:
    resource, unit = _find_unit(state, action.unit)
    down = action.state == "down"
    if down == (unit in resource.down):
        return f"unit {unit} of {resource.name} is {action.state} already"
    state.resources.put(resource).down = tuple(sorted({*resource.down} ^ {unit}))
    holdings.recount(state, resource.name)
    for holder, share in state.holders.get(Semaphore("resource", resource.name), {}).items():
        if down and unit in share.units and isinstance(holder, int):
            state.send(
                topics.DEPENDENCIES,
                UnitDown(try_id=state.claims[holder].try_id, unit=unit, was_last=not resource.units_up),
            )
    allocation.reconsider(state)
    return f"unit {unit} of {resource.name} is {action.state}"


def _find_unit(state: Ledger, name: str) -> tuple[Resource, str]:
    units = {f"{each.name}/{unit}": (each, unit) for each in state.resources.values() for unit in each.definition.units}
    meant = [name] if name in units else sorted(path for path, (_, unit) in units.items() if unit == name)
    if len(meant) > 1:
        raise Refused(f"several resources have a unit {name}: write {' or '.join(meant)}")
    if meant:
        return units[meant[0]]
    if name in state.resources:
        own = ", ".join(state.resources[name].definition.units[:10])
        raise Refused(f"{name} is a resource" + (f": name one of its units, {own}" if own else " with no named units"))
    raise NotFound(
        f"there is no unit named {name}{did_you_mean(name, [*(unit for _, unit in units.values()), *units])}"
    )


def _switch_agent(state: Ledger, action: SwitchAgent) -> str:
    folded = action.name.casefold()
    name = action.name if action.name in state.agents else state.defined.get(folded) or state.answering.get(folded)
    if name is None or not state.agents[name].is_listed:
        raise NotFound(f"there is no agent named {action.name}{did_you_mean(action.name, state.listed_agents())}")
    if action.state == "remove":
        return agents.remove(state, state.agents[name])
    state.agents.put(state.agents[name]).offline = action.state == "offline"
    absences.note_agent(state, state.agents[name])
    allocation.reconsider(state)
    return f"agent {name} is {action.state}" + ("; what runs there goes on" if action.state == "offline" else "")


def _release(state: Ledger, job: str) -> str:
    if not (shares := kept_resources.kept_by(state, job)):
        raise Refused(f"no job named {job} has kept a resource{did_you_mean(job, state.kept)}")
    kept_resources.set_kept(state, job, ())
    allocation.serve(state)
    return f"{job} has given back {', '.join(f'{share.amount} of {share.semaphore.name}' for share in shares)}"


def set_paused(state: Ledger, paused: bool) -> None:
    state.counters.put(Counter("paused", int(paused)))
    allocation.reconsider(state)
