"""A run's way through the locks service: into line, onto an agent, and out."""

from datetime import datetime

from nightrun import topics
from nightrun.messages.agent import Kill
from nightrun.messages.locks import Amend, NextTry, Ready, Reprioritize, Unavailable, Withdrawn
from nightrun.messages.restores import UNCONFIRMED_RESTORE
from nightrun_locks.rules import absences
from nightrun_locks.rules.ledger import Ledger
from nightrun_locks.rules.queueing import allocation, holdings, kept_resources, line
from nightrun_locks.rules.queueing.routes import chain_window, own_window
from nightrun_locks.rules.rows import Claim
from nightrun_locks.rules.windows import openings, spans


def join_line(state: Ledger, ready: Ready) -> None:
    before = remove(state, ready.run)
    needs = ready.needs
    if not needs.waits_for_units and (name := _without_units(state, ready)):
        state.send(topics.DEPENDENCIES, Unavailable(try_id=ready.try_id, reason=f"no unit of resource {name} is up"))
        allocation.serve(state)
        return
    is_child = any(state.claims[box].shares for box in needs.within if box in state.claims)
    claim = Claim(ready.run, ready.job, ready.try_id, ready.specification, needs, ready.arrival, is_child)
    if not needs.forced and (window := chain_window(needs)):
        claim.gate = spans.want(state, window)
    if not needs.forced and (window := own_window(needs)):
        claim.window, claim.since = spans.want(state, window), _waiting_since(ready, before) or state.now
    if openings.leaves_overdue(state, claim):
        state.claims.delete(claim.run)
        allocation.serve(state)
    else:
        _enter(state, claim)


def promote(state: Ledger, run: int) -> None:
    if (claim := state.claims.get(run)) and not claim.granted:
        line.leave(state, claim)
        claim.needs = claim.needs.model_copy(update={"forced": True})
        claim.window = claim.gate = None
        _enter(state, claim)


def reprioritize(state: Ledger, message: Reprioritize) -> None:
    if (claim := state.claims.get(message.run)) and not claim.granted:
        line.leave(state, claim)
        claim.needs = claim.needs.model_copy(update={"priority": message.priority})
        _enter(state, claim)


def next_try(state: Ledger, message: NextTry) -> None:
    claim = state.claims.put(state.claims[message.run])
    claim.try_id, claim.specification = message.try_id, message.specification
    # One that was on its way when a backup was taken may have started since. Its agent is asked.
    if not state.counted(UNCONFIRMED_RESTORE):
        allocation.start(state, claim)


def amend(state: Ledger, message: Amend) -> None:
    if (claim := state.claims.get(message.run)) and not claim.granted:
        state.claims.put(claim).specification = message.specification


def idle(state: Ledger, run: int) -> None:
    if (claim := state.claims.get(run)) and claim.granted:
        holdings.let_go(state, run, claim.shares)
        state.claims.put(claim).shares = tuple(
            each for each in claim.shares if each.semaphore.kind not in ("slot", "load")
        )
        holdings.hold(state, run, claim.shares)
        allocation.serve(state)


def release(state: Ledger, run: int, keep: tuple[str, ...] = ()) -> None:
    if claim := remove(state, run):
        if kept := [
            share for share in claim.shares if share.semaphore.kind == "resource" and share.semaphore.name in keep
        ]:
            kept_resources.keep(state, claim.job, kept)
        allocation.serve(state)


def withdraw(state: Ledger, run: int) -> None:
    if (claim := state.claims.get(run)) and not claim.granted:
        release(state, run)
        state.send(topics.DEPENDENCIES, Withdrawn(try_id=claim.try_id))


def stop(state: Ledger, run: int) -> None:
    if (claim := state.claims.get(run)) and claim.agent:
        state.send(topics.agent_peer(claim.agent), Kill(try_id=claim.try_id))
    else:
        withdraw(state, run)


def _enter(state: Ledger, claim: Claim) -> None:
    line.enter(state, state.claims.put(claim))
    allocation.serve(state)
    if not claim.granted:
        allocation.report_wait(state, claim)


def remove(state: Ledger, run: int) -> Claim | None:
    if claim := state.claims.get(run):
        if claim.granted:
            holdings.let_go(state, run, claim.shares)
        else:
            line.leave(state, claim)
            absences.note_wait(state, claim, None)
        state.claims.delete(run)
    return claim


def _waiting_since(ready: Ready, before: Claim | None) -> datetime | None:
    """A try that its agent handed back has been waiting all along."""
    if before and before.specification and ready.specification:
        return before.since if before.specification.try_number == ready.specification.try_number else None
    return ready.due_at


def _without_units(state: Ledger, ready: Ready) -> str | None:
    resources = filter(None, map(state.resources.get, ready.needs.resources))
    return next((each.name for each in resources if each.definition.units and not each.size()), None)
