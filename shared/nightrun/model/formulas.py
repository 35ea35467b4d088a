"""Formulas over an order's variables, in JS7's syntax."""

import operator
import re
from collections.abc import Callable, Mapping
from decimal import Decimal
from functools import lru_cache
from typing import Annotated, Any, NamedTuple

from pydantic import AfterValidator

from nightrun.model.values import MAX_TEXT, Text

MAX_TOKENS = 500
MAX_DEPTH = 20

Value = str | bool | Decimal

_VARIABLE = r"\$(?:[^\W\d]\w*|\{[\w.-]+\}|`[^`]+`)"
_TOKEN = re.compile(
    rf"""\s*('[^']*'|"(?:[^"\\]|\\.)*"|{_VARIABLE}|[0-9]+(?:\.[0-9]+)?|\w+|\|\||&&|\+\+|[=!<>]=|\S)""", re.DOTALL
)
_IN_QUOTES = re.compile(rf"(\\.|{_VARIABLE}|\$[({{])", re.DOTALL)
_NUMBER = re.compile(r"\s*-?[0-9]{1,20}(\.[0-9]{1,20})?\s*")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t", "\\": "\\", '"': '"', "$": "$", "'": "'"}
_LEVELS = (("||",), ("&&",), ("==", "!="), ("<", "<=", ">", ">="), ("in",), ("++", "+", "-"), ("orElse", "?"))
_ORDERINGS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


class FormulaError(ValueError):
    pass


class _Unset(FormulaError):
    pass


class _Node(NamedTuple):
    kind: str
    parts: tuple[Any, ...]


def evaluate(formula: str, variables: Mapping[str, str]) -> Value:
    return _value(_parse(formula), variables)


def checked(formula: str) -> str:
    _parse(formula)
    return formula


Formula = Annotated[Text, AfterValidator(checked)]


def as_text(value: Value) -> str:
    return str(value).lower() if isinstance(value, bool) else f"{value:f}" if isinstance(value, Decimal) else value


def as_truth(value: Value) -> bool:
    if (text := as_text(value)) not in ("true", "false"):
        raise FormulaError(f"{text[:50]!r} is neither true nor false")
    return text == "true"


def is_number(text: str) -> bool:
    return bool(_NUMBER.fullmatch(text))


def _as_number(value: Value) -> Decimal:
    if not is_number(text := as_text(value)):
        raise FormulaError(f"{text[:50]!r} is not a number")
    return Decimal(text)


_CONVERSIONS: dict[str, Callable[[Value], Value]] = {
    "toNumber": _as_number,
    "toBoolean": as_truth,
    "toString": as_text,
}


@lru_cache(maxsize=4096)
def _parse(formula: str) -> _Node:
    if len(formula) > MAX_TEXT or len(tokens := _TOKEN.findall(formula.strip())) > MAX_TOKENS:
        raise FormulaError(f"a formula has at most {MAX_TOKENS} words and signs, and {MAX_TEXT:,} characters")
    parser = _Parser(tokens)
    node = parser.binary()
    parser.expect("")
    return node


class _Parser:
    def __init__(self, tokens: list[str]) -> None:
        self._left, self._depth = ["", *reversed(tokens)], 0

    def expect(self, token: str) -> None:
        if not self._take(token):
            raise self._unexpected()

    def binary(self, level: int = 0) -> _Node:
        if level == len(_LEVELS):
            return self._operand()
        node = self.binary(level + 1)
        while (sign := self._left[-1]) in _LEVELS[level]:
            self._left.pop()
            node = _Node(sign, (node, *(self._list() if sign == "in" else [self.binary(level + 1)])))
        return node

    def _take(self, token: str) -> bool:
        if found := self._left[-1] == token:
            self._left.pop()
        return found

    def _unexpected(self) -> FormulaError:
        token = self._left[-1]
        return FormulaError(f"{token[:50]!r} is not understood here" if token else "the formula ends too early")

    def _list(self) -> list[_Node]:
        self.expect("[")
        items = [self._operand()]
        while self._take(","):
            items.append(self._operand())
        self.expect("]")
        return items

    def _operand(self) -> _Node:
        self._depth += 1
        if self._depth > MAX_DEPTH:
            raise FormulaError(f"a formula is nested at most {MAX_DEPTH} deep")
        if self._take("!"):
            node = _Node("!", (self._operand(),))
        elif self._take("-"):
            node = _Node("-", (_Node("literal", (Decimal(0),)), self._operand()))
        else:
            node = self._atom()
            while self._take("."):
                if self._left[-1] not in _CONVERSIONS:
                    raise self._unexpected()
                node = _Node(self._left.pop(), (node,))
        self._depth -= 1
        return node

    def _atom(self) -> _Node:
        token = self._left[-1]
        if self._take("("):
            node = self.binary()
            self.expect(")")
            return node
        if self._take("variable"):
            return self._call()
        if token in ("true", "false") or _NUMBER.fullmatch(token):
            node = _Node("literal", (token == "true" if token.isalpha() else Decimal(token),))
        elif len(token) > 1 and token[0] in "$'\"":
            node = {"$": _variable, "'": lambda text: _Node("literal", (text[1:-1],)), '"': _quoted}[token[0]](token)
        else:
            raise self._unexpected()
        self._left.pop()
        return node

    def _call(self) -> _Node:
        self.expect("(")
        if self._take("key"):
            self.expect("=")
        node = _Node("variable", (self.binary(),))
        if self._take(","):
            self.expect("default")
            self.expect("=")
            node = _Node("orElse", (node, self.binary()))
        self.expect(")")
        return node


def _variable(token: str) -> _Node:
    return _Node("variable", (_Node("literal", (token[1:].strip("{}`"),)),))


def _quoted(token: str) -> _Node:
    parts = []
    for at, piece in enumerate(_IN_QUOTES.split(token[1:-1])):
        if at % 2 == 0:
            parts.append(_Node("literal", (piece,)))
        elif piece[0] == "\\" and piece[1] in _ESCAPES:
            parts.append(_Node("literal", (_ESCAPES[piece[1]],)))
        elif re.fullmatch(_VARIABLE, piece):
            parts.append(_variable(piece))
        else:
            raise FormulaError(f"{piece!r} is not understood between double quotes")
    return _Node("++", tuple(parts))


def _value(node: _Node, variables: Mapping[str, str]) -> Value:
    kind, parts = node
    if kind == "literal":
        literal: Value = parts[0]
        return literal
    first = None
    try:
        first = _value(parts[0], variables)
    except _Unset:
        if kind not in ("orElse", "?"):
            raise
    if first is None:
        return _value(parts[1], variables)
    others = (_value(part, variables) for part in parts[1:])
    match kind:
        case "orElse" | "?":
            return first
        case "variable":
            if (name := as_text(first)) not in variables:
                raise _Unset(f"the variable {name[:50]} is not set")
            return variables[name]
        case "!":
            return not as_truth(first)
        case "&&":
            return as_truth(first) and as_truth(next(others))
        case "||":
            return as_truth(first) or as_truth(next(others))
        case "==" | "!=" | "in":
            return any(_equal(first, other) for other in others) != (kind == "!=")
        case "++":
            pieces = [as_text(first), *map(as_text, others)]
            if sum(map(len, pieces)) > MAX_TEXT:
                raise FormulaError(f"its value is longer than {MAX_TEXT:,} characters")
            return "".join(pieces)
        case "+" | "-":
            return _as_number(first) + _as_number(next(others)) * (1 if kind == "+" else -1)
        case "<" | "<=" | ">" | ">=":
            return bool(_ORDERINGS[kind](_as_number(first), _as_number(next(others))))
    return _CONVERSIONS[kind](first)


def _equal(one: Value, other: Value) -> bool:
    """Variables hold text, which is a number where it meets one."""
    texts = as_text(one), as_text(other)
    if (isinstance(one, Decimal) or isinstance(other, Decimal)) and all(map(_NUMBER.fullmatch, texts)):
        return Decimal(texts[0]) == Decimal(texts[1])
    return texts[0] == texts[1]
