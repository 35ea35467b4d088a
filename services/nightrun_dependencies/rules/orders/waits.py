"""The steps at which an order waits for a time or for an operator."""

from datetime import date, datetime, timedelta
from zoneinfo import ZoneInfo

from nightrun.model.chain import Chain, Step, is_duration
from nightrun.model.formulas import FormulaError, as_text, evaluate, is_number
from nightrun.model.status import Cause, OrderStatus
from nightrun.model.values import parse_duration
from nightrun.windows.cycles import YEARS_AHEAD, Passes, has_passes, next_opening, next_pass
from nightrun_dependencies.rules.jobs.obstacles import clock
from nightrun_dependencies.rules.orders import progress, step_results
from nightrun_dependencies.rules.orders.business_date import date_of
from nightrun_dependencies.rules.orders.variables import variables_of
from nightrun_dependencies.rules.state.night import Night
from nightrun_dependencies.rules.state.rows import Order, StepIsDue, Wait

MAX_QUESTION = 2000


def sleep(state: Night, order: Order, step: Step) -> None:
    """Its end is fixed when it begins, so the time for which the order is suspended counts."""
    until = order.wait.until if order.wait and order.wait.until else state.now + _length(state, order, step)
    if until > state.now:
        _wait_until(state, order, until, "sleeps until")
    else:
        step_results.succeed(state, order)


def _length(state: Night, order: Order, step: Step) -> timedelta:
    assert step.sleep
    text = step.sleep if is_duration(step.sleep) else as_text(evaluate(step.sleep, variables_of(state, order, step)))
    try:
        return timedelta(0) if is_number(text) and float(text) < 0 else parse_duration(text[:100])
    except ValueError as error:
        raise FormulaError(str(error)) from None


def prompt(state: Night, order: Order, step: Step) -> None:
    assert step.prompt
    if not order.wait:
        question = as_text(evaluate(step.prompt, variables_of(state, order, step)))[:MAX_QUESTION]
        begin(state, order, Wait(order.step, f"asks: {question}", state.now, is_question=True), Cause.PROMPT)


def await_period(state: Night, order: Order, step: Step) -> None:
    if step.otherwise and not any(period.includes(date_of(state, order)) for period in step.during):
        progress.move_on(state, order, step.otherwise)
    elif (opening := next_opening(step.during, _zone(state, order), state.now)) is None:
        step_results.fail(state, order, f"none of its periods opens in the next {YEARS_AHEAD} years")
    elif opening > state.now:
        _wait_until(state, order, opening, "waits for the period that opens at")
    elif state.pause:
        _wait_for_resume(state, order)
    else:
        step_results.succeed(state, order)


def cycle(state: Night, order: Order, name: str) -> None:
    """The order stands at the step `name` before its first pass, and at one that goes `again` to it after each."""
    chain = state.chain(order.chain)
    step, is_back = chain.steps[name], order.step != name
    assert step.cycle
    made = order.passes[name] = order.passes.get(name, Passes()) if is_back else Passes()
    day = date_of(state, order)
    ended_at = order.wait.since if order.wait else state.now
    coming = next_pass(step.cycle, _zone(state, order), day, made, ended_at, state.now)
    if coming is None:
        del order.passes[name]
        if not made.by_period and has_passes(step.cycle, _zone(state, order), day):
            _warn_of_missed_cycle(state, order, day)
        progress.move_on(state, order, step.otherwise)
    elif coming.at > state.now or (is_back and not order.wait):
        # Each pass begins with a message of its own, so passes that run no process are not taken for a circle.
        _wait_until(state, order, max(coming.at, state.now), "waits for the next pass of its cycle, at")
    elif state.pause:
        _wait_for_resume(state, order)
    else:
        made.latest, made.by_period[coming.period] = coming.at, made.by_period.get(coming.period, 0) + 1
        progress.move_on(state, order, chain.after(name))


def _warn_of_missed_cycle(state: Night, order: Order, day: date) -> None:
    state.orders.set_wait(order, Wait(order.step, f"the periods of its cycle on {day} are over", state.now))
    progress.change(state, order, OrderStatus.WAITING, Cause.MISSED, is_news=True)


def _zone(state: Night, order: Order) -> ZoneInfo:
    return ZoneInfo(state.chain(order.chain).zone or state.zone)


def _wait_until(state: Night, order: Order, until: datetime, words: str) -> None:
    since = order.wait.since if order.wait else state.now
    begin(state, order, Wait(order.step, f"{words} {clock(state, until)}", since, until))
    state.set_timer(progress.timer_of(order), until, StepIsDue(order=order.number))


def _wait_for_resume(state: Night, order: Order) -> None:
    """To go on now would start its next job at the end of the pause, when the period may be over."""
    begin(state, order, Wait(order.step, "waits for the pause to end", order.wait.since if order.wait else state.now))


def begin(state: Night, order: Order, wait: Wait, cause: Cause = Cause.ORDER) -> None:
    if wait != order.wait:
        state.orders.set_wait(order, wait)
        progress.change(state, order, OrderStatus.WAITING, cause, is_news=True)


def is_awake(state: Night, order: Order) -> bool:
    """Whether nothing but its own step keeps it, and nothing else is about to take that step."""
    is_kept = order.suspended or (order.hold and not order.hold.granted) or progress.timer_of(order) in state.timers
    return bool(order.wait) and not is_kept and order.number not in state.agenda.orders.steering


def begin_anew(state: Night, order: Order) -> None:
    """What it waits for has been defined anew."""
    state.orders.set_wait(order, None)
    if not order.suspended:
        progress.leave_line(state, order)
        progress.go_to(state, order, order.step, timedelta(0))


def terms_of(chain: Chain, name: str) -> object:
    """All that decides what an order waits for at this step."""
    if (step := chain.steps.get(name)) is None:
        return None
    repeated = chain.steps[step.again or name].cycle
    zone = chain.zone if repeated or step.during else None
    return step.sleep, step.prompt, step.expect, step.during, bool(step.during and step.otherwise), repeated, zone
