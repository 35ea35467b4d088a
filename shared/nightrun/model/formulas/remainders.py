"""Writes down the part of a formula that only the agent can work out. It names no variable of the order's."""

from collections.abc import Sequence
from decimal import Decimal

from nightrun.model.formulas.parser import LEVELS, METHODS
from nightrun.model.formulas.values import (
    AgentFormula,
    AgentText,
    FormulaError,
    UnsetError,
    Value,
    as_text,
    bounded,
    is_number,
    literal,
)

_CHOICE, _ATOM = -1, len(LEVELS)
_LEVEL_OF = {sign: level for level, signs in enumerate(LEVELS) for sign in signs}


def remainder(kind: str, values: Sequence[Value]) -> AgentFormula:
    """A node of this kind, with these values in place of its parts."""
    if kind in _LEVEL_OF:
        level = _LEVEL_OF[kind]
        return _formula(f"{_written(values[0], level)} {kind} {_written(values[1], level + 1)}", level)
    if kind == "!":
        return _formula(f"!{_written(values[0], _ATOM)}", _ATOM - 1)
    if kind in METHODS:
        return _formula(f"{_written(values[0], _ATOM)}.{kind}")
    if kind in ("member", "item"):
        return _formula(f"{_written(values[0], _ATOM)}({_written(values[1])})")
    if kind == "text":
        return _formula(_in_quotes(values))
    if kind == "object":
        pairs = zip(values[::2], values[1::2], strict=True)
        return _formula("{" + ", ".join(f"{_in_quotes([key])}: {_written(value)}" for key, value in pairs) + "}")
    parts = [_written(value) for value in values]
    if kind == "if":
        return _formula("if {} then {} else {}".format(*parts), _CHOICE)
    return _formula(f"[{', '.join(parts)}]" if kind == "list" else f"{kind}({', '.join(parts)})")


def failing(error: FormulaError) -> AgentFormula:
    """For a part that the agent may never come to. `orElse` can still tell what is not set from what fails."""
    return remainder("variable", [error.name]) if isinstance(error, UnsetError) else remainder("error", [str(error)])


def _formula(text: str, level: int = _ATOM) -> AgentFormula:
    return AgentFormula(bounded(text), level)


def _in_quotes(values: Sequence[Value]) -> str:
    return '"' + "".join(f"$({_written(value)})" for value in values) + '"'


def _written(value: Value, least: int = _CHOICE) -> str:
    """In brackets, unless it binds at least as tightly as the level `least`."""
    found = _as_formula(value)
    return found.formula if found.level >= least else f"({found.formula})"


def _as_formula(value: Value) -> AgentFormula:
    """A list or an object is written as JSON, which is one word however many items it has."""
    match value:
        case AgentFormula():
            return value
        case AgentText():
            return AgentFormula(value.formula, _LEVEL_OF["++"] if value.parts[1:] else _ATOM)
        case None:
            text = "missing"
        case bool():
            text = as_text(value)
        case Decimal() if is_number(digits := as_text(value)):
            text = f"'{digits}'.toNumber" if value.is_signed() else digits
        case list():
            text = f"([] ++ {literal(as_text(value))})"
        case dict():
            text = f"([] ++ {literal(as_text([value]))})(0)"
        case _:
            text = literal(as_text(value))
    return AgentFormula(text, _ATOM)
