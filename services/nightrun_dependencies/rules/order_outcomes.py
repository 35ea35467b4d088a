"""Where the end of a step sends its order."""

from datetime import timedelta

from nightrun.model.chain import Step
from nightrun.model.parameters import MAX_PARAMETER_BYTES, size_of
from nightrun.model.status import Cause, OrderStatus, Status
from nightrun_dependencies.rules import order_locks, orders
from nightrun_dependencies.rules.order_rows import Order
from nightrun_dependencies.rules.rows import Ending, Mark
from nightrun_dependencies.rules.state import Night


def step_ended(state: Night, order: Order, ending: Ending | None) -> None:
    """With no ending, its run was dropped before it started, and the order is at the same step still."""
    state.orders.put(order).run = None
    step = state.chain(order.chain).steps.get(order.step)
    if ending is None or step is None:
        orders.go_to(state, order, order.step, timedelta(0))
        return
    if size_of(params := order.params | dict(ending.values)) > MAX_PARAMETER_BYTES:
        orders.end(state, order, OrderStatus.FAILURE, f"its parameters grew past {MAX_PARAMETER_BYTES:,} bytes")
        return
    order.params = params
    if step.job:
        order.exit_code = int(ending.status is not Status.SUCCESS) if ending.exit_code is None else ending.exit_code
    routed = step.route_of(ending.exit_code) if ending.cause is Cause.EXIT and ending.exit_code is not None else None
    if routed or ending.status is Status.SUCCESS:
        order.failed_steps = [name for name in order.failed_steps if name != order.step]
        if step.takes_file and not routed and (file := state.files.get((order.chain, order.id))):
            state.files.put(file).taken = True
        orders.move_on(state, order, routed or state.chain(order.chain).after(order.step))
    else:
        _step_failed(state, order, step, ending)


def _step_failed(state: Night, order: Order, step: Step, ending: Ending) -> None:
    setback = state.job(step.job).setback if step.job and step.job in state.jobs else None
    order.message = f"step {order.step}: {ending.message}"
    if step.on_error == "suspend" and not order.canceled:
        orders.suspend(state, order, Mark(orders.ITSELF, state.now, order.message))
    elif step.on_error == "halt" and not order.canceled:
        _halt(state, order, step)
    elif step.on_error == "catch":
        orders.move_on(state, order, step.error)
    elif (
        step.on_error == "setback"
        and ending.status is Status.FAILURE
        and setback
        and setback.allows_after(order.setbacks + 1)
    ):
        order.setbacks += 1
        orders.go_to(state, order, order.step, setback.delay_after(order.setbacks))
    else:
        order.failed_steps = list(dict.fromkeys([*order.failed_steps, order.step]))
        orders.move_on(state, order, step.error)


def _halt(state: Night, order: Order, step: Step) -> None:
    """It has failed, and can be resumed: from its first try, or from where it took the locks that it now gives up."""
    order.step = order.hold.step if order.hold else step.again or order.step
    order_locks.give_up(state, order)
    order.status, order.suspended = OrderStatus.FAILURE, Mark(orders.ITSELF, state.now, order.message)
    orders.tell_parent(state, order)
