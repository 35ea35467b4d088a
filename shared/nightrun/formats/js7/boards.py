"""A notice board."""

import re
from datetime import timedelta
from typing import Any

from nightrun.formats.js7.jobs import constant, formula_of
from nightrun.formats.js7.tree import Node
from nightrun.model.formulas import FormulaError, evaluate
from nightrun.model.formulas.parser import parse
from nightrun.model.values import MAX_DURATION

_IDS = {
    "post_id": ("postOrderToNoticeId", "postOrderToNoticeKey", "toNotice"),
    "expect_id": ("expectOrderToNoticeId", "expectOrderToNoticeKey", "expectingOrderToNoticeId"),
}
_FROM_NOW = re.compile(r"\s*\$(?:js7E|e)pochMilli\s*\+((?!\+)(?:(?!\+\+)[0-9\s*+()])+)")


def board_of(root: Node) -> dict[str, Any]:
    reasons: list[str] = []
    board: dict[str, Any] = {"description": root.get(str, "title"), "unsupported": reasons}
    is_by_plan = any("plannable" in (root.get(str, key) or "").lower() for key in ("boardType", "TYPE"))
    for key, spellings in _IDS.items():
        if spelling := next((each for each in spellings if root.values.get(each)), None):
            formula = _formula(root, spelling, reasons, is_by_plan=is_by_plan)
            if is_by_plan:
                board[key] = f"$js7OrderDate ++ '/' ++ ({formula})" if formula.strip("'\" ") else None
            elif not _gives_the_date(formula):
                board[key] = formula
    if root.raw("endOfLife"):
        lifetime = _lifetime(formula := _formula(root, "endOfLife", reasons, is_by_plan=is_by_plan))
        board |= {"lifetime": lifetime} if lifetime else {"expires_at": formula}
    return board


def _formula(root: Node, key: str, reasons: list[str], *, is_by_plan: bool) -> str:
    parsed = parse(formula := formula_of(root, key, reasons))
    if parsed.recalls and is_by_plan:
        reasons.append("as in JS7, variable() with a job or a label finds nothing in a plannable board")
    return formula


def _gives_the_date(formula: str) -> bool:
    """As JOC's usual one does, which is Nightrun's default."""
    try:
        return evaluate(formula, {"js7DatedOrderId": "#2030-12-31#P00000000001-a"}) == "2030-12-31" and all(
            each.name == "js7DatedOrderId" for each in parse(formula).references
        )
    except FormulaError:
        return False


def _lifetime(formula: str) -> timedelta | None:
    """If it is the present moment plus a fixed time."""
    if not (found := _FROM_NOW.fullmatch(formula)) or (milliseconds := constant(found[1])) is None:
        return None
    return timedelta(seconds=min(max(float(milliseconds) / 1000, 1), MAX_DURATION.total_seconds()))
