"""A formula's text, as a tree."""

import re
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from decimal import Decimal
from functools import lru_cache
from typing import Any, NamedTuple

from nightrun.model.formulas.clock import written
from nightrun.model.formulas.regexes import compiled
from nightrun.model.formulas.values import MAX_DEPTH, FormulaError, Value, is_number
from nightrun.model.values import MAX_TEXT

MAX_TOKENS = 500
ARGUMENT = "argument "
"""Before a name, it makes the variable that `argument()` reads."""

_NAME = r"[^\W\d]\w*|`[^`]+`"
_VARIABLE = rf"\$(?:{_NAME}|[0-9]+|\{{(?:[\w.-]+|`[^`]+`)\}})"
_RESOURCE = rf"JobResource:[\w./-]+(?::(?:{_NAME}))?"
_TOKEN = re.compile(rf"\s*('[^']*'|{_VARIABLE}|{_RESOURCE}|{_NAME}|[0-9]+(?:\.[0-9]+)?|\|\||&&|\+\+|[=!<>]=|\S|\Z)")
_IN_QUOTES = re.compile(rf'[^"\\$]+|\\.|{_VARIABLE}|\$[({{]?|"|', re.DOTALL)
_KEYWORD = re.compile(r"\s*=(?!=)")
_FUNCTION = re.compile(r"\s*\(([\w\s,]*)\)\s*=>(.*)", re.DOTALL)
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t", "\\": "\\", '"': '"', "$": "$", "'": "'"}
LEVELS = (
    *(("||",), ("&&",), ("==", "!="), ("<", "<=", ">", ">="), ("in", "matches")),
    *(("++", "+", "-"), ("*", "/"), ("orElse", "?")),
)
_CONSTANTS: dict[str, Value] = {"true": True, "false": False, "missing": None}
_SYMBOLS = {
    name: f"js7{name[0].upper()}{name[1:]}"
    for name in (
        *("orderId", "workflowPath", "workflowPosition", "controllerId", "label"),
        *("tryCount", "maxTries", "catchCount", "timedOut"),
    )
}
METHODS = ("toNumber", "toBoolean", "toString", "stripMargin", "mkString")
_PARAMETERS = {
    **dict.fromkeys((*METHODS, "error"), "value"),
    **dict.fromkeys(("now", "scheduledOrEmpty"), "format timezone?"),
    **dict.fromkeys(("replaceAll", "match"), "text pattern replacement"),
    **dict.fromkeys(("min", "max"), "a b"),
    "formatTime": "milliseconds format timezone",
    "variable": "key default? job? label?",
    "argument": "key default?",
    "toFile": "content filename?",
    "env": "name default?",
    "substring": "text start end?",
    "jobResourceVariable": "resource name",
    "jobResourceVariables": "resource",
}


class Node(NamedTuple):
    kind: str
    parts: tuple[Any, ...]


class Reference(NamedTuple):
    """Where the text names a variable, or a job resource or one of its variables."""

    start: int
    end: int
    resource: str | None
    name: str | None
    in_quotes: bool = False


class Parsed(NamedTuple):
    root: Node
    references: tuple[Reference, ...]
    calls: frozenset[str]
    recalls: frozenset[tuple[str, str]]
    """The jobs and labels that `variable()` names, each after the word `job` or `label`."""


def written_by(kind: str, name: str) -> str:
    """Before a name, it makes the variable that `variable()` reads with that `job` or `label`."""
    return f"{kind} {name}'s "


@lru_cache(maxsize=4096)
def parse(formula: str) -> Parsed:
    parser = _Parser(formula)
    root = parser.expression()
    parser.expect("")
    return Parsed(root, tuple(parser.references), frozenset(parser.calls), frozenset(parser.recalls))


def function_parts(text: str) -> tuple[list[str], str]:
    """The names and the formula of `(item, index) => formula`."""
    if not (found := _FUNCTION.fullmatch(text)):
        raise FormulaError(f"{text[:50]!r} is not a function such as (x) => $x")
    parse(body := found[2].strip())
    return found[1].replace(",", " ").split(), body


def substituted(formula: str, replacement_of: Callable[[Reference], str | None]) -> str:
    """With other formulas in place of some of its references."""
    for reference in reversed(parse(formula).references):
        if (other := replacement_of(reference)) is not None:
            formula = f"{formula[: reference.start]}{'$' * reference.in_quotes}({other}){formula[reference.end :]}"
            if len(formula) > MAX_TEXT:
                break
    parse(formula)
    return formula


def _literal(value: Value) -> Node:
    return Node("literal", (value,))


def _text_of(node: Node) -> str | None:
    return node.parts[0] if node.kind == "literal" and isinstance(node.parts[0], str) else None


class _Parser:
    def __init__(self, text: str) -> None:
        self.references: list[Reference] = []
        self.calls: set[str] = set()
        self.recalls: set[tuple[str, str]] = set()
        self._text, self._at, self._depth = text, 0, 0
        self._tokens = 0 if len(text) <= MAX_TEXT else MAX_TOKENS

    def expect(self, token: str) -> None:
        if not self._take(token):
            raise self._unexpected()

    def expression(self, level: int = 0) -> Node:
        if level == len(LEVELS):
            return self._operand()
        node = self.expression(level + 1)
        while (sign := self._next[1]) in LEVELS[level]:
            self._pop()
            is_bare = sign == "?" and not re.match(r"""[\w$'"(\[{]""", self._next[1])
            other = _literal(None) if is_bare else self.expression(level + 1)
            if sign == "matches" and (pattern := _text_of(other)):
                compiled(pattern)
            node = Node(sign, (node, other))
        return node

    @property
    def _next(self) -> re.Match[str]:
        found = _TOKEN.match(self._text, self._at)
        assert found
        return found

    def _pop(self) -> str:
        found = self._next
        self._at, self._tokens = found.end(), self._tokens + bool(found[1])
        if self._tokens > MAX_TOKENS:
            raise FormulaError(f"a formula has at most {MAX_TOKENS} words and signs, and {MAX_TEXT:,} characters")
        return found[1]

    def _take(self, token: str) -> bool:
        if found := self._next[1] == token:
            self._pop()
        return found

    def _unexpected(self) -> FormulaError:
        token = self._next[1]
        return FormulaError(f"{token[:50]!r} is not understood here" if token else "the formula ends too early")

    def _items(self, closing: str) -> Iterator[None]:
        """Stops before each item of a list with commas, for the caller to read it."""
        if not self._take(closing):
            yield
            while self._take(","):
                yield
            self.expect(closing)

    def _name(self) -> str:
        if not re.fullmatch(_NAME, self._next[1]):
            raise self._unexpected()
        return self._pop().strip("`")

    def _operand(self) -> Node:
        self._depth += 1
        if self._depth > MAX_DEPTH:
            raise FormulaError(f"a formula is nested at most {MAX_DEPTH} deep")
        if self._take("!"):
            node = Node("!", (self._operand(),))
        elif self._take("-"):
            node = Node("-", (_literal(Decimal(0)), self._operand()))
        else:
            node = self._atom()
            while self._next[1] in (".", "("):
                if self._pop() == "(":
                    node = Node("item", (node, self._closed()))
                else:
                    name = self._name()
                    node = Node(name, (node,)) if name in METHODS else Node("member", (node, _literal(name)))
        self._depth -= 1
        return node

    def _closed(self) -> Node:
        node = self.expression()
        self.expect(")")
        return node

    def _atom(self) -> Node:
        start, token = self._next.start(1), self._next[1]
        readers: dict[str, Callable[[], Node]] = {
            "(": self._closed,
            "[": lambda: Node("list", tuple(self.expression() for _ in self._items("]"))),
            "{": self._object,
            '"': self._quoted,
            "if": self._choice,
        }
        if token in readers:
            return readers[self._pop()]()
        if token in _PARAMETERS:
            return self._call(start, self._pop())
        if token in _CONSTANTS:
            return _literal(_CONSTANTS[self._pop()])
        if token in _SYMBOLS:
            return self._variable(start, "$" + _SYMBOLS[self._pop()])
        if is_number(token):
            return _literal(Decimal(self._pop()))
        if token.startswith("JobResource:"):
            resource, _, name = self._pop().removeprefix("JobResource:").partition(":")
            return self._resource(start, resource, name.strip("`") or None)
        if len(token) > 1 and token[0] in "'$":
            return _literal(self._pop()[1:-1]) if token[0] == "'" else self._variable(start, self._pop())
        raise self._unexpected()

    def _variable(self, start: int, token: str, *, in_quotes: bool = False) -> Node:
        name = token[1:].strip("{}`")
        self.references.append(Reference(start, self._at, None, name, in_quotes))
        return Node("variable", (_literal(name),))

    def _resource(self, start: int, resource: str, name: str | None) -> Node:
        self.references.append(Reference(start, self._at, resource, name))
        return Node("error", (_literal(f"the job resource {resource[:50]} was not loaded with this workflow"),))

    def _object(self) -> Node:
        parts = []
        for _ in self._items("}"):
            parts.append(self._atom() if self._next[1][:1] in ("'", '"') else _literal(self._name()))
            self.expect(":")
            parts.append(self.expression())
        return Node("object", tuple(parts))

    def _choice(self) -> Node:
        parts = [self.expression()]
        for word in ("then", "else"):
            self.expect(word)
            parts.append(self.expression())
        return Node("if", tuple(parts))

    def _call(self, start: int, function: str) -> Node:
        self.expect("(")
        names, given = _PARAMETERS[function].replace("?", "").split(), dict[str, Node]()
        for _ in self._items(")"):
            name = next((name for name in names if name not in given), None)
            if _KEYWORD.match(self._text, self._next.end()):
                name = self._next[1] if self._next[1] in names and self._next[1] not in given else None
                if name:
                    self._pop()
                    self.expect("=")
            if name is None:
                raise self._unexpected()
            is_bare = name in ("job", "label") and self._next[1][:1] not in ("'", '"')
            given[name] = _literal(self._name()) if is_bare else self.expression()
        if lacking := [name for name in _PARAMETERS[function].split() if name[-1] != "?" and name not in given]:
            raise FormulaError(f"{function}() needs its {lacking[0]}")
        self.calls.add(function)
        texts = {name: text for name, node in given.items() if (text := _text_of(node)) is not None}
        if function.startswith("jobResource"):
            if texts.keys() != given.keys():
                raise FormulaError(f"{function}() takes only names in quotes")
            return self._resource(start, texts["resource"], texts.get("name"))
        if "pattern" in texts:
            compiled(texts["pattern"])
        if "format" in texts:
            written(datetime(2000, 1, 1, tzinfo=UTC), texts["format"], texts.get("timezone", ""))
        if function in ("variable", "argument"):
            prefix = ARGUMENT if function == "argument" else self._recall(given)
            node = Node("variable", (Node("++", (_literal(prefix), given["key"])) if prefix else given["key"],))
            return Node("orElse", (node, given["default"])) if "default" in given else node
        return Node(function, tuple(given[name] for name in names if name in given))

    def _recall(self, given: dict[str, Node]) -> str:
        if not (kinds := [kind for kind in ("job", "label") if kind in given]):
            return ""
        if kinds[1:] or not (name := _text_of(given[kinds[0]])):
            raise FormulaError("variable() takes the name of one job or of one label")
        self.recalls.add((kinds[0], name))
        return written_by(kinds[0], name)

    def _quoted(self) -> Node:
        parts: list[Node] = []
        while (found := _IN_QUOTES.match(self._text, self._at)) and (piece := found[0]):
            self._at = found.end()
            if piece == '"':
                texts = [text for part in parts if (text := _text_of(part)) is not None]
                return _literal("".join(texts)) if len(texts) == len(parts) else Node("text", tuple(parts))
            if piece == "$(":
                parts.append(self._closed())
            elif piece == "${" or (piece[0] == "\\" and piece[1] not in _ESCAPES):
                raise FormulaError(f"{piece!r} is not understood between double quotes")
            elif piece[0] == "$" and piece[1:] and not piece[1].isdigit():
                parts.append(self._variable(found.start(), piece, in_quotes=True))
            elif piece[0] == "$" and piece[1:]:
                parts.append(Node("orElse", (Node("variable", (_literal(piece[1:]),)), _literal(piece))))
            else:
                parts.append(_literal(_ESCAPES[piece[1]] if piece[0] == "\\" else piece))
        raise FormulaError("a double quote is not closed")
