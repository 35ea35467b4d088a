"""The steps that post notices and wait for them."""

from functools import partial

from nightrun.model.boards import boards_in, satisfied_by
from nightrun.model.chain import Step, order_name
from nightrun_dependencies.rules.orders import notices, step_results, waits
from nightrun_dependencies.rules.orders.business_date import date_of
from nightrun_dependencies.rules.orders.notices import NoticeKey
from nightrun_dependencies.rules.orders.sending import Unusable, id_from
from nightrun_dependencies.rules.orders.variables import variables_of
from nightrun_dependencies.rules.state.night import Night
from nightrun_dependencies.rules.state.rows import Order, Wait

_NAMED = 10


def post(state: Night, order: Order, step: Step) -> None:
    variables = partial(variables_of, state, order, step)
    for key, end in [(_key(state, order, step, each), notices.expiry(state, each, variables)) for each in step.post]:
        notices.post(state, key, f"order:{order_name(order.chain, state.orders.lineage(order)[-1].id)}", end)
    step_results.succeed(state, order)


def expect(state: Night, order: Order, step: Step) -> None:
    assert step.expect
    keys = order.wait.notices if order.wait else [_key(state, order, step, each) for each in boards_in(step.expect)]
    posted = {key[0]: key for key in keys if key in state.notices}
    if found := satisfied_by(step.expect, posted):
        if any(each.consume == order.step for each in state.chain(order.chain).steps.values()):
            notices.take(state, order, [posted[board] for board in found])
        step_results.succeed(state, order)
    else:
        missing = [f"{notice} on {board}" for board, notice in keys if board not in posted]
        text = f"waits for notice {', '.join(missing[:_NAMED])}{', ...' * (len(missing) > _NAMED)}"
        text += f", as far as {step.expect[:200]} needs" * ("||" in step.expect)
        waits.begin(state, order, Wait(order.step, text, order.wait.since if order.wait else state.now, notices=keys))


def _key(state: Night, order: Order, step: Step, name: str) -> NoticeKey:
    if name not in state.boards:
        raise Unusable(f"board {name} is not defined")
    if (board := state.boards[name].board).unsupported:
        raise Unusable(f"board {name} is unsupported: {'; '.join(board.unsupported)}")
    formula = board.post_id if step.post else board.expect_id
    return name, id_from(state, order, step, formula) if formula else date_of(state, order).isoformat()
