"""How an order passes through its chain."""

from bisect import insort
from dataclasses import replace
from datetime import date as Day
from datetime import datetime, timedelta
from typing import NamedTuple

from nightrun import topics
from nightrun.messages.services import Finished
from nightrun.model.chain import AfterRetry, chain_and_id, order_name
from nightrun.model.lists import quoted
from nightrun.model.status import Cause, OrderStatus, Status
from nightrun_dependencies.rules.jobs.events import record_order, record_skip
from nightrun_dependencies.rules.orders import listings, locks, notices
from nightrun_dependencies.rules.orders.business_date import date_at
from nightrun_dependencies.rules.state.night import Night
from nightrun_dependencies.rules.state.rows import Descent, Mark, Order, OrderedFile, StepIsDue

ITSELF = "nightrun"


class Sending(NamedTuple):
    """What an order is given beyond its definition."""

    params: dict[str, str]
    step: str | None = None
    priority: int | None = None
    date: Day | None = None
    backdated: bool = False
    sender: int | None = None
    due_at: datetime | None = None
    stop_at: tuple[str, ...] = ()
    descent: Descent | None = None
    any_time: bool = False
    halt_at: tuple[str, ...] = ()
    without_locks: tuple[str, ...] = ()
    after_retry: AfterRetry | None = None


def send(state: Night, chain: str, order_id: str | None, given: Sending) -> Order:
    number = state.count("order")
    standing = state.standing.get(order_name(chain, order_id or ""))
    is_numbered = not order_id or (given.due_at and order_name(chain, order_id) in state.orders.by_name)
    own_id = (order_id or "") + (f"#{number}" if is_numbered else "")
    order = Order(number, chain, own_id, state.chain(chain).first, state.now, dict(given.params))
    order.given, order.sender, order.backdated = list(given.params), given.sender, given.backdated
    order.due_at = order.scheduled_for = given.due_at
    order.stop_at, order.descent = given.stop_at, given.descent
    order.halt_at, order.without_locks, order.after_retry = given.halt_at, given.without_locks, given.after_retry
    order.any_time = given.any_time or bool(standing and standing.definition.any_time)
    order.date = given.date or date_at(state, chain, order_id, given.due_at or state.now)
    if standing:
        defined = standing.definition
        order.step, order.end_step, order.priority = defined.step or order.step, defined.end_step, defined.priority
        order.standing_params, order.stop_at = defined.params, given.stop_at or defined.stop_at
        order.halt_at = given.halt_at or defined.halt_at
        order.without_locks = given.without_locks or defined.without_locks
        order.after_retry = given.after_retry or defined.after_retry
    order.step, order.priority = given.step or order.step, given.priority or order.priority
    state.orders.index(state.orders.put(order))
    record_order(state, order, None, Cause.SCHEDULE if given.due_at else Cause.ORDER)
    if reasons := (*state.chain(chain).unsupported, *(standing.definition.unsupported if standing else ())):
        leave_line(state, order)
        fail(state, order, "unsupported: " + "; ".join(reasons), Cause.UNSUPPORTED)
    elif fault := state.chain(chain).fault_in(order.standing_params | order.params):
        leave_line(state, order)
        fail(state, order, fault)
    else:
        _accept(state, order)
    return order


def _accept(state: Night, order: Order) -> None:
    chain = state.chain(order.chain)
    standing = {name: value for name, value in order.standing_params.items() if name not in order.params}
    order.params, order.standing_params = (
        chain.completed(order.params),
        order.standing_params | chain.completed(standing),
    )
    if chain.hold_on_run:
        leave_line(state, order)
        suspend(state, order, Mark("hold_on_run", state.now, "its chain holds each order"), Cause.HOLD_ON_RUN)
    else:
        state.agenda.orders.chains[order.chain] = None


def send_if_due(state: Night, name: str) -> None:
    standing, (chain, order_id) = state.standing.get(name), chain_and_id(name)
    if not (standing and standing.due) or state.pause:
        return
    if name in state.orders.by_name and not standing.definition.overlap:
        return
    if chain in state.chains:
        send(state, chain, order_id, Sending({}, due_at=state.standing.put(standing).due.pop(0)))
        state.agenda.orders.standing[name] = None
    else:
        reason = f"it is due, and waits until its chain {chain} is defined"
        record_skip(state, name, Status.INACTIVE, Cause.SCHEDULE, reason, alarm=True)


def send_for_file(state: Night, file: OrderedFile) -> None:
    state.files.put(file)
    send(state, file.chain, file.path, Sending({file.source.param: file.path}, file.source.step))


def admit(state: Night, chain: str) -> None:
    """Lets orders into a chain, as far as its `max_orders` allows."""
    outside, limit = state.orders.outside[chain], state.chain(chain).max_orders
    while outside and (limit is None or len(state.orders.inside[chain]) < limit):
        order = state.orders.put(state.orders[outside.pop(0)])
        order.entered = True
        state.orders.inside[chain].add(order.number)
        go_to(state, order, order.step)


def go_to(
    state: Night, order: Order, name: str | None, delay: timedelta | None = None, *, keeps_place: bool = False
) -> None:
    step = state.chain(order.chain).steps.get(name or "")
    moved = name is not None and name != order.step
    state.orders.put(order).step = name or order.step
    if order.wait and order.wait.step != name:
        state.orders.set_wait(order, None)
    wanted = state.chain(order.chain).locks_at(order.step, order.without_locks) if step else []
    locks.keep_only(state, order, wanted)
    if order.canceled:
        end(state, order, OrderStatus.CANCELED, f"canceled {order.canceled}", Cause.CANCEL_ORDER)
    elif name and step is None:
        fail(state, order, f"chain {order.chain} has no step {name}")
    elif step is None or step.is_end or name in order.stop_at:
        failed = ", ".join(order.failed_steps)
        end(
            state,
            order,
            OrderStatus.FAILURE if failed else OrderStatus.SUCCESS,
            (order.message if _has_own_words(state, order) else f"step {failed} failed") if failed else None,
        )
    elif order.suspended:
        change(state, order, OrderStatus.SUSPENDED, Cause.SUSPEND_ORDER, is_news=moved)
    elif is_stopped_as_unsupported(state, order):
        return
    elif wait := (step.delay if delay is None else delay):
        change(state, order, OrderStatus.WAITING, is_news=moved)
        state.set_timer(timer_of(order), state.now + wait, StepIsDue(order=order.number))
    elif locks.is_missing_any(state, order, wanted):
        if locks.ask_for_next(state, order, wanted):
            change(state, order, OrderStatus.WAITING, is_news=moved)
        else:
            fail(state, order, f"a branch under locks cannot take those of step {wanted[-1][0]} too")
    elif step.job is None or order.skips(step):
        change(state, order, OrderStatus.WAITING, is_news=moved)
        state.agenda.orders.steering.append(order.number)
    else:
        change(state, order, OrderStatus.WAITING, is_news=moved)
        order.awaits, order.arrival = step.job, order.arrival if keeps_place else state.count("arrival")
        insort(state.orders.at_job[step.job], state.orders.place_of(order))
        state.agenda.orders.awaited_jobs[step.job] = None


def _has_own_words(state: Night, order: Order) -> bool:
    """A step without a job leaves no run that could tell why it failed, and a run may have told nobody."""
    step = state.chain(order.chain).steps.get(order.failed_steps[-1])
    return bool(order.message and step and not (step.job and order.told))


def leave_line(state: Night, order: Order) -> None:
    """Whatever it waits for, it waits no longer."""
    state.timers.delete(timer_of(state.orders.put(order)))
    if order.hold and not order.hold.granted:
        locks.give_up_last(state, order)
    if order.awaits:
        state.orders.at_job[order.awaits].remove(state.orders.place_of(order))
        order.awaits = None
    elif not order.entered and not order.suspended:
        state.orders.outside[order.chain].remove(order.number)


def is_stopped_as_unsupported(state: Night, order: Order) -> bool:
    """Its chain was changed under it, and is now only part of what was written."""
    if reasons := state.chain(order.chain).unsupported:
        _stop(state, order, "unsupported: " + "; ".join(reasons), Cause.UNSUPPORTED)
    return bool(reasons)


def is_stopped_for_circling(state: Night, order: Order) -> bool:
    """Branches count together, or a fork that leads back to itself would never be stopped. Items count apart."""
    root = next(each.number for each in state.orders.lineage(order) if each.item or not each.parent)
    state.agenda.orders.passes[root] += 1
    if circles := state.agenda.orders.passes[root] > 2 * len(state.chain(order.chain).steps) + 100:
        _stop(state, order, "it goes round its steps without running a process", Cause.CIRCLE)
    return circles


def _stop(state: Night, order: Order, reason: str, cause: Cause) -> None:
    """One reason stops each of its branches in turn, and is told once."""
    is_told = any(
        each.suspended and each.suspended.comment == reason
        for each in state.orders.family(state.orders.lineage(order)[-1])
    )
    suspend(state, order, Mark(ITSELF, state.now, reason), cause, alarm=not is_told)


def tell_parent(state: Night, order: Order) -> None:
    if order.parent:
        state.agenda.orders.forks[order.parent] = None


def move_on(state: Night, order: Order, name: str | None) -> None:
    order.setbacks = 0
    state.orders.set_wait(order, None)
    go_to(state, order, None if order.step == order.end_step else name)


def change(
    state: Night,
    order: Order,
    status: OrderStatus,
    cause: Cause = Cause.ORDER,
    *,
    is_news: bool = False,
    alarm: bool = False,
) -> None:
    """Every change of an order's status passes through here. With `is_news`, the same status is recorded again."""
    previous, state.orders.put(order).status = order.status, status
    if status is not previous or is_news or alarm:
        record_order(state, order, previous, cause, alarm=alarm)


def suspend(state: Night, order: Order, mark: Mark, cause: Cause, *, alarm: bool = False) -> None:
    order.suspended = mark
    change(state, order, OrderStatus.SUSPENDED, cause, alarm=alarm)


def fail(state: Night, order: Order, message: str, cause: Cause = Cause.ORDER) -> None:
    """For a reason of its own, which no run has told."""
    order.told = False
    end(state, order, OrderStatus.FAILURE, message, cause)


def end(state: Night, order: Order, status: OrderStatus, message: str | None, cause: Cause = Cause.ORDER) -> None:
    """A branch leaves the alarm to the order that forked it, which may yet catch the failure."""
    order.ended_at, order.message, order.suspended = state.now, message, None
    state.orders.set_wait(order, None)
    notices.let_go(state, order)
    is_told = order.told if status is OrderStatus.FAILURE else status is OrderStatus.SUCCESS or bool(order.canceled)
    change(state, order, status, cause, is_news=True, alarm=not (is_told or order.parent))
    locks.give_up(state, order)
    tell_parent(state, order)
    if order.parent and status is not OrderStatus.SUCCESS:
        _note_failure(state, state.orders[order.parent], order)
    if order.item:
        listings.branch_ended(state, order)
    if order.sender:
        state.agenda.parents[order.sender] = None
    state.orders.archive(order)
    state.orders.unindex(order)
    state.agenda.orders.chains[order.chain] = None
    if (standing := state.standing.get(order_name(order.chain, order.id))) and standing.definition.schedule:
        state.standing.put(standing).ended_at = state.now
        state.send(topics.CALENDAR, Finished(kind="orders", job=standing.name, at=state.now))
        state.agenda.orders.standing[standing.name] = None
    if (file := state.files.get((order.chain, order.id))) and file.taken and file.seen != file.version:
        send_for_file(state, replace(file, version=file.seen, taken=False))


def _note_failure(state: Night, parent: Order, branch: Order) -> None:
    is_first = not (parent.branch_failure or parent.failed_steps)
    told = branch.status is OrderStatus.FAILURE and branch.told and (is_first or parent.told)
    if not parent.branch_failure or (parent.told and not (told and branch.item)):
        item = f", for {quoted(state.items[branch.item].text)}" if branch.item else ""
        state.orders.put(parent).branch_failure = f"branch {branch.id}{item}: {branch.message}"
    if told != parent.told:
        state.orders.put(parent).told = told


def timer_of(order: Order) -> str:
    return f"order {order.number}"
