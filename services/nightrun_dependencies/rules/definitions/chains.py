"""What a change of definitions does to chains, and to the orders in them."""

from datetime import timedelta

from nightrun.errors import Refused
from nightrun.model.chain import chain_and_id
from nightrun.model.estate import Revision
from nightrun.schedules.timing import same_times
from nightrun_dependencies.rules.jobs import due
from nightrun_dependencies.rules.orders import progress, waits
from nightrun_dependencies.rules.state.night import Night
from nightrun_dependencies.rules.state.rows import DefinedChain, Standing


def refuse_if_in_use(state: Night, revision: Revision) -> None:
    removed = set(revision.removed.get("chains", ()))
    for order in state.orders.values() if removed else ():
        if order.chain in removed:
            raise Refused(f"{order.chain} cannot be deleted: its order {order.id} is unfinished")


def revise(state: Night, revision: Revision) -> None:
    for name in revision.removed.get("chains", ()):
        state.chains.delete(name)
    for key in [key for key in state.files if key[0] not in state.chains]:
        state.files.delete(key)
    if new := revision.put.chains.keys() - state.chains.keys():
        waiting = (name for name, order in state.standing.items() if order.due and chain_and_id(name)[0] in new)
        state.agenda.orders.standing.update(dict.fromkeys(waiting))
    for name, chain in revision.put.chains.items():
        before = state.chains[name].chain if name in state.chains else chain
        state.chains.put(DefinedChain(name, chain))
        state.agenda.orders.chains[name] = None
        for order in [
            each for number in sorted(state.orders.inside[name]) for each in state.orders.family(state.orders[number])
        ]:
            step = chain.steps.get(order.step)
            if order.awaits and order.awaits != (step and step.job):
                progress.leave_line(state, order)
                progress.go_to(state, order, order.step, timedelta(0))
            elif order.wait and waits.terms_of(before, order.step) != waits.terms_of(chain, order.step):
                waits.begin_anew(state, order)
    if revision.put.chains or revision.removed.get("chains"):
        state.chains.index_all()
    for name in revision.removed.get("orders", ()):
        due.reschedule(state, "orders", state.standing[name])
        state.standing.delete(name)
    for name, definition in revision.put.orders.items():
        old = state.standing.get(name)
        standing = state.standing.put(Standing(name, definition, old.due if old else []))
        if old and not same_times(old.definition.schedule, definition.schedule):
            due.reschedule(state, "orders", standing)
    for name in revision.put.jobs:
        state.call_orders(name)
