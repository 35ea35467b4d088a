"""What a change of definitions does to boards, their notices and the orders that wait for those."""

from nightrun.model.estate import Revision
from nightrun_dependencies.rules.orders import notices, waits
from nightrun_dependencies.rules.state.night import Night
from nightrun_dependencies.rules.state.rows import DefinedBoard


def revise(state: Night, revision: Revision) -> None:
    removed = set(revision.removed.get("boards", ()))
    for name in removed:
        state.boards.delete(name)
    for key in [key for key in state.notices if key[0] in removed] if removed else ():
        notices.delete(state, key)
    for name, board in revision.put.boards.items():
        state.boards.put(DefinedBoard(name, board))
    if changed := removed | revision.put.boards.keys():
        waiting = {number for key, numbers in state.orders.by_notice.items() if key[0] in changed for number in numbers}
        for number in sorted(waiting):
            waits.begin_anew(state, state.orders[number])
