"""A workflow's `orderPreparation`: the variables of its orders."""

from typing import Any

from nightrun.formats.js7.jobs import constant, formula_of
from nightrun.formats.js7.tree import Node

_TYPES = {"Any": "text", "String": "text", "Number": "number", "Boolean": "boolean"}


def parameters_of(preparation: Node, reasons: list[str]) -> dict[str, Any]:
    """As keys of a chain."""
    listed, params, declare = preparation.child("parameters"), {}, {}
    for name in listed.values:
        parameter = listed.need(Node, name)
        kind = parameter.raw("type") or "Any"
        if not (isinstance(kind, str) and kind in _TYPES):
            reasons.append(f"the type of {name[:255]} is not supported, as it is no String, Number or Boolean")
            continue
        if key := next((key for key in ("final", "default") if parameter.raw(key) is not None), None):
            if (value := _value(parameter, name, key, reasons)) is None:
                continue
            params[name] = value
        declare[name] = {"final": True} if key == "final" else {"type": _TYPES[kind]}
    allowed = preparation.get(bool, "allowUndeclared")
    allow_undeclared = not listed.values if allowed is None else allowed
    return {"params": params, "declare": declare, "allow_undeclared": allow_undeclared, "params_win": True}


def _value(parameter: Node, name: str, key: str, reasons: list[str]) -> str | None:
    flaws: list[str] = []
    if (value := constant(formula_of(parameter, key, flaws))) is None:
        flaws.append(f"the {key} of {name[:255]} is not supported, as it depends on other variables")
    reasons += flaws
    return None if flaws else value
