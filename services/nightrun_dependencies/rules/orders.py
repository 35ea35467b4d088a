"""How an order passes through its chain."""

from bisect import insort
from dataclasses import replace
from datetime import timedelta

from nightrun import topics
from nightrun.messages.services import Finished
from nightrun.model.chain import chain_and_id, order_name
from nightrun.model.status import OrderStatus
from nightrun_dependencies.rules import order_locks
from nightrun_dependencies.rules.order_rows import Order, OrderedFile, StepIsDue
from nightrun_dependencies.rules.rows import Mark
from nightrun_dependencies.rules.state import Night

ITSELF = "nightrun"


def send(
    state: Night,
    chain: str,
    order_id: str | None,
    params: dict[str, str],
    step: str | None = None,
    priority: int | None = None,
) -> Order:
    number = state.count("order")
    order = Order(number, chain, order_id or f"#{number}", state.chain(chain).first, state.now, dict(params))
    if standing := state.standing.get(order_name(chain, order.id)):
        defined = standing.definition
        order.step, order.end_step, order.priority = defined.step or order.step, defined.end_step, defined.priority
        order.standing_params = defined.params
    order.step, order.priority = step or order.step, priority or order.priority
    state.index_order(state.orders.put(order))
    if reasons := (*state.chain(chain).unsupported, *(standing.definition.unsupported if standing else ())):
        leave_line(state, order)
        end(state, order, OrderStatus.FAILURE, "unsupported: " + "; ".join(reasons))
    elif state.chain(chain).hold_on_run:
        leave_line(state, order)
        suspend(state, order, Mark("hold_on_run", state.now, "its chain holds each order"))
    else:
        state.agenda.chains[chain] = None
    return order


def send_if_due(state: Night, name: str) -> None:
    standing, (chain, order_id) = state.standing.get(name), chain_and_id(name)
    if standing and standing.due and not state.pause and chain in state.chains and name not in state.orders_by_name:
        order = send(state, chain, order_id, {})
        order.due_at = order.scheduled_for = state.standing.put(standing).due.pop(0)


def send_for_file(state: Night, file: OrderedFile) -> None:
    state.files.put(file)
    send(state, file.chain, file.path, {"scheduler_file_path": file.path}, file.source.step)


def admit(state: Night, chain: str) -> None:
    """Lets orders into a chain, as far as its `max_orders` allows."""
    outside, limit = state.outside[chain], state.chain(chain).max_orders
    while outside and (limit is None or len(state.inside[chain]) < limit):
        order = state.orders.put(state.orders[outside.pop(0)])
        order.entered = True
        state.inside[chain].add(order.number)
        go_to(state, order, order.step)


def go_to(state: Night, order: Order, name: str | None, delay: timedelta | None = None) -> None:
    step = state.chain(order.chain).steps.get(name or "")
    state.orders.put(order).step = name or order.step
    locking = (name if step.locks else step.within) if step else None
    if order.hold and not order_locks.is_for(state, order.chain, order.hold, locking):
        order_locks.give_up(state, order)
    if order.canceled:
        end(state, order, OrderStatus.CANCELED, f"canceled {order.canceled}")
    elif name and step is None:
        end(state, order, OrderStatus.FAILURE, f"chain {order.chain} has no step {name}")
    elif step is None or step.is_end:
        failed = ", ".join(order.failed_steps)
        end(
            state,
            order,
            OrderStatus.FAILURE if failed else OrderStatus.SUCCESS,
            (order.message if _has_own_words(state, order) else f"step {failed} failed") if failed else None,
        )
    elif order.suspended:
        order.status = OrderStatus.SUSPENDED
    elif is_stopped_as_unsupported(state, order):
        return
    elif wait := (step.delay if delay is None else delay):
        order.status = OrderStatus.WAITING
        state.set_timer(timer_of(order), state.now + wait, StepIsDue(order=order.number))
    elif locking and not order_locks.has_locks_of(state, order, locking):
        if any(each.hold for each in state.lineage(order)):
            end(state, order, OrderStatus.FAILURE, f"a branch under locks cannot take those of step {locking} too")
        else:
            order_locks.ask(state, order, locking)
    elif step.job is None:
        order.status = OrderStatus.WAITING
        state.agenda.steps.append(order.number)
    else:
        order.status, order.awaits, order.arrival = OrderStatus.WAITING, step.job, state.count("arrival")
        insort(state.at_job[step.job], state.place_of(order))
        state.agenda.stations[step.job] = None


def _has_own_words(state: Night, order: Order) -> bool:
    """A step without a job leaves no run that could tell why it failed."""
    step = state.chain(order.chain).steps.get(order.failed_steps[-1])
    return bool(order.message and step and not step.job)


def leave_line(state: Night, order: Order) -> None:
    """Whatever it waits for, it waits no longer."""
    state.timers.delete(timer_of(state.orders.put(order)))
    if order.hold and not order.hold.granted:
        order_locks.give_up(state, order)
    if order.awaits:
        state.at_job[order.awaits].remove(state.place_of(order))
        order.awaits = None
    elif not order.entered and not order.suspended:
        state.outside[order.chain].remove(order.number)


def is_stopped_as_unsupported(state: Night, order: Order) -> bool:
    """Its chain was changed under it, and is now only part of what was written."""
    if reasons := state.chain(order.chain).unsupported:
        suspend(state, order, Mark(ITSELF, state.now, "unsupported: " + "; ".join(reasons)))
    return bool(reasons)


def is_stopped_for_circling(state: Night, order: Order) -> bool:
    """Branches count together, or a fork that leads back to itself would never be stopped."""
    root = state.lineage(order)[-1].number
    state.agenda.passes[root] += 1
    if circles := state.agenda.passes[root] > 2 * len(state.chain(order.chain).steps) + 100:
        mark = Mark(ITSELF, state.now, "it goes round its steps without running a process")
        suspend(state, order, mark)
    return circles


def tell_parent(state: Night, order: Order) -> None:
    if order.parent:
        state.agenda.forks[order.parent] = None


def move_on(state: Night, order: Order, name: str | None) -> None:
    order.setbacks = 0
    go_to(state, order, None if order.step == order.end_step else name)


def suspend(state: Night, order: Order, mark: Mark) -> None:
    state.orders.put(order)
    order.status, order.suspended = OrderStatus.SUSPENDED, mark


def end(state: Night, order: Order, status: OrderStatus, message: str | None) -> None:
    order.status, order.ended_at, order.message, order.suspended = status, state.now, message, None
    order_locks.give_up(state, order)
    tell_parent(state, order)
    if order.parent and status is not OrderStatus.SUCCESS:
        state.orders.put(state.orders[order.parent]).branch_failure = f"branch {order.id}: {message}"
    state.orders.archive(order)
    state.unindex_order(order)
    state.agenda.chains[order.chain] = None
    if (standing := state.standing.get(order_name(order.chain, order.id))) and standing.definition.schedule:
        state.standing.put(standing).ended_at = state.now
        state.send(topics.CALENDAR, Finished(kind="orders", job=standing.name, at=state.now))
        state.agenda.standing[standing.name] = None
    if (file := state.files.get((order.chain, order.id))) and file.taken and file.seen != file.version:
        send_for_file(state, replace(file, version=file.seen, taken=False))


def timer_of(order: Order) -> str:
    return f"order {order.number}"
