"""Reads an expression, and finds every fault that needs no run to show."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from nightrun.errors import did_you_mean
from nightrun.rel import functions, operators
from nightrun.rel.tree import Call, Function, JobId, Literal, Node, Parameter
from nightrun.rel.values import number

MAX_LENGTH = 4000
MAX_DEPTH = 64

_TOKEN = re.compile(
    r"""(?P<number>[0-9]+(?:\.[0-9]+)?|\.[0-9]+)|(?P<name>[^\W\d]\w*)|(?P<text>'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")"""
    r"|(?P<sign>[=!]==|[<>=!]=|&&|\|\||\S)",
    re.DOTALL,
)
_ESCAPE = re.compile(r"\\(u(?![dD][89a-fA-F])[0-9a-fA-F]{4}|.)", re.DOTALL)
_ESCAPED = {"n": "\n", "t": "\t", "r": "\r", "b": "\b", "f": "\f", "\\": "\\", "'": "'", '"': '"'}
_CURES = {"==": "===", "=": "===", "!=": "!==", "&": "&&", "|": "||", "?": "Logic.if(test, yes, no)"}
_CONSTANTS: dict[str, Node] = {"true": Literal(True), "false": Literal(False), "jobId": JobId()}
_TOO_DEEP = f"an expression is nested at most {MAX_DEPTH} deep"


class _Token(NamedTuple):
    kind: str
    text: str
    column: int


@lru_cache(maxsize=512)
def parse(text: str) -> Node:
    if not text.startswith("="):
        raise ValueError("an expression begins with =")
    if len(text) > MAX_LENGTH:
        raise ValueError(f"an expression has at most {MAX_LENGTH:,} characters")
    return _Parser(text).whole()


def _tokens(text: str) -> Iterator[_Token]:
    for found in _TOKEN.finditer(text, 1):
        if found[0] in ("'", '"'):
            raise ValueError(f"the quote at column {found.start() + 1} is not closed")
        yield _Token(found.lastgroup or "", found[0], found.start() + 1)
    yield _Token("end", "", len(text) + 1)


def _unescaped(found: re.Match[str]) -> str:
    if len(found[1]) > 1:
        return chr(int(found[1][1:], 16))
    if found[1] not in _ESCAPED:
        raise ValueError(f"\\{found[1]} is not an escape; write a backslash as \\\\")
    return _ESCAPED[found[1]]


def _call(name: str, function: Function, *arguments: Node) -> Node:
    height = 1 + max((argument.height for argument in arguments), default=0)
    if height > MAX_DEPTH:
        raise ValueError(_TOO_DEEP)
    return Call(name, function, arguments, height)


class _Parser:
    def __init__(self, text: str) -> None:
        self._tokens = _tokens(text)
        self._next = next(self._tokens)
        self._depth = 0

    def whole(self) -> Node:
        node = self._expression()
        if self._next.kind != "end":
            raise self._fault("an operator")
        return node

    def _expression(self, lowest: int = 0) -> Node:
        self._depth += 1
        if self._depth > MAX_DEPTH:
            raise ValueError(_TOO_DEEP)
        signs = []
        while self._next.text in operators.UNARY:
            signs.append(self._take())
        node = self._suffixed(self._primary())
        for sign in reversed(signs):
            node = _call(sign, operators.UNARY[sign], node)
        while (found := operators.BINARY.get(self._next.text)) and found[0] >= lowest:
            node = _call(self._take(), found[1], node, self._expression(found[0] + 1))
        self._depth -= 1
        return node

    def _primary(self) -> Node:
        if self._next.kind == "number":
            return Literal(number(self._take()))
        if self._next.kind == "text":
            return Literal(_ESCAPE.sub(_unescaped, self._take()[1:-1]))
        if self._skip("("):
            node = self._expression()
            self._expect(")")
            return node
        if self._skip("["):
            return _call("an array", operators.ARRAY, *self._list("]"))
        return self._named(self._name("a value"))

    def _named(self, name: str) -> Node:
        if name in _CONSTANTS:
            return _CONSTANTS[name]
        if name == "parameters":
            self._expect(".")
            return Parameter(self._name("a parameter's name"))
        if self._skip("."):
            name += "." + self._name("a function's name")
        if self._next.text != "(" and name not in functions.FUNCTIONS:
            known = (*_CONSTANTS, *functions.FUNCTIONS, "parameters." + name.rpartition(".")[2])
            hint = did_you_mean(name, known) or "; text goes in single quotes"
            raise ValueError(f"unknown name {name}{hint}")
        return self._function(name)

    def _suffixed(self, node: Node) -> Node:
        while True:
            if self._skip("."):
                node = self._function(functions.method(self._name("a function's name")), node)
            elif self._skip("["):
                node = _call("[]", operators.ITEM, node, self._expression())
                self._expect("]")
            else:
                return node

    def _function(self, name: str, *first: Node) -> Node:
        function = functions.named(name)
        self._expect("(")
        arguments = (*first, *self._list(")"))
        most, least = len(function.takes), len(function.takes) - function.optional
        if len(arguments) < least or (len(arguments) > most and not function.repeats):
            count = f"at least {least}" if function.repeats else f"{least} to {most}" if least < most else str(most)
            plural = "" if count.split()[-1] == "1" else "s"
            note = ", counting the value before the dot" if first else ""
            raise ValueError(f"{name} takes {count} argument{plural}, not {len(arguments)}{note}")
        last = arguments[-1] if arguments else None
        if function.check_last and isinstance(last, Literal) and isinstance(last.item, str):
            try:
                function.check_last(last.item)
            except ValueError as error:
                raise ValueError(f"{name}: {error}") from None
        return _call(name, function, *arguments)

    def _list(self, closing: str) -> list[Node]:
        if self._skip(closing):
            return []
        nodes = [self._expression()]
        while self._skip(","):
            nodes.append(self._expression())
        self._expect(closing)
        return nodes

    def _name(self, what: str) -> str:
        if self._next.kind != "name":
            raise self._fault(what)
        return self._take()

    def _take(self) -> str:
        taken, self._next = self._next, next(self._tokens)
        return taken.text

    def _skip(self, sign: str) -> bool:
        return self._next.text == sign and bool(self._take())

    def _expect(self, sign: str) -> None:
        if not self._skip(sign):
            raise self._fault(f"'{sign}'")

    def _fault(self, wanted: str) -> ValueError:
        _, text, column = self._next
        cure = f"; write {_CURES[text]}" if text in _CURES else ""
        return ValueError(f"expected {wanted} at column {column}, not {repr(text[:30]) if text else 'the end'}{cure}")
