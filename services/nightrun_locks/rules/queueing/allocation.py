"""Gives waiters all that they need, as soon as they may have it."""

import re
from collections.abc import Sequence
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from nightrun import topics
from nightrun.messages.agent import (
    FIRST_VERSION,
    Specification,
    Start,
    ending_by,
    unknown_to_first_version,
    upgrade_advice,
)
from nightrun.messages.locks import AgentTooOld, BoxGranted, Granted, Waits
from nightrun.windows.periods import closing_if_open
from nightrun_locks.rules import absences
from nightrun_locks.rules.ledger import Ledger
from nightrun_locks.rules.queueing import holdings, kept_resources, line, pools
from nightrun_locks.rules.queueing.routes import Route
from nightrun_locks.rules.queueing.waits import Assessment, assess
from nightrun_locks.rules.rows import Claim, Semaphore, Share

START_WITHIN = timedelta(minutes=5)
"""An agent hands back a start that is older: an operator may have changed their mind since."""
_STATUSES_RENEWED = 20
"""A long line whose cause of waiting goes back and forth must not cost a message for each waiter each time."""


def serve(state: Ledger, renewed: int | None = _STATUSES_RENEWED) -> None:
    while claim := line.next_to_assess(state):
        found = pools.assess_best(state, claim) or assess(state, claim)
        if found.route:
            state.observe(claim, found)
            _grant(state, claim, found.route)
            continue
        line.take_stands(state, claim.place, found.stands(claim))
        awaited_agent = claim.awaits_agent
        if _report(state, claim, found):
            last = renewed if claim.awaits_agent == awaited_agent else None
            for place in state.alike[line.likeness(state, claim)][1:last]:
                report_wait(state, state.claims[place[2]])


def reconsider(state: Ledger) -> None:
    """After a change of definitions, agents or units, which may alter any waiter's routes."""
    state.index_agents()
    state.lines.clear()
    state.stands.clear()
    state.to_assess = sorted(alike[0] for alike in state.alike.values())
    serve(state, renewed=None)


def reconsider_agent(state: Ledger, agent: str) -> None:
    """After it has fallen silent or is heard again, which is nothing to a waiter that names only other agents."""
    for first in (alike[0] for alike in state.alike.values()):
        names = state.claims[first[2]].needs.agents
        if not names or any(name in state.queues or state.agent_for(name) == agent for name in names):
            line.assess_again(state, first)
    serve(state, renewed=None)


def report_wait(state: Ledger, claim: Claim) -> None:
    # One that is behind its like can be clear only for the moment, until those ahead have been assessed.
    if not (found := assess(state, claim)).route:
        _report(state, claim, found)


def start(state: Ledger, claim: Claim, closings: Sequence[datetime] = ()) -> None:
    assert claim.agent and claim.specification
    is_first = state.agents[claim.agent].version == FIRST_VERSION
    if is_first and (unknown := unknown_to_first_version(claim.specification)):
        advice = upgrade_advice(claim.agent, FIRST_VERSION, unknown)
        state.send(topics.DEPENDENCIES, AgentTooOld(try_id=claim.try_id, agent=claim.agent, advice=advice))
        return
    specification = _with_units(claim.specification, claim.shares)
    message = Start(
        try_id=claim.try_id,
        specification=ending_by(specification, claim.kill_at, state.now) if is_first else specification,
        not_after=min([state.now + START_WITHIN, *closings]),
        generation=state.agents[claim.agent].generation or 0,
        kill_at=None if is_first else claim.kill_at,
    )
    state.send(topics.agent_peer(claim.agent), message)
    state.send(topics.DEPENDENCIES, Granted(try_id=claim.try_id, agent=claim.agent))


def _report(state: Ledger, claim: Claim, found: Assessment) -> bool:
    state.observe(claim, found)
    if changed := (status := found.status) != claim.status:
        state.claims.put(claim).status = status
        state.send(topics.DEPENDENCIES, Waits(try_id=claim.try_id, status=status))
    return absences.note_wait(state, claim, found.absent) or changed


def _grant(state: Ledger, claim: Claim, route: Route) -> None:
    if window := claim.needs.ends_with:
        zone = ZoneInfo(window.zone or claim.needs.zone or state.zone)
        state.claims.put(claim).kill_at = closing_if_open(window, zone, state.now)
    elif claim.needs.kill_at_close and claim.window and (opening := state.openings[claim.window]).closes:
        closing, known_until = opening.closes + opening.min_open, state.timelines[opening.key].until
        state.claims.put(claim).kill_at = closing if known_until and closing < known_until else None
    line.leave(state, claim)
    absences.note_wait(state, claim, None)
    take(state, claim, route.takes, route.agent)
    if route.agent and route.was_chosen:
        state.agents.put(state.agents[route.agent]).turn = state.count("turn")
    if claim.is_box:
        state.send(topics.DEPENDENCIES, BoxGranted(try_id=claim.try_id))
    else:
        start(state, claim, route.closings)


def take(state: Ledger, claim: Claim, takes: dict[Semaphore, int], agent: str | None) -> None:
    inherited = kept_resources.hand_to_run(state, claim.job, takes)
    shares = []
    for semaphore, amount in takes.items():
        resource = state.resources[semaphore.name] if semaphore.kind == "resource" else None
        if resource and resource.definition.kind == "depletable":
            state.resources.put(resource).spent[semaphore.machine] = resource.spent.get(semaphore.machine, 0) + amount
            kept_resources.assess_those_wanting(state, semaphore.name)
        elif resource and resource.definition.units:
            own = inherited.get(semaphore, ())
            units = sorted(holdings.free_units(state, semaphore), key=lambda unit: unit not in own)
            shares.append(Share(semaphore, amount, tuple(units[:amount])))
        else:
            shares.append(Share(semaphore, amount))
    claim.granted, claim.agent, claim.shares = True, agent, tuple(shares)
    holdings.hold(state, state.claims.put(claim).run, shares)


def _with_units(specification: Specification, shares: tuple[Share, ...]) -> Specification:
    if not (units := tuple(unit for share in shares for unit in share.units)):
        return specification
    env = {"NIGHTRUN_UNITS": ",".join(units)}
    for share in shares:
        if share.units:
            name = "NIGHTRUN_UNITS_" + re.sub(r"[^A-Z0-9]", "_", share.semaphore.name.upper())
            env[name] = ",".join(filter(None, (env.get(name), *share.units)))
    return specification.model_copy(update={"units": units, "env": specification.env | env})
