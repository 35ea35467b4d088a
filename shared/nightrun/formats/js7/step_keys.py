"""Turns the fields of single instructions into the keys of steps."""

from functools import partial
from typing import Any

from nightrun.formats.js7.admission import periods_of
from nightrun.formats.js7.jobs import constant, formula_of, formulas_of, text_of
from nightrun.formats.js7.positions import FindOutline, route_of
from nightrun.formats.js7.tree import Node, last_part
from nightrun.model.boards import with_names
from nightrun.model.formulas import literal

_BOARDS = ("noticeBoardNames", "boardPaths", "noticeBoardName", "boardPath")


def formula_or_text(node: Node, key: str) -> str:
    """For a message or a question. It decides nothing, so one that is no formula is taken as it stands."""
    text, flaws = node.get(str, key) or "", list[str]()
    formula = formula_of(node, key, flaws) if text else "''"
    return literal(text) if flaws else formula


def named_values(node: Node) -> dict[str, str]:
    values = node.child("namedValues", "outcome", "arguments").values
    return {key: text_of(value) for key, value in values.items()}


def sleep(node: Node, reasons: list[str]) -> str:
    """In brackets, it is a formula whatever it holds."""
    formula = formula_of(node, "duration", reasons)
    return formula if formula.isdecimal() else f"({formula})"


def new_order(node: Node, outline_of: FindOutline, reasons: list[str]) -> dict[str, Any]:
    """JOC gives the new order an id with the date of the moment."""
    if node.raw("planId"):
        reasons.append(f"planId, in the AddOrder on line {node.line}, is not supported")
    node.pass_over("remainWhenTerminated", "deleteWhenTerminated")
    params = formulas_of(node.child("arguments"), reasons)
    chain, order_id = last_part(node.need(str, "workflowName", "workflowPath")), None
    if node.raw("orderId") and (order_id := constant(formula_of(node, "orderId", []))):
        order_id = None if order_id.startswith("#") else literal(order_id)
    flaws = list[str]()
    route = route_of(node, node.get(bool, "forceJobAdmission", "forceAdmission"), partial(outline_of, chain), flaws)
    reasons += (f"in the AddOrder on line {node.line}, {flaw}" for flaw in flaws)
    return {"chain": chain, "id": order_id or None, "params": params, "same_date": False, **route}


def boards(node: Node) -> list[str]:
    names = node.raw(*_BOARDS)
    names = [names] if isinstance(names, str) else names
    if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
        raise node.fault(f"{_BOARDS[0]} must be a list of names")
    return list(dict.fromkeys(map(last_part, names)))


def expectation(node: Node, reasons: list[str]) -> str:
    if (otherwise := node.get(str, "whenNotAnnounced") or "Wait") != "Wait":
        reasons.append(f"whenNotAnnounced {otherwise[:50]} on line {node.line} is not supported")
    if single := node.get(str, *_BOARDS[2:]):
        return f'"{last_part(single)}"'
    return with_names(node.need(str, *_BOARDS[:2]), last_part)


def cycle(node: Node, reasons: list[str]) -> dict[str, Any]:
    repeats, one_period = [], bool(node.get(bool, "onlyOnePeriod"))
    for scheme in node.child("schedule").children("schemes"):
        times, repeat = scheme.child("admissionTimeScheme"), _repeat(scheme.need(Node, "repeat"))
        repeats.append({"during": list(periods_of(times, reasons)), **repeat})
    return {"repeat": repeats, "one_period": one_period}


def _repeat(node: Node) -> dict[str, Any]:
    match node.need(str, "TYPE"):
        case "Periodic":
            return {"every": _seconds(node, "period", 3600), "offsets": node.get(list, "offsets") or [0]}
        case "Ticking":
            return {"every": _seconds(node, "interval")}
        case "Continuous":
            return {"pause": _seconds(node, "pause", 0), "limit": node.get(int, "limit")}
    raise node.fault("a repeat is Periodic, Ticking or Continuous")


def _seconds(node: Node, key: str, default: float | None = None) -> float:
    value = default if node.raw(key) is None else node.raw(key)
    if isinstance(value, bool) or not isinstance(value, int | float):
        raise node.fault(f"{key} must be a number of seconds")
    return value
