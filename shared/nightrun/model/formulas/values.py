"""What a formula can give. Variables hold text, and a list or an object is its JSON there."""

import json
import re
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from nightrun.model.values import MAX_TEXT

MAX_DEPTH = 20
ENV_IS_LATE = "env() and toFile() get their values on the agent, so they may stand only in the values of a job"
ON_THE_AGENT = frozenset({"env", "toFile"})
VARIABLE_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")

_NUMBER = re.compile(r"\s*-?[0-9]{1,20}(\.[0-9]{1,20})?\s*")
_UNFIT = re.compile("[\0\ud800-\udfff]")


class FormulaError(ValueError):
    pass


class UnsetError(FormulaError):
    def __init__(self, message: str, name: str = "") -> None:
        super().__init__(message)
        self.name = name


class Json(str):
    """The text of a variable that is declared to be a list or an object."""

    __slots__ = ()


@dataclass(frozen=True, slots=True)
class AgentVariable:
    name: str
    default: "AgentText | Decimal | bool | None"


@dataclass(frozen=True, slots=True)
class AgentFile:
    """Stands for the path of a file that lasts as long as a try."""

    content: str
    name: str


@dataclass(frozen=True, slots=True)
class AgentText:
    """Text with parts from `env()` and `toFile()`, which only the agent can fill in."""

    parts: tuple[str | AgentVariable | AgentFile, ...]

    @property
    def formula(self) -> str:
        return " ++ ".join(literal(part) if isinstance(part, str) else _call(part) for part in self.parts) or "''"


@dataclass(frozen=True, slots=True)
class AgentFormula:
    """What is left of a formula that does more with `env()` or `toFile()` than join text."""

    formula: str
    level: int
    """How tightly its outermost operator binds."""


Late = AgentText | AgentFormula
Value = str | bool | Decimal | list["Value"] | dict[str, "Value"] | Late | None
"""None is JS7's `missing`."""


def _call(part: AgentVariable | AgentFile) -> str:
    if isinstance(part, AgentFile):
        return f"toFile({literal(part.content)}, {literal(part.name)})"
    if part.default is None:
        return f"env('{part.name}')"
    return f"env('{part.name}', {part.default.formula if isinstance(part.default, AgentText) else _json(part.default)})"


def literal(text: str) -> str:
    """The formula that gives this text."""
    return '"' + re.sub(r'[\\"$]', r"\\\g<0>", text) + '"' if "'" in text else f"'{text}'"


def as_text(value: Value) -> str:
    if isinstance(value, str):
        return str(value)
    return "" if value is None else bounded(_json(value))


def _json(value: Value) -> str:
    match value:
        case AgentText() | AgentFormula():
            raise FormulaError(ENV_IS_LATE)
        case Decimal():
            return f"{value:f}"
        case list():
            return f"[{','.join(map(_json, value))}]"
        case dict():
            return "{" + ",".join(f"{_json(key)}:{_json(item)}" for key, item in value.items()) + "}"
    return json.dumps(value, ensure_ascii=False)


def bounded(text: str) -> str:
    if len(text) > MAX_TEXT:
        raise FormulaError(f"its value is longer than {MAX_TEXT:,} characters")
    return text


def joined(values: list[Value]) -> str | AgentText:
    if not any(isinstance(value, AgentText) for value in values):
        return bounded("".join(map(as_text, values)))
    text = AgentText(tuple(part for value in values for part in as_agent_text(value).parts))
    bounded(text.formula)
    return text


def as_agent_text(value: Value) -> AgentText:
    return value if isinstance(value, AgentText) else AgentText((as_text(value),))


def as_truth(value: Value) -> bool:
    if (text := as_text(value)) not in ("true", "false"):
        raise FormulaError(f"{text[:50]!r} is neither true nor false")
    return text == "true"


def is_number(text: str) -> bool:
    return bool(_NUMBER.fullmatch(text))


def as_number(value: Value) -> Decimal:
    if not is_number(text := as_text(value)):
        raise FormulaError(f"{text[:50]!r} is not a number")
    return Decimal(text)


def as_list(value: Value) -> list[Value]:
    if not isinstance(found := structured(value), list):
        raise FormulaError(f"{as_text(value)[:50]!r} is not a list in JSON")
    return found


def as_object(value: Value) -> dict[str, Value]:
    if not isinstance(found := structured(value), dict):
        raise FormulaError(f"{as_text(value)[:50]!r} is not an object in JSON")
    return found


def structured(value: Value) -> Value:
    """The list or object of which it is the JSON, or else itself."""
    if not (isinstance(value, str) and value.lstrip().startswith(("[", "{"))):
        return value
    try:
        return _fit(json.loads(value, parse_int=_number, parse_float=_number, parse_constant=str), 0)
    except (ValueError, RecursionError):
        return str(value)


def _number(text: str) -> Value:
    return Decimal(text) if is_number(text) else text


def _fit(value: Any, depth: int) -> Value:
    if depth > MAX_DEPTH or (isinstance(value, str) and _UNFIT.search(value)):
        raise ValueError("no variable can hold this")
    for inner in (*value, *value.values()) if isinstance(value, dict) else value if isinstance(value, list) else ():
        _fit(inner, depth + 1)
    fit: Value = value
    return fit


def equal(one: Value, other: Value) -> bool:
    """Text is a number, a list or an object where it meets one."""
    if one is None or other is None:
        return one is other
    if isinstance(one, list | dict) or isinstance(other, list | dict):
        one, other = structured(one), structured(other)
        if isinstance(one, list) and isinstance(other, list):
            return len(one) == len(other) and all(map(equal, one, other))
        if isinstance(one, dict) and isinstance(other, dict):
            return one.keys() == other.keys() and all(equal(one[key], other[key]) for key in one)
        return False
    texts = as_text(one), as_text(other)
    if (isinstance(one, Decimal) or isinstance(other, Decimal)) and all(map(is_number, texts)):
        return Decimal(texts[0]) == Decimal(texts[1])
    return texts[0] == texts[1]
