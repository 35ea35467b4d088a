"""The steps that run no job: they choose, fork, try again, fail or take locks."""

from datetime import timedelta

from nightrun.model.chain import Step
from nightrun.model.formulas import FormulaError, as_text, as_truth, evaluate
from nightrun.model.status import Cause, OrderStatus, Status
from nightrun_dependencies.rules.jobs.events import record_order
from nightrun_dependencies.rules.orders import progress, step_results
from nightrun_dependencies.rules.orders.variables import variables_of
from nightrun_dependencies.rules.state.night import Night
from nightrun_dependencies.rules.state.rows import Ending, Order


def take_step(state: Night, order: Order) -> None:
    step = state.chain(order.chain).steps[state.orders.put(order).step]
    if progress.is_stopped_for_circling(state, order):
        return
    try:
        if step.is_skipped_on(order.date):
            progress.move_on(state, order, state.chain(order.chain).after(order.step))
        elif step.fork:
            _fork(state, order, step)
        elif step.again:
            _again(state, order, step.again)
        elif step.fail:
            _fail(state, order, as_text(evaluate(step.fail, variables_of(state, order, step))))
        elif step.when and not as_truth(evaluate(step.when, variables_of(state, order, step))):
            progress.move_on(state, order, step.otherwise)
        else:
            order.tries.pop(order.step, None)
            step_results.step_ended(state, order, Ending(Status.SUCCESS, Cause.ORDER))
    except FormulaError as error:
        _fail(state, order, str(error))


def locks_granted(state: Night, claim: int) -> None:
    order = state.orders.put(state.orders[state.orders.by_claim[claim]])
    assert order.hold
    order.hold.granted, order.message = True, None
    progress.go_to(state, order, order.step, timedelta(0))


def review_fork(state: Night, order: Order) -> None:
    """After one of its branches has ended, halted or been resumed."""
    branches = state.orders.branches_of(state.orders.put(order))
    if not branches:
        progress.tell_parent(state, order)
        failure, order.branch_failure, order.message = order.branch_failure, None, None
        if order.canceled:
            progress.go_to(state, order, order.step)
        elif failure:
            _fail(state, order, failure, is_told=order.told)
        else:
            step_results.step_ended(state, order, Ending(Status.SUCCESS, Cause.ORDER))
        return
    if all(branch.status is OrderStatus.FAILURE for branch in branches):
        order.message = branches[0].message
        progress.change(state, order, OrderStatus.FAILURE)
    else:
        order.message = None
        progress.change(state, order, OrderStatus.SUSPENDED if order.suspended else OrderStatus.RUNNING)
    progress.tell_parent(state, order)


def _fail(state: Night, order: Order, message: str, *, is_told: bool = False) -> None:
    step_results.step_ended(state, order, Ending(Status.FAILURE, Cause.ORDER, message), is_told=is_told)


def _fork(state: Night, order: Order, step: Step) -> None:
    progress.change(state, order, OrderStatus.RUNNING)
    for first in step.fork:
        number = state.count("order")
        branch = Order(number, order.chain, f"#{number}", first, order.submitted_at, dict(order.params))
        branch.parent, branch.entered, branch.has_run = order.number, True, order.has_run
        branch.standing_params, branch.priority = order.standing_params, order.priority
        branch.scheduled_for, branch.exit_code = order.scheduled_for, order.exit_code
        branch.date, branch.backdated = order.date, order.backdated
        branch.given, branch.overruled = order.given, order.overruled
        state.orders.index(state.orders.put(branch))
        record_order(state, branch, None, Cause.ORDER)
        progress.go_to(state, branch, first)
    order.has_run = True


def _again(state: Night, order: Order, name: str) -> None:
    chain = state.chain(order.chain)
    attempt, made = chain.steps[name].attempt, order.tries.get(name, 1)
    assert attempt
    if attempt.tries is not None and made >= attempt.tries:
        message = f"no try is left after {made}" + (f"; {order.message}" if order.message else "")
        _fail(state, order, message, is_told=order.told)
    else:
        order.tries[name] = made + 1
        progress.go_to(state, order, chain.after(name), attempt.delay_after(made))
