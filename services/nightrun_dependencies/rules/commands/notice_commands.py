"""An operator's commands on notices."""

from nightrun.errors import Refused
from nightrun.messages.commands import OnNotice
from nightrun.model.formulas import FormulaError
from nightrun.model.formulas.clock import clock_variables
from nightrun_dependencies.rules.commands.actions import Done
from nightrun_dependencies.rules.jobs.obstacles import clock
from nightrun_dependencies.rules.orders import notices
from nightrun_dependencies.rules.state.night import Night
from nightrun_dependencies.rules.state.rows import Mark


def post_notice(state: Night, command: OnNotice, mark: Mark) -> Done:
    if command.board not in state.boards:
        raise Refused(f"there is no board named {command.board}")
    key = command.board, command.notice
    try:
        expires_at = notices.expiry(state, command.board, lambda: clock_variables(state.now, None, state.zone))
    except FormulaError as error:
        raise Refused(f"the expires_at of board {command.board} has no value without an order: {error}") from None
    waiting, notice = len(state.orders.by_notice.get(key, ())), notices.post(state, key, mark.by, expires_at)
    waited = {0: "no order waits", 1: "1 order waited"}.get(waiting, f"{waiting} orders waited")
    return Done(f"posted {notice.id} on {notice.board} until {clock(state, notice.expires_at)}; {waited} for it")


def delete_notice(state: Night, command: OnNotice) -> Done:
    if (key := (command.board, command.notice)) not in state.notices:
        raise Refused(f"board {command.board} has no notice {command.notice}")
    notices.delete(state, key)
    return Done(f"deleted {command.notice} from {command.board}")
