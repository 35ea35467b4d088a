"""The value of a parsed formula."""

import operator
import re
from collections.abc import Callable, Iterator, Mapping
from decimal import Context, Decimal, DecimalException
from typing import Any, Protocol

from nightrun.model.formulas.clock import clock_of, time_at, time_of
from nightrun.model.formulas.parser import Node
from nightrun.model.formulas.regexes import replace_all, replace_whole, whole_match
from nightrun.model.formulas.remainders import failing, remainder
from nightrun.model.formulas.values import (
    VARIABLE_NAME,
    AgentFile,
    AgentFormula,
    AgentText,
    AgentVariable,
    FormulaError,
    Json,
    Late,
    UnsetError,
    Value,
    as_agent_text,
    as_list,
    as_number,
    as_object,
    as_text,
    as_truth,
    bounded,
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


class Agent(Protocol):
    """What `env()` and `toFile()` work on."""

    def variable(self, name: str) -> str | None: ...

    def file(self, content: str, name: str) -> str: ...


def value_of(node: Node, variables: Mapping[str, Value], agent: Agent | None) -> Value:
    kind, parts = node
    if kind == "literal":
        value: Value = parts[0]
        return value
    if kind in ("orElse", "?"):
        try:
            first = value_of(parts[0], variables, agent)
        except FormulaError as error:
            if kind == "orElse" and not isinstance(error, UnsetError):
                raise
            first = None
        if _may_fail_later(first):
            return _with_fallback(kind, first, _in_case(parts[1], variables))
        return value_of(parts[1], variables, agent) if first is None else first
    if kind in ("if", "&&", "||"):
        if isinstance(test := value_of(parts[0], variables, agent), Late):
            return remainder(kind, [test, *(_in_case(part, variables) for part in parts[1:])])
        if kind == "if":
            return value_of(parts[1 if as_truth(test) else 2], variables, agent)
        if (truth := as_truth(test)) == (kind == "||"):
            return truth
        return _applied("toBoolean", [value_of(parts[1], variables, agent)], variables)
    if kind == "env":
        return _env(parts, variables, agent)
    values = []
    for part in parts:  # No comprehension, which would double the stack of a long sum.
        values.append(value_of(part, variables, agent))
    if kind == "toFile" and agent:
        return agent.file(as_text(values[0]), _file_name(*values[1:]))
    return _applied(kind, values, variables)


def _in_case(node: Node, variables: Mapping[str, Value]) -> Value:
    """Of a part that counts only if the agent comes to it."""
    try:
        return value_of(node, variables, None)
    except FormulaError as error:
        return failing(error)


def _may_fail_later(value: Value) -> bool:
    if isinstance(value, AgentText):
        read = (part for part in value.parts if isinstance(part, AgentVariable))
        return any(part.default is None or _may_fail_later(part.default) for part in read)
    return isinstance(value, AgentFormula)


def _with_fallback(kind: str, first: Value, other: Value) -> Value:
    match first:
        case AgentText(parts=(AgentVariable(name=name, default=None),)):
            return _late_env(name, other)
    return remainder(kind, [first, other])


def _is_for_the_shell(value: Value) -> bool:
    """Whether it is the same when it is taken for text, and joined to more."""
    return isinstance(value, str | bool | AgentText) or (isinstance(value, Decimal) and is_number(as_text(value)))


def _late(kind: str, values: list[Value], variables: Mapping[str, Value]) -> Value:
    """Of a node with a part that only the agent knows."""
    if kind in ("++", "text") and all(value is None or _is_for_the_shell(value) for value in values):
        return joined(values if values[1:] else ["", *values])  # A default that is a number becomes text.
    if kind == "variable":
        return _late_variable(values[0], variables)
    if kind in ("now", "scheduledOrEmpty"):
        (milliseconds, own_zone), zone = clock_of(kind, variables), values[1] if values[1:] else ""
        if isinstance(zone, Late):
            zone = remainder("if", [remainder("==", [zone, ""]), own_zone, zone])
        return milliseconds and remainder("formatTime", [milliseconds, values[0], zone or own_zone])
    return remainder(kind, values)


def _late_variable(name: Value, variables: Mapping[str, Value]) -> Value:
    """The agent gets them all, as it alone knows which is meant."""
    known = {key: _variable(key, variables) for key, value in variables.items() if not isinstance(value, Late)}
    found = remainder("item", [known, name])
    for key in sorted(variables.keys() - known.keys()):
        found = remainder("if", [remainder("==", [name, key]), variables[key], found])
    return found


def _applied(kind: str, values: list[Value], variables: Mapping[str, Value]) -> Value:
    if any(isinstance(value, Late) for value in values):
        return _late(kind, values, variables)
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
    if kind in ("list", "object", "++"):
        as_text(result)  # Refuses one that is too large.
    return result


def _variable(name: str, variables: Mapping[str, Value]) -> Value:
    if name in variables:
        return structured(value) if isinstance(value := variables[name], Json) else value
    first, *members = name.split(".")
    if first not in variables:
        raise UnsetError(f"the variable {name[:50]} is not set", name[:50])
    value = variables[first]
    for member in members:
        value = _applied("member", [value, member], variables)
    return value


def _comparable(values: list[Value]) -> Iterator[Any]:
    is_text = all(isinstance(value, str) and not is_number(value) for value in values)
    return map(as_text if is_text else as_number, values)


def _member(value: Value, name: Value) -> Value:
    if (key := as_text(name)) not in (members := as_object(value)):
        raise UnsetError(f"the object has no {key[:50]}", key[:50])
    return members[key]


def _item(value: Value, index: Value) -> Value:
    if isinstance(value := structured(value), dict):
        return _member(value, index)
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


def _env(parts: tuple[Node, ...], variables: Mapping[str, Value], agent: Agent | None) -> Value:
    """The default is worked out only if it is needed."""
    given, default = value_of(parts[0], variables, agent), parts[1:]
    name = given if isinstance(given, Late) else as_text(given)
    if isinstance(name, str) and not VARIABLE_NAME.fullmatch(name):
        raise FormulaError(f"{name[:50]!r} cannot be the name of an environment variable")
    if agent is None or isinstance(name, Late):
        return _late_env(name, *(_in_case(part, variables) for part in default))
    if (found := agent.variable(name)) is not None:
        return bounded(found)
    if default:
        return value_of(default[0], variables, agent)
    raise UnsetError(f"the environment variable {name[:50]} is not set", name[:50])


def _late_env(name: str | Late, *default: Value) -> Late:
    if isinstance(name, str) and all(map(_is_for_the_shell, default)):
        given = default[0] if default else None
        kept = given if given is None or isinstance(given, bool | Decimal) else as_agent_text(given)
        return AgentText((AgentVariable(name, kept),))
    return remainder("env", [name, *default])


def _file_name(name: Value = "*") -> str:
    if (text := as_text(name)) in ("", ".", "..") or "/" in text:
        raise FormulaError(f"{text[:50]!r} is not the name of a file without a folder")
    return text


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
    "formatTime": lambda time, *texts: time_at(int(as_number(time)), *map(as_text, texts)),
    "toFile": lambda content, *name: joined([AgentText((AgentFile(as_text(content), _file_name(*name)),))]),
    "error": _error,
}
