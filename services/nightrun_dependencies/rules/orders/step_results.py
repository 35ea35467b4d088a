"""Where the end of a step sends its order."""

from datetime import timedelta

from nightrun.model.chain import Step
from nightrun.model.job import Job
from nightrun.model.parameters import MAX_PARAMETER_BYTES
from nightrun.model.status import FAILURES, Cause, OrderStatus, Status
from nightrun_dependencies.rules.jobs.events import wants_alarm
from nightrun_dependencies.rules.orders import locks, notices, progress
from nightrun_dependencies.rules.orders.variables import remember, take_values
from nightrun_dependencies.rules.state.night import Night
from nightrun_dependencies.rules.state.rows import Ending, Mark, Order


def succeed(state: Night, order: Order) -> None:
    """At a step that runs no job."""
    step_ended(state, order, Ending(Status.SUCCESS, Cause.ORDER))


def fail(state: Night, order: Order, message: str, cause: Cause = Cause.ORDER, *, is_told: bool = False) -> None:
    """At a step that runs no job."""
    step_ended(state, order, Ending(Status.FAILURE, cause, message), is_told=is_told)


def step_ended(state: Night, order: Order, ending: Ending | None, *, is_told: bool = False) -> None:
    """With no ending, its run was dropped before it started, and the order is at the same step still."""
    had_run, state.orders.put(order).run = order.run is not None, None
    step = state.chain(order.chain).steps.get(order.step)
    if ending is None or step is None:
        progress.go_to(state, order, order.step, timedelta(0))
        return
    state.orders.set_wait(order, None)
    if step.job or step.fork or ending.status is not Status.SUCCESS:
        order.timed_out = ending.cause is Cause.TIMEOUT
    if not (take_values(state, order, dict(ending.values)) and remember(state, order, step, ending)):
        progress.fail(state, order, f"its parameters grew past {MAX_PARAMETER_BYTES:,} bytes")
        return
    job = state.job(step.job) if had_run and step.job and step.job in state.jobs else None
    if step.job:
        order.exit_code = int(ending.status is not Status.SUCCESS) if ending.exit_code is None else ending.exit_code
    routed = step.route_of(ending.exit_code) if ending.cause is Cause.EXIT and ending.exit_code is not None else None
    if step.job and job and keeps_its_orders(job) and ending.status in FAILURES and not order.canceled:
        order.message = f"step {order.step}: {ending.message}; it runs again after `nightrun off-hold {step.job}`"
        state.agenda.stops[step.job] = None
        progress.go_to(state, order, order.step, timedelta(0), keeps_place=True)
    elif routed or ending.status is Status.SUCCESS:
        order.failed_steps = [name for name in order.failed_steps if name != order.step]
        if step.takes_file and not routed and (file := state.files.get((order.chain, order.id))):
            state.files.put(file).taken = True
        progress.move_on(state, order, routed or state.chain(order.chain).after(order.step))
    else:
        _step_failed(state, order, step, ending, is_told=wants_alarm(job, ending.status) if job else is_told)


def keeps_its_orders(job: Job) -> bool:
    """JobScheduler leaves an order at a job that stops, before it looks at `on_error` or the return code."""
    return job.stop_on_error and job.dialect == "jobscheduler"


def _step_failed(state: Night, order: Order, step: Step, ending: Ending, *, is_told: bool) -> None:
    setback = state.job(step.job).setback if step.job and step.job in state.jobs else None
    order.message = f"step {order.step}: {ending.message}"
    order.told = is_told and (order.told or set(order.failed_steps) <= {order.step})
    # To catch what could not even be tried would let the order succeed without that work.
    halts = step.on_error == "halt" or (step.on_error == "catch" and ending.cause is Cause.UNSUPPORTED)
    if order.step in order.halt_at and not order.canceled:
        _halt(state, order, step, ending.cause, alarm=not is_told)
    elif step.on_error == "suspend" and not order.canceled:
        progress.suspend(state, order, Mark(progress.ITSELF, state.now, order.message), ending.cause, alarm=not is_told)
    elif halts and not order.canceled:
        _halt(state, order, step, ending.cause, alarm=not is_told)
    elif step.on_error == "catch":
        progress.move_on(state, order, step.error)
    elif (
        step.on_error == "setback"
        and ending.status is Status.FAILURE
        and setback
        and setback.allows_after(order.setbacks + 1)
    ):
        order.setbacks += 1
        progress.go_to(state, order, order.step, setback.delay_after(order.setbacks))
    else:
        order.failed_steps = list(dict.fromkeys([*order.failed_steps, order.step]))
        progress.move_on(state, order, step.error)


def _halt(state: Night, order: Order, step: Step, cause: Cause, *, alarm: bool) -> None:
    """It has failed, and can be resumed: from its first try, or from where it took what it now gives up."""
    order.step = _where_it_first_took(state, order) or step.again or order.step
    notices.let_go(state, order)
    locks.give_up(state, order)
    order.suspended = Mark(progress.ITSELF, state.now, order.message)
    progress.change(state, order, OrderStatus.FAILURE, cause, is_news=True, alarm=alarm)
    progress.tell_parent(state, order)


def _where_it_first_took(state: Night, order: Order) -> str | None:
    """Locks or notices."""
    chain, first = state.chain(order.chain), next(iter(order.holds), None)
    expecting = next((each.step for each in order.taken if each.step in chain.steps), None)
    if first and (expecting is None or first.step in chain.locking_steps(expecting)):
        return first.step
    return expecting
