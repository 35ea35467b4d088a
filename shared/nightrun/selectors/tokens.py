"""Cuts a selector into words. Numbers and identifiers are written as in Java."""

import math
import re
from dataclasses import dataclass
from enum import Enum, auto

MAX_LENGTH = 10_000
KEYWORDS = frozenset({"AND", "BETWEEN", "ESCAPE", "FALSE", "IN", "IS", "LIKE", "NOT", "NULL", "OR", "TRUE"})

_TOKEN = re.compile(
    r"""(?P<space>\s+)
      | (?P<string>'(?:[^']|'')*'(?!'))
      | (?P<real>(?:[0-9]+\.[0-9]*|\.[0-9]+|[0-9]+(?=[eEfFdD]))(?:[eE][+-]?[0-9]+)?[fFdD]?)
      | (?P<whole>(?:0[xX][0-9a-fA-F]+|[0-9]+)[lL]?)
      | (?P<word>(?:[^\W\d]|\$)[\w$]*)
      | (?P<sign><>|<=|>=|[-+*/=<>(),])""",
    re.VERBOSE,
)
_HINTS = {"'": "this string has no closing quote", '"': "strings take single quotes", "!": "write <> or NOT, not !"}


class SelectorError(ValueError):
    def __init__(self, position: int, cause: str) -> None:
        super().__init__(f"at character {position} of the selector: {cause}")
        self.position = position
        """Counts from 1."""
        self.cause = cause


class Kind(Enum):
    NAME = auto()
    STRING = auto()
    NUMBER = auto()
    SYMBOL = auto()
    END = auto()


@dataclass(frozen=True)
class Token:
    kind: Kind
    text: str
    position: int
    value: str | int | float | None = None


def tokens_of(text: str) -> list[Token]:
    if len(text) > MAX_LENGTH:
        raise SelectorError(MAX_LENGTH + 1, f"a selector has at most {MAX_LENGTH:,} characters")
    tokens = []
    at = 0
    while at < len(text):
        found = _TOKEN.match(text, at)
        if found is None:
            raise SelectorError(at + 1, _HINTS.get(text[at], f"{text[at]!r} has no meaning here"))
        if found.lastgroup != "space":
            tokens.append(_token(found.lastgroup, found.group(), at + 1))
        at = found.end()
    return [*tokens, Token(Kind.END, "", len(text) + 1)]


def _token(group: str | None, text: str, position: int) -> Token:
    match group:
        case "string":
            return Token(Kind.STRING, text, position, text[1:-1].replace("''", "'"))
        case "real":
            return Token(Kind.NUMBER, text, position, _real(text, position))
        case "whole":
            return Token(Kind.NUMBER, text, position, _whole(text, position))
        case "word" if not (text.isascii() and text.upper() in KEYWORDS):
            return Token(Kind.NAME, text, position)
    return Token(Kind.SYMBOL, text.upper(), position)


def _real(text: str, position: int) -> float:
    value = float(text.rstrip("fFdD"))
    if math.isinf(value):
        raise SelectorError(position, "this number is too large")
    return value


def _whole(text: str, position: int) -> int:
    digits = text.rstrip("lL").lower()
    base = 16 if digits.startswith("0x") else 8 if digits.startswith("0") else 10
    if base == 8 and set(digits) & {"8", "9"}:
        raise SelectorError(position, "a number that starts with 0 is octal, and has no 8 or 9")
    if len(digits) > 64 or int(digits, base) > 2**63:
        raise SelectorError(position, "this number does not fit in 64 bits")
    return int(digits, base)
