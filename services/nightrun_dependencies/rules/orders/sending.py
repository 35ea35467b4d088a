"""Which orders may be sent, and the step at which one order sends another."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import timedelta

from pydantic import TypeAdapter, ValidationError

from nightrun.errors import Refused, did_you_mean
from nightrun.model.chain import Step, order_name, steps_named_by
from nightrun.model.formulas import FormulaError, as_text, evaluate
from nightrun.model.parameters import can_be_variable
from nightrun.model.status import Cause
from nightrun.model.values import MAX_NAME, Label
from nightrun_dependencies.rules.jobs.circles import MOST_LAPS
from nightrun_dependencies.rules.orders import progress, step_results
from nightrun_dependencies.rules.orders.business_date import date_of
from nightrun_dependencies.rules.orders.variables import texts_of, variables_of
from nightrun_dependencies.rules.state.night import Night
from nightrun_dependencies.rules.state.rows import Descent, Mark, Order

MOST_DESCENDANTS = 1000
_MINUTE = timedelta(minutes=1)
_LABEL: TypeAdapter[str] = TypeAdapter(Label)


class Unusable(Refused):
    """What a step names is not there to be used, so the step cannot even be tried."""


def check_sending(
    state: Night, chain: str, order_id: str | None, step: str | None, params: Mapping[str, str], priority: int | None
) -> None:
    if chain not in state.chains:
        raise Refused(f"there is no chain named {chain}{did_you_mean(chain, state.chains)}")
    if order_id and order_id.startswith("#"):
        raise Refused("ids that begin with # are for the orders that Nightrun names itself")
    if order_id and (number := state.orders.by_name.get(order_name(chain, order_id))):
        raise Refused(f"order {order_id} is in {chain} already, at step {state.orders[number].step}")
    refuse_unknown_step(state, chain, step)
    names = [each.job for each in state.chain(chain).steps.values() if each.job in state.jobs]
    for name in filter(None, names):
        job = state.job(name)
        if priority and priority > job.highest_priority:
            raise Refused(f"priority {priority} is above the maximum of {name}, {job.highest_priority}")
        if job.dialect == "nightrun" and (unfit := [key for key in params if not can_be_variable(key)]):
            raise Refused(f"a parameter cannot set {unfit[0]}, which is no variable's name or a protected one")
    standing = state.standing.get(order_name(chain, order_id or ""))
    if fault := state.chain(chain).fault_in({**(standing.definition.params if standing else {}), **params}):
        raise Refused(f"cannot send an order to {chain}: {fault}")


def refuse_unknown_step(state: Night, chain: str, step: str | None) -> None:
    if step and step not in (steps := state.chain(chain).steps):
        raise Refused(f"chain {chain} has no step {step}{did_you_mean(step, steps)}")


def id_from(state: Night, order: Order, step: Step, formula: str) -> str:
    text = as_text(evaluate(formula, variables_of(state, order, step)))
    try:
        return _LABEL.validate_python(text)
    except ValidationError:
        raise FormulaError(f"{text[:50]!r} is no id, which is one line of 1 to {MAX_NAME} characters") from None


def send_from_step(state: Night, order: Order, step: Step) -> None:
    """The sender goes on at once."""
    new = step.order
    assert new
    if new.chain not in state.chains:  # With no hint, which could name another team's chain.
        raise Unusable(f"chain {new.chain} is not defined")
    params = texts_of(new.params, variables_of(state, order, step))
    order_id = id_from(state, order, step, new.id) if new.id else None
    check_sending(state, new.chain, order_id, new.step, params, None)
    for name in steps_named_by(new):
        refuse_unknown_step(state, new.chain, name)
    descent = descent_of(state, state.orders.lineage(order)[-1], new.chain)
    if reason := runs_away(state, descent, new.chain):
        kin = (state.orders[number].suspended for number in state.orders.by_origin.get(descent.origin, ()))
        is_told = any(mark and mark.comment == reason for mark in kin)
        progress.suspend(state, order, Mark(progress.ITSELF, state.now, reason), Cause.CIRCLE, alarm=not is_told)
        return
    given = progress.Sending(params, new.step, stop_at=new.stop_at, descent=descent, any_time=new.any_time)
    given = given._replace(halt_at=new.halt_at, without_locks=new.without_locks, after_retry=new.after_retry)
    if new.same_date:
        given = given._replace(date=date_of(state, order), backdated=order.backdated)
    progress.send(state, new.chain, order_id, given)
    step_results.succeed(state, order)


def descent_of(state: Night, sender: Order, target: str) -> Descent:
    old = sender.descent or Descent(sender.number, (), state.now)
    if state.now - old.since >= _MINUTE:
        old = replace(old, since=state.now, laps=0)
    chains = tuple(dict.fromkeys((*old.chains, sender.chain)))
    return replace(old, chains=chains, laps=old.laps + (target in chains))


def runs_away(state: Night, descent: Descent, target: str) -> str | None:
    """Only orders that come back to a chain can multiply without end."""
    if target not in descent.chains:
        return None
    if descent.laps > MOST_LAPS:
        return f"orders sent each other in a circle more than {MOST_LAPS} times in a minute"
    if len(state.orders.by_origin.get(descent.origin, ())) >= MOST_DESCENDANTS:
        return f"orders sent each other in a circle, and {MOST_DESCENDANTS:,} of them are unfinished"
    return None
