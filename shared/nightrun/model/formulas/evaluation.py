"""The value of a parsed formula."""

import operator
import re
from collections.abc import Callable, Iterator, Mapping
from decimal import Context, Decimal, DecimalException
from typing import Any

from nightrun.model.formulas.clock import time_of
from nightrun.model.formulas.parser import Node
from nightrun.model.formulas.regexes import replace_all, replace_whole, whole_match
from nightrun.model.formulas.values import (
    AgentFile,
    AgentText,
    AgentVariable,
    FormulaError,
    Json,
    UnsetError,
    Value,
    as_agent_text,
    as_list,
    as_number,
    as_object,
    as_text,
    as_truth,
    equal,
    is_number,
    joined,
    structured,
)

_ARITHMETIC: dict[str, Callable[[Decimal, Decimal], Decimal]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": Context(prec=20).divide,
    "min": min,
    "max": max,
}
_ORDERINGS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


def value_of(node: Node, variables: Mapping[str, Value]) -> Value:
    kind, parts = node
    if kind == "literal":
        value: Value = parts[0]
        return value
    if kind in ("orElse", "?"):
        try:
            first = value_of(parts[0], variables)
        except FormulaError as error:
            if kind == "orElse" and not isinstance(error, UnsetError):
                raise
            first = None
        return value_of(parts[1], variables) if first is None else first
    if kind in ("if", "&&", "||"):
        truth = as_truth(value_of(parts[0], variables))
        if kind == "if":
            return value_of(parts[1 if truth else 2], variables)
        return truth if truth == (kind == "||") else as_truth(value_of(parts[1], variables))
    values = []
    for part in parts:  # No comprehension, which would double the stack of a long sum.
        values.append(value_of(part, variables))
    return _applied(kind, values, variables)


def _applied(kind: str, values: list[Value], variables: Mapping[str, Value]) -> Value:
    if kind == "variable":
        return _variable(as_text(values[0]), variables)
    if kind in ("now", "scheduledOrEmpty"):
        return time_of(kind, variables, as_text(values[0]), as_text(values[1]) if values[1:] else "")
    if kind in _ORDERINGS:
        return bool(_ORDERINGS[kind](*_comparable(values)))
    if kind in _ARITHMETIC:
        try:
            return _ARITHMETIC[kind](*map(as_number, values))
        except DecimalException:
            raise FormulaError("it divides by zero") from None
    result = _FUNCTIONS[kind](*values)
    if kind in ("list", "object", "++") and not isinstance(result, AgentText):
        as_text(result)  # Refuses one that is too large.
    return result


def _variable(name: str, variables: Mapping[str, Value]) -> Value:
    if name in variables:
        return structured(value) if isinstance(value := variables[name], Json) else value
    first, *members = name.split(".")
    if first not in variables:
        raise UnsetError(f"the variable {name[:50]} is not set")
    value = variables[first]
    for member in members:
        value = _member(value, member)
    return value


def _comparable(values: list[Value]) -> Iterator[Any]:
    is_text = all(isinstance(value, str) and not is_number(value) for value in values)
    return map(as_text if is_text else as_number, values)


def _member(value: Value, name: Value) -> Value:
    if (key := as_text(name)) not in (members := as_object(value)):
        raise UnsetError(f"the object has no {key[:50]}")
    return members[key]


def _item(value: Value, index: Value) -> Value:
    items, at = as_list(value), as_number(index)
    if at != int(at) or not 0 <= at < len(items):
        raise FormulaError(f"a list of {len(items)} has no item {at}: the first is 0")
    return items[int(at)]


def _concatenated(one: Value, other: Value) -> Value:
    if isinstance(one, list) or isinstance(other, list):
        first, second = structured(one), structured(other)
        if isinstance(first, list) and isinstance(second, list):
            return first + second
    return joined([one, other])


def _substring(value: Value, start: Value, end: Value = None) -> str:
    text = as_text(value)
    first, last = int(as_number(start)), len(text) if end is None else int(as_number(end))
    if not 0 <= first <= last <= len(text):
        raise FormulaError(f"{text[:50]!r} has no characters from {first} to {last}")
    return text[first:last]


def _env(name: Value, *default: Value) -> AgentText:
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", text := as_text(name)):
        raise FormulaError(f"{text[:50]!r} cannot be the name of an environment variable")
    return AgentText((AgentVariable(text, as_agent_text(default[0]) if default else None),))


def _to_file(content: Value, name: Value = "*") -> Value:
    if (text := as_text(name)) in ("", ".", "..") or "/" in text:
        raise FormulaError(f"{text[:50]!r} is not the name of a file without a folder")
    return joined([AgentText((AgentFile(as_text(content), text),))])


def _error(message: Value) -> Value:
    raise FormulaError(as_text(message)[:1000])


_FUNCTIONS: dict[str, Callable[..., Value]] = {
    "list": lambda *items: list(items),
    "object": lambda *parts: dict(zip(map(as_text, parts[::2]), parts[1::2], strict=True)),
    "text": lambda *parts: joined(list(parts)),
    "member": _member,
    "item": _item,
    "++": _concatenated,
    "!": lambda value: not as_truth(value),
    "==": equal,
    "!=": lambda one, other: not equal(one, other),
    "in": lambda value, items: any(equal(value, item) for item in as_list(items)),
    "matches": lambda text, pattern: bool(whole_match(as_text(text), as_text(pattern))),
    "match": lambda *values: replace_whole(*map(as_text, values)),
    "replaceAll": lambda *values: replace_all(*map(as_text, values)),
    "substring": _substring,
    "toNumber": as_number,
    "toBoolean": as_truth,
    "toString": as_text,
    "mkString": lambda value: joined(found if isinstance(found := structured(value), list) else [value]),
    "stripMargin": lambda value: re.sub(r"(?m)^[ \t]*\|", "", as_text(value)),
    "env": _env,
    "toFile": _to_file,
    "error": _error,
}
