"""A workflow's `orderPreparation`: the variables of its orders."""

from typing import Any

from nightrun.formats.js7.jobs import constant, formula_of, needs_order
from nightrun.formats.js7.tree import Node

_TYPES = {
    "Any": "text",
    "String": "text",
    "Number": "number",
    "Boolean": "boolean",
    "List": "list",
    "Map": "object",
    "Object": "object",
}


def parameters_of(preparation: Node, reasons: list[str]) -> dict[str, Any]:
    """As keys of a chain."""
    listed, params, declare = preparation.child("parameters"), {}, dict[str, dict[str, Any]]()
    for name in listed.values:
        parameter = listed.need(Node, name)
        if isinstance(kind := parameter.raw("type") or "Any", Node):
            kind = kind.raw("TYPE")
        if not (isinstance(kind, str) and kind in _TYPES):
            reasons.append(f"the type of {name[:255]} is not supported, as it is none of {', '.join(_TYPES)}")
            continue
        declare[name] = {"type": _TYPES[kind]}
        parameter.pass_over("message", "facet", "list")  # Only JOC's forms heed these.
        if members := _members_of(parameter.child("listParameters"), reasons):
            declare[name]["members"] = members
        if key := next((key for key in ("final", "default") if parameter.raw(key) is not None), None):
            declare[name]["final"] = key == "final"
            if needs_order(formula := formula_of(parameter, key, reasons, is_value=True)):
                declare[name]["default"] = formula
            else:
                params[name] = constant(formula)
    allowed = preparation.get(bool, "allowUndeclared")
    allow_undeclared = not listed.values if allowed is None else allowed
    return {"params": params, "declare": declare, "allow_undeclared": allow_undeclared, "params_win": True}


def _members_of(listed: Node, reasons: list[str]) -> dict[str, dict[str, Any]]:
    members = dict[str, dict[str, Any]]()
    for name in listed.values:
        member = listed.need(Node, name)
        if (kind := member.get(str, "type") or "Any") not in _TYPES:
            raise member.fault(f"the type of {name[:255]} is none of {', '.join(_TYPES)}")
        members[name] = {"type": _TYPES[kind]}
        if member.raw("default") is not None:
            if needs_order(formula := formula_of(member, "default", reasons, is_value=True)):
                reasons.append(f"a default of the member {name[:255]} that depends on the order is not supported")
            members[name]["default"] = constant(formula)
    return members
