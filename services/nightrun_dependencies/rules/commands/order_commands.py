"""An operator's commands on orders. Each raises Refused before it changes anything."""

from bisect import insort
from datetime import timedelta

from nightrun.errors import Refused
from nightrun.messages.commands import CancelOrder, ConfirmOrder, OnOrder, ResumeOrder, SendOrder
from nightrun.model.chain import order_name
from nightrun.model.status import Cause, OrderStatus, Status
from nightrun_dependencies.rules.commands.actions import Done
from nightrun_dependencies.rules.jobs import dates
from nightrun_dependencies.rules.jobs.events import is_backdated
from nightrun_dependencies.rules.jobs.statuses import finish
from nightrun_dependencies.rules.orders import progress, step_results
from nightrun_dependencies.rules.orders.business_date import date_at
from nightrun_dependencies.rules.orders.deadlocks import refuse_if_it_waits_for_its_sender
from nightrun_dependencies.rules.orders.sending import check_sending, refuse_unknown_step
from nightrun_dependencies.rules.runs import tries
from nightrun_dependencies.rules.state.night import Night
from nightrun_dependencies.rules.state.rows import Ending, Mark, Order, Run, Stage


def send_order(state: Night, command: SendOrder, caller: Run | None) -> Done:
    check_sending(state, command.chain, command.order, command.step, command.params, command.priority)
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
    refuse_unknown_step(state, order.chain, command.step)
    if not command.step:
        check_resume_in_place(state, order)
    if command.step:
        state.orders.set_wait(order, None)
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


def asking_part(state: Night, order: Order, step: str | None = None) -> Order:
    """The order, or the one branch of it, whose question is meant."""
    asking = [each for each in state.orders.family(order) if each.wait and each.wait.is_question]
    if not (asking := [each for each in asking if step in (None, each.step)]):
        raise Refused(f"order {order.id} asks no question" + f" at step {step}" * bool(step))
    if len(asking) > 1:
        named = ", ".join(f"{each.id} at step {each.step}" for each in asking[:10])
        raise Refused(f"{len(asking)} branches of order {order.id} ask a question, so name one of them: {named}")
    if asking[0].suspended:
        raise Refused(f"order {order.id} is suspended: resume it first")
    return asking[0]


def confirm_order(state: Night, command: ConfirmOrder, mark: Mark) -> Done:
    order = asking_part(state, _unfinished(state, command), command.step)
    step, message = order.step, order.message
    progress.leave_line(state, order)
    state.orders.set_wait(order, None)
    order.message = f"confirmed {mark}"
    progress.change(state, order, OrderStatus.WAITING, Cause.CONFIRM_ORDER, is_news=True)
    order.message = message
    step_results.succeed(state, order)
    return Done(f"order {command.order} goes on after step {step}")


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
