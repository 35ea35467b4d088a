"""An operator's commands on orders. Each raises Refused before it changes anything."""

from bisect import insort
from datetime import timedelta

from nightrun.errors import Refused, did_you_mean
from nightrun.messages.commands import CancelOrder, OnOrder, ResumeOrder, SendOrder
from nightrun.model.chain import order_name
from nightrun.model.parameters import can_be_variable
from nightrun.model.status import Cause, OrderStatus, Status
from nightrun_dependencies.rules.commands.actions import Done
from nightrun_dependencies.rules.jobs import dates
from nightrun_dependencies.rules.jobs.events import is_backdated
from nightrun_dependencies.rules.jobs.statuses import finish
from nightrun_dependencies.rules.orders import progress
from nightrun_dependencies.rules.orders.business_date import date_at
from nightrun_dependencies.rules.orders.deadlocks import refuse_if_it_waits_for_its_sender
from nightrun_dependencies.rules.runs import tries
from nightrun_dependencies.rules.state.night import Night
from nightrun_dependencies.rules.state.rows import Ending, Mark, Order, Run, Stage


def send_order(state: Night, command: SendOrder, caller: Run | None) -> Done:
    if command.chain not in state.chains:
        raise Refused(f"there is no chain named {command.chain}{did_you_mean(command.chain, state.chains)}")
    if command.order and command.order.startswith("#"):
        raise Refused("ids that begin with # are for the orders that Nightrun names itself")
    if command.order and (number := state.orders.by_name.get(order_name(command.chain, command.order))):
        raise Refused(f"order {command.order} is in {command.chain} already, at step {state.orders[number].step}")
    _refuse_unknown_step(state, command.chain, command.step)
    names = [step.job for step in state.chain(command.chain).steps.values() if step.job in state.jobs]
    for name in filter(None, names):
        job = state.job(name)
        if command.priority and command.priority > job.highest_priority:
            raise Refused(f"priority {command.priority} is above the maximum of {name}, {job.highest_priority}")
        if job.dialect == "nightrun" and (unfit := [key for key in command.params if not can_be_variable(key)]):
            raise Refused(f"a parameter cannot set {unfit[0]}, which is no variable's name or a protected one")
    standing = state.standing.get(order_name(command.chain, command.order or ""))
    if fault := state.chain(command.chain).fault_in((standing.definition.params if standing else {}) | command.params):
        raise Refused(f"cannot send an order to {command.chain}: {fault}")
    given = progress.Sending(command.params, command.step, command.priority)
    if caller:
        refuse_if_it_waits_for_its_sender(state, command.chain, caller)
        given = given._replace(sender=caller.id, date=caller.date, backdated=is_backdated(state, caller))
    if command.date and command.date != given.date:
        current = date_at(state, command.chain, command.order, state.now)
        dates.refuse_if_far_ahead(command.date, current)
        given = given._replace(date=command.date, backdated=command.date < current)
    order = progress.send(state, command.chain, command.order, given)
    if order.status is OrderStatus.FAILURE:
        return Done(f"order {order.id} of {order.chain} failed at once: {order.message}", order=order.number)
    return Done(f"sent order {order.id} to {order.chain} for {order.date}", order=order.number)


def check_suspend(order: Order) -> None:
    if order.status is OrderStatus.FAILURE:
        raise Refused(f"order {order.id} has failed, and waits to be resumed or canceled")
    if order.canceled:
        raise Refused(f"order {order.id} is being canceled")


def suspend_order(state: Night, command: OnOrder, mark: Mark) -> Done:
    order, going = _unfinished(state, command), None
    check_suspend(order)
    for each in state.orders.family(order):
        if each.status is OrderStatus.FAILURE:
            continue
        progress.leave_line(state, each)
        if (run := _run_that_goes_on(state, each, mark)) or each.run:
            each.suspended, going = mark, going or run
        else:
            progress.suspend(state, each, mark, Cause.SUSPEND_ORDER)
    return Done(
        f"order {order.id} "
        + (f"will be suspended when {going.job} ends" if going else f"is suspended at step {order.step}")
    )


def check_resume(state: Night, order: Order) -> None:
    if order.canceled:
        _refuse_unless_cancel_can_be_undone(state, order)
    elif not any(each.suspended for each in state.orders.family(order)):
        raise Refused(f"order {order.id} is not suspended")


def _refuse_unless_cancel_can_be_undone(state: Night, order: Order) -> None:
    if order.number in state.orders.branches or (order.parent and state.orders[order.parent].canceled):
        raise Refused(f"order {order.id} is being canceled with its branches, some of which may have ended for that")
    if (run := state.runs.get(order.run or 0)) is None or run.stopping:
        raise Refused(f"order {order.id} is being canceled, and its step is being killed")


def check_resume_in_place(state: Night, order: Order) -> None:
    at = state.chain(order.chain).steps.get(order.step)
    if at and at.fork and order.status is OrderStatus.FAILURE and order.number not in state.orders.branches:
        raise Refused(
            f"the branches of order {order.id} have ended, and some may have succeeded: "
            f"give --step {order.step} to run them all again, or a later step to go on"
        )


def resume_order(state: Night, command: ResumeOrder) -> Done:
    order = _unfinished(state, command)
    check_resume(state, order)
    family = state.orders.family(order)
    if command.step and len(family) > 1:
        raise Refused(f"order {order.id} cannot be moved while it has branches: move one, such as {family[1].id}")
    if command.step and order.run:
        raise Refused(f"order {order.id} cannot be moved while its step {order.step} runs")
    _refuse_unknown_step(state, order.chain, command.step)
    if not command.step:
        check_resume_in_place(state, order)
    order.step = command.step or order.step
    if order.canceled:
        state.orders.put(order).canceled = order.suspended = None
        return Done(f"order {order.id} will not be canceled, and goes on from step {order.step}")
    for each in family:
        if each.suspended:
            _resume(state, state.orders.put(each))
    return Done(f"order {order.id} goes on from step {order.step}")


def _resume(state: Night, order: Order) -> None:
    order.suspended, order.message = None, None
    progress.tell_parent(state, order)
    if not order.entered:
        progress.change(state, order, OrderStatus.WAITING, Cause.RESUME_ORDER)
        insort(state.orders.outside[order.chain], order.number)
        state.agenda.orders.chains[order.chain] = None
    elif order.number in state.orders.branches:
        state.agenda.orders.forks[order.number] = None
    elif order.run is None:
        order.setbacks = 0
        progress.change(state, order, OrderStatus.WAITING, Cause.RESUME_ORDER)
        progress.go_to(state, order, order.step, timedelta(0))


def cancel_order(state: Night, command: CancelOrder, mark: Mark) -> Done:
    order, going = _unfinished(state, command), None
    for each in state.orders.family(order):
        progress.leave_line(state, each)
        each.canceled = mark
        if run := _run_that_goes_on(state, each, mark):
            going = run
            if command.kill:
                tries.stop(state, run, Cause.KILL, f"killed {mark}")
        elif each.run is None and each.number not in state.orders.branches:
            progress.end(state, each, OrderStatus.CANCELED, f"canceled {mark}", Cause.CANCEL_ORDER)
    return Done(f"order {order.id} will be canceled when {going.job} ends" if going else f"canceled order {order.id}")


def runs_of_order(state: Night, command: OnOrder) -> list[Run]:
    number = state.orders.by_name.get(order_name(command.chain, command.order))
    family = state.orders.family(state.orders[number]) if number else []
    return [state.runs[each.run] for each in family if each.run and each.run in state.runs]


def _run_that_goes_on(state: Night, order: Order, mark: Mark) -> Run | None:
    """A run that only waited has been withdrawn by now, and is dropped."""
    run = state.runs.get(order.run or 0)
    if run and run.stage is Stage.PARKED:
        finish(state, run, Ending(Status.CANCELED, Cause.ORDER, f"its order was stopped {mark}"), phase=Status.INACTIVE)
        return None
    return run


def _unfinished(state: Night, command: OnOrder) -> Order:
    if (number := state.orders.by_name.get(order_name(command.chain, command.order))) is None:
        raise Refused(f"chain {command.chain} has no unfinished order {command.order}")
    return state.orders[number]


def _refuse_unknown_step(state: Night, chain: str, step: str | None) -> None:
    if step and step not in (steps := state.chain(chain).steps):
        raise Refused(f"chain {chain} has no step {step}{did_you_mean(step, steps)}")
