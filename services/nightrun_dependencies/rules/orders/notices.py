"""How notices come and go."""

from collections.abc import Callable, Mapping
from datetime import datetime, timedelta

from nightrun.model.formulas import evaluate
from nightrun.model.formulas.values import as_number
from nightrun.model.values import MAX_DURATION
from nightrun_dependencies.rules.state.night import Night
from nightrun_dependencies.rules.state.rows import Notice, NoticeExpires, Order, Taken

NoticeKey = tuple[str, str]
"""A board and an id."""


def expiry(state: Night, name: str, variables: Callable[[], Mapping[str, str]]) -> datetime:
    """Of a notice that is posted now. Raises FormulaError."""
    if not (board := state.boards[name].board).expires_at:
        return state.now + board.lifetime
    if (moment := evaluate(board.expires_at, variables())) is None:
        return state.now + MAX_DURATION
    left = int(as_number(moment)) / 1000 - state.now.timestamp()
    return state.now + timedelta(seconds=min(max(left, 0), MAX_DURATION.total_seconds()))


def post(state: Night, key: NoticeKey, by: str, expires_at: datetime) -> Notice:
    """One that is posted again while orders use it is new, and outlasts them."""
    board, notice_id = key
    users = old.users if (old := state.notices.get(key)) else []
    state.set_timer(_timer_of(key), expires_at, NoticeExpires(board=board, notice=notice_id))
    state.agenda.orders.woken.update(dict.fromkeys(sorted(state.orders.by_notice.get(key, ()))))
    return state.notices.put(Notice(board, notice_id, state.now, by, expires_at, users))


def delete(state: Night, key: NoticeKey) -> None:
    state.notices.delete(key)
    state.timers.delete(_timer_of(key))


def take(state: Night, order: Order, keys: list[NoticeKey]) -> None:
    """They stay on their boards, where other orders may take them too."""
    let_go(state, order, order.step)
    state.orders.put(order).taken.append(Taken(order.step, keys))
    for key in keys:
        notice = state.notices.put(state.notices[key])
        notice.users, notice.is_taken = [*notice.users, order.number], True


def let_go(state: Night, order: Order, step: str | None = None, *, consumed: bool = False) -> None:
    """Of those that it took at one step, or of all. The last order to let go of a notice decides its fate."""
    for taken in [each for each in order.taken if step in (None, each.step)]:
        state.orders.put(order).taken.remove(taken)
        for key in taken.notices:
            if (notice := state.notices.get(key)) and order.number in notice.users:
                state.notices.put(notice).users.remove(order.number)
                if consumed and notice.is_taken and not notice.users:
                    delete(state, key)


def _timer_of(key: NoticeKey) -> str:
    return f"notice {key[0]}^{key[1]}"
