"""The steps that run no job: which rule each has, and those that choose, fork, try again, fail or take locks."""

import re
from datetime import timedelta

from nightrun.errors import Refused
from nightrun.model.chain import Step
from nightrun.model.formulas import FormulaError, as_text, as_truth, evaluate
from nightrun.model.status import Cause, OrderStatus, Status
from nightrun_dependencies.rules.jobs.events import record_order
from nightrun_dependencies.rules.orders import listings, notice_steps, notices, progress, sending, step_results, waits
from nightrun_dependencies.rules.orders.variables import texts_of, variables_of
from nightrun_dependencies.rules.state.night import Night
from nightrun_dependencies.rules.state.rows import Ending, Item, Order

_EXIT_CODE = re.compile(r"-?[0-9]{1,9}")


def take_step(state: Night, order: Order) -> None:
    step = state.chain(order.chain).steps[state.orders.put(order).step]
    if not order.wait and progress.is_stopped_for_circling(state, order):
        return
    try:
        if order.skips(step):
            progress.move_on(state, order, state.chain(order.chain).after(order.step))
        elif step.for_each:
            listings.load(state, order, step, step.for_each)
            progress.change(state, order, OrderStatus.RUNNING)
            state.agenda.orders.forks[order.number] = None
        elif step.fork:
            _fork(state, order, step)
        elif step.cycle or (step.again and state.chain(order.chain).steps[step.again].cycle):
            waits.cycle(state, order, step.again or order.step)
        elif step.again:
            _again(state, order, step.again)
        elif step.fail:
            _fail_as_written(state, order, step, step.fail)
        elif step.sleep:
            waits.sleep(state, order, step)
        elif step.prompt:
            waits.prompt(state, order, step)
        elif step.during and not order.any_time:
            waits.await_period(state, order, step)
        elif step.order:
            sending.send_from_step(state, order, step)
        elif step.post:
            notice_steps.post(state, order, step)
        elif step.expect:
            notice_steps.expect(state, order, step)
        elif step.consume or step.release:
            notices.let_go(state, order, step.consume or step.release, consumed=bool(step.consume))
            step_results.succeed(state, order)
        elif step.result:
            _give_result(state, order, step)
        elif step.when and not as_truth(evaluate(step.when, variables_of(state, order, step))):
            progress.move_on(state, order, step.otherwise)
        else:
            order.tries.pop(order.step, None)
            step_results.succeed(state, order)
    except sending.Unusable as error:
        step_results.fail(state, order, str(error), Cause.UNSUPPORTED)
    except (FormulaError, Refused) as error:
        step_results.fail(state, order, str(error))


def wake(state: Night, number: int) -> None:
    """Every order that waits for a new notice sees it before any goes on, and perhaps consumes it."""
    if (order := state.orders.get(number)) and waits.is_awake(state, order):
        take_step(state, order)


def locks_granted(state: Night, claim: int) -> None:
    order = state.orders.put(state.orders[state.orders.by_claim[claim]])
    assert order.hold
    order.hold.granted, order.message = True, None
    progress.go_to(state, order, order.step, timedelta(0))


def review_fork(state: Night, order: Order) -> None:
    """After one of its branches has ended, halted or been resumed."""
    while item := listings.next_item(state, order):
        _branch_for(state, order, item)
    if not (branches := state.orders.branches.get(order.number)):
        if state.orders.put(order).listing:
            listings.close(state, order)
        progress.tell_parent(state, order)
        failure, order.branch_failure, order.message = order.branch_failure, None, None
        results, order.results = tuple(order.results.items()), {}
        if order.canceled:
            progress.go_to(state, order, order.step)
        elif failure:
            step_results.fail(state, order, failure, is_told=order.told)
        else:
            step_results.step_ended(state, order, Ending(Status.SUCCESS, Cause.ORDER, values=results))
        return
    status, message = OrderStatus.SUSPENDED if order.suspended else OrderStatus.RUNNING, None
    # The last to begin is the likeliest to be under way still.
    if all(state.orders[number].status is OrderStatus.FAILURE for number in reversed(branches)):
        status, message = OrderStatus.FAILURE, state.orders[min(branches)].message
    # Its row may hold a long list, and is not to be stored again for each item.
    if (status, message) != (order.status, order.message):
        order.message = message
        progress.change(state, order, status)
    progress.tell_parent(state, order)


def _fail_as_written(state: Night, order: Order, step: Step, formula: str) -> None:
    message, values = as_text(evaluate(formula, variables_of(state, order, step))), dict(step.values)
    exit_code = int(code) if _EXIT_CODE.fullmatch(code := values.pop("returnCode", "")) else None
    if exit_code is not None:
        order.exit_code = exit_code
    ending = Ending(Status.FAILURE, Cause.ORDER, message, exit_code=exit_code, values=tuple(values.items()))
    step_results.step_ended(state, order, ending)


def _give_result(state: Night, order: Order, step: Step) -> None:
    values = texts_of(step.result, variables_of(state, order, step))
    if order.item:
        listings.take_result(state, order, values)
    elif order.parent:
        state.orders.put(state.orders[order.parent]).results |= values
    order.failed_steps = [name for name in order.failed_steps if name != order.step]
    progress.move_on(state, order, None)


def _fork(state: Night, order: Order, step: Step) -> None:
    progress.change(state, order, OrderStatus.RUNNING)
    for first in step.fork:
        _begin(state, _branch(state, order, first))
    order.has_run = True


def _branch_for(state: Night, order: Order, item: Item) -> None:
    assert order.listing
    branch = _branch(state, order, order.listing.first)
    try:
        listings.give_item(state, order, branch, item)
    except FormulaError as error:  # The chain has been changed since the list was checked.
        state.orders.index(state.orders.put(branch))
        progress.fail(state, branch, str(error))
    else:
        _begin(state, branch)


def _branch(state: Night, order: Order, first: str) -> Order:
    number = state.count("order")
    branch = Order(number, order.chain, f"#{number}", first, order.submitted_at, dict(order.params))
    branch.parent, branch.entered, branch.has_run = order.number, True, order.has_run
    branch.standing_params, branch.priority = order.standing_params, order.priority
    branch.scheduled_for, branch.exit_code = order.scheduled_for, order.exit_code
    branch.date, branch.backdated = order.date, order.backdated
    branch.stop_at, branch.any_time = order.stop_at, order.any_time
    branch.halt_at, branch.without_locks = order.halt_at, order.without_locks
    branch.after_retry = order.after_retry
    branch.timed_out, branch.remembered = order.timed_out, order.remembered
    branch.given, branch.overruled = order.given, order.overruled
    return branch


def _begin(state: Night, branch: Order) -> None:
    state.orders.index(state.orders.put(branch))
    record_order(state, branch, None, Cause.ORDER)
    progress.go_to(state, branch, branch.step)


def _again(state: Night, order: Order, name: str) -> None:
    chain = state.chain(order.chain)
    attempt, made = chain.steps[name].attempt, order.tries.get(name, 1)
    assert attempt
    if attempt.tries is not None and made >= attempt.tries:
        message = f"no try is left after {made}" + (f"; {order.message}" if order.message else "")
        step_results.fail(state, order, message, is_told=order.told)
    else:
        order.tries[name] = made + 1
        if (later := order.after_retry) and later.attempt == name:
            order.stop_at, order.halt_at = later.stop_at, later.halt_at
        progress.go_to(state, order, chain.after(name), attempt.delay_after(made))
