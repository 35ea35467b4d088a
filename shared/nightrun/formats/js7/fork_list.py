"""A ForkList's keys, as a step's `for_each`."""

import re
from typing import Any

from nightrun.formats.js7.jobs import formula_of
from nightrun.formats.js7.tree import Node
from nightrun.model.formulas import FormulaError, function_parts
from nightrun.model.formulas.parser import Reference, substituted
from nightrun.model.lists import MAX_ITEMS

_ITEM, _INDEX = "js7Item", "js7Index"
_VARIABLE = re.compile(r"\s*\$?([^\W\d]\w*)\s*|\s*\$\{([\w.-]+)\}\s*")


def for_each_of(node: Node, reasons: list[str]) -> dict[str, Any]:
    """The inventory names a variable and a field, where the controller has an expression and functions."""
    keys = {"in": "[]", "as": _ITEM, "index": _INDEX, "parallel": MAX_ITEMS}
    if not node.raw("children") and node.raw("subagentClusterId", "subagentClusterIdExpr"):
        reasons.append(f"a ForkList over the subagents of a cluster, on line {node.line}, is not supported")
        return keys
    named = _VARIABLE.fullmatch(node.need(str, "children"))
    keys["in"] = (named[1] or named[2]) if named else f"({formula_of(node, 'children', reasons)})"
    child_id = node.get(str, "childToId")
    if child_id and "=>" not in child_id:
        child_id = f"(x, i) => ($i + 1) ++ '.' ++ $x.{child_id}"
    try:
        keys["params"] = _formula(node.get(str, "childToArguments") or "(x) => $x")
        return keys | ({"id": _formula(child_id)} if child_id else {})
    except FormulaError as error:
        reasons.append(f"a function of the ForkList on line {node.line} is not supported: {error}")
        return keys


def _formula(function: str) -> str:
    names, body = function_parts(function)
    if len(names) > 2:
        raise FormulaError("it takes the item and its index, and no more")
    known = dict(zip(names, (_ITEM, _INDEX), strict=False))

    def renamed(found: Reference) -> str | None:
        return f"${known[found.name]}" if found.resource is None and found.name in known else None

    return substituted(body, renamed)
