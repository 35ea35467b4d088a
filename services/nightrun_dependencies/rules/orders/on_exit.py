"""Sends the orders that a job, or the step that it serves, has for an exit code."""

from nightrun.errors import Refused
from nightrun.model.chain import order_name
from nightrun.model.exit_orders import SENDERS_ID, ExitOrder
from nightrun.model.parameters import MAX_PARAMETER_BYTES, size_of
from nightrun.model.status import FAILURES, Cause
from nightrun.model.values import MAX_NAME, is_among
from nightrun_dependencies.rules.jobs.events import record_skip
from nightrun_dependencies.rules.orders import progress, sending
from nightrun_dependencies.rules.orders.step_results import keeps_its_orders
from nightrun_dependencies.rules.state.night import Night
from nightrun_dependencies.rules.state.rows import Ending, Order, Run


def process_ended(state: Night, run: Run, ending: Ending, served: int | None, is_backdated: bool) -> None:
    """Before the run's own order moves on. An order that cannot be sent leaves the run's result as it is."""
    order, wanted = state.orders.get(served or 0), run.definition.on_exit
    step = state.chain(order.chain).steps.get(order.step) if order else None
    if step and not (keeps_its_orders(state.job(run.job)) and ending.status in FAILURES):
        wanted += step.on_exit
    for new in wanted:
        try:
            if ending.exit_code is not None and is_among(ending.exit_code, new.exit_codes):
                _send(state, new, order, _params(new, run, order, ending), run, is_backdated)
        except Refused as refusal:
            message = f"the order that run {run.id} of {run.job} has for chain {new.chain} was not sent: {refusal}"
            record_skip(state, run.job, state.jobs[run.job].status, Cause.ORDER, message, alarm=True)


def _params(new: ExitOrder, run: Run, order: Order | None, ending: Ending) -> dict[str, str]:
    copied = (order.standing_params if order else {}) | run.params | dict(ending.values) if new.copy_params else {}
    if size_of(params := new.defaults | copied | new.params) > MAX_PARAMETER_BYTES:
        raise Refused(f"its parameters would pass {MAX_PARAMETER_BYTES:,} bytes")
    return params


def _send(
    state: Night, new: ExitOrder, order: Order | None, params: dict[str, str], run: Run, is_backdated: bool
) -> None:
    if new.chain not in state.chains:  # With no hint, which could name another team's chain.
        raise Refused("that chain is not defined")
    sender = state.orders.lineage(order)[-1] if order else None
    order_id = _id_of(state, new, sender)
    sending.check_sending(state, new.chain, order_id, new.step, params, None)
    descent = sending.descent_of(state, sender, new.chain) if sender else None
    if descent and (reason := sending.runs_away(state, descent, new.chain)):
        raise Refused(reason)
    given = progress.Sending(params, new.step, date=run.date, backdated=is_backdated, descent=descent)
    progress.send(state, new.chain, order_id, given)


def _id_of(state: Night, new: ExitOrder, sender: Order | None) -> str | None:
    """One that is taken gets the order's number too, so that neither order's work is lost."""
    wanted = (new.id or "").replace(SENDERS_ID, sender.id if sender else "")
    if not wanted or wanted.startswith("#") or len(wanted) > MAX_NAME:
        return None
    return f"{wanted}#{state.counted('order') + 1}" if order_name(new.chain, wanted) in state.orders.by_name else wanted
