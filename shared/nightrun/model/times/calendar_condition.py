"""Parses the keywords of AutoSys's extended calendars."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from nightrun.errors import did_you_mean

WEEKDAYS = ("MON", "TUE", "WED", "THU", "FRI", "SAT", "SUN")
MONTHS = ("JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC")
_MAX_DEPTH = 30
_IN_CYCLE = {"CYCL": 999, "CYCP": 999, "CWEEK": 99, "CWRK": 999} | {f"C{day}": 99 for day in WEEKDAYS}
_HIGHEST = (
    {"WORKD": 31, "MNTHD": 31, "WEEKD": 7, "WEEK": 53}
    | dict.fromkeys(WEEKDAYS, 5)
    | dict.fromkeys(MONTHS, 31)
    | {f"WEKR{day}": 53 for day in WEEKDAYS}
    | _IN_CYCLE
)
_COUNTED = re.compile(rf"({'|'.join(_HIGHEST)})([#MX])([0-9]{{1,3}}|[LEO])")
_TOKEN = re.compile(r"&&?|\|\|?|[A-Z0-9#]+|\S")
_JOINS = {"&": True, "&&": True, "AND": True, "|": False, "||": False, "OR": False}
_CLOSERS = {"(": ")", "{": "}"}


@dataclass(frozen=True, slots=True)
class Keyword:
    series: str
    """What is counted: `WORKD` is the workdays of a month."""
    position: int | Literal["even", "odd"] | None = None
    """From 1, or from the end -1. None is any."""


@dataclass(frozen=True, slots=True)
class Not:
    operand: "Rule"


@dataclass(frozen=True, slots=True)
class Joined:
    """Read from left to right."""

    first: "Rule"
    rest: tuple[tuple[bool, "Rule"], ...]
    """True is `and`."""


Rule = Keyword | Not | Joined

_PLAIN = {
    **{word: Keyword(word) for word in ("DAILY", "WEEKDAYS", *WEEKDAYS, *MONTHS)},
    **{f"C{day}": Keyword(f"C{day}") for day in WEEKDAYS},
    "WORKDAYS": Keyword("WORKD"),
    "CYCLE": Keyword("CYCL"),
    **{
        f"{end}{suffix}": Keyword(series, position)
        for end, position in (("FOM", 1), ("EOM", -1))
        for suffix, series in (("", "MNTHD"), ("WORK", "WORKD"), ("WEEK", "WEEKDAYS"))
    },
}


@dataclass(frozen=True, slots=True)
class Parsed:
    rule: Rule
    needs_cycle: bool
    is_ambiguous: bool
    """An `and` follows an `or` with no brackets, so the order of reading matters."""


@lru_cache(maxsize=1024)
def parse_days(text: str) -> Parsed:
    """Raises ValueError."""
    parser = _Parser(text)
    return Parsed(parser.alternatives("", 0), parser.needs_cycle, parser.is_ambiguous)


class _Parser:
    def __init__(self, text: str) -> None:
        self.tokens = ["", *reversed(_TOKEN.findall(text.upper()))]
        self.needs_cycle = self.is_ambiguous = False

    def alternatives(self, closer: str, depth: int) -> Rule:
        first, rest = self._joined(depth), []
        while self.tokens[-1] == ",":
            self.tokens.pop()
            rest.append((False, self._joined(depth)))
        if (found := self.tokens.pop()) != closer:
            raise ValueError(f"expected &, | or {closer or 'the end'}, not {found or 'the end'}")
        return Joined(first, tuple(rest)) if rest else first

    def _joined(self, depth: int) -> Rule:
        first = self._operand(depth)
        rest: list[tuple[bool, Rule]] = []
        while self.tokens[-1] in _JOINS:
            both = _JOINS[self.tokens.pop()]
            self.is_ambiguous |= both and bool(rest) and not rest[-1][0]
            rest.append((both, self._operand(depth)))
        return Joined(first, tuple(rest)) if rest else first

    def _operand(self, depth: int) -> Rule:
        if depth > _MAX_DEPTH:
            raise ValueError(f"brackets and NOTs are nested more than {_MAX_DEPTH} deep")
        token = self.tokens.pop()
        if token in _CLOSERS:
            return self.alternatives(_CLOSERS[token], depth + 1)
        if token in ("NOT", "!"):
            return Not(self._operand(depth + 1))
        if not token[:1].isalnum() or token in _JOINS:
            raise ValueError(f"expected a keyword such as EOMWORK or MON#2, not {token or 'the end'}")
        keyword, excluded = _keyword(token)
        self.needs_cycle |= keyword.series in _IN_CYCLE
        return Not(keyword) if excluded else keyword


def _keyword(token: str) -> tuple[Keyword, bool]:
    word = token.removeprefix("X")
    if word in _PLAIN:
        return _PLAIN[word], word != token
    if not (found := _COUNTED.fullmatch(word)):
        hint = did_you_mean(token, [*_PLAIN, *(f"{series}#{token.partition('#')[2] or 1}" for series in _HIGHEST)])
        raise ValueError(f"{token} is not a calendar keyword{hint}")
    series, mark, count = found.groups()
    excluded = word != token or mark == "X"
    if count in "LEO" and mark != "M":
        return Keyword(series, -1 if count == "L" else "even" if count == "E" else "odd"), excluded
    if not count.isdecimal() or not 1 <= int(count) <= _HIGHEST[series]:
        raise ValueError(f"{token}: {series} counts from 1 to {_HIGHEST[series]}")
    return Keyword(series, -int(count) if mark == "M" else int(count)), excluded
