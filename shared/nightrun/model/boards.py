"""Notice boards, by which the orders of one chain tell those of another that something is done."""

import re
from collections.abc import Callable, Container
from datetime import timedelta
from functools import lru_cache
from typing import Annotated, NamedTuple

from pydantic import AfterValidator

from nightrun.model.formulas import Formula
from nightrun.model.formulas.parser import parse
from nightrun.model.values import MAX_NAME, Frozen, Limit, Text

MAX_TOKENS = 500
MAX_DEPTH = 20
_TOKEN = re.compile(r"""'[^']+'|"[^"]+"|&&|\|\||[^\s&|()'"!]+|\S""")


class Board(Frozen):
    description: Text | None = None
    post_id: Formula | None = None
    """The id of the notice that an order posts. By default, the order's business date."""
    expect_id: Formula | None = None
    """The id of the notice that an order waits for. By default, the order's business date."""
    lifetime: Limit = timedelta(days=7)
    """A notice is deleted this long after it was last posted."""
    expires_at: Formula | None = None
    """In place of `lifetime`: when a notice is deleted, in milliseconds since 1970."""
    unsupported: tuple[Text, ...] = ()
    """What the source asked for that Nightrun cannot honour. The steps that use the board fail."""

    def recalls(self) -> set[tuple[str, str]]:
        """The jobs and labels whose values its formulas read."""
        formulas = (each for each in (self.post_id, self.expect_id, self.expires_at) if each and "variable" in each)
        return {each for formula in formulas for each in parse(formula).recalls}


class _Group(NamedTuple):
    sign: str
    parts: tuple["_Group | str", ...]


def boards_in(expression: str) -> list[str]:
    return list(dict.fromkeys(filter(None, map(_name_in, _TOKEN.findall(expression)))))


def with_names(expression: str, rename: Callable[[str], str]) -> str:
    def renamed(token: re.Match[str]) -> str:
        name = _name_in(token[0])
        return token[0] if name is None or (new := rename(name)) == name else f'"{new}"'

    return _TOKEN.sub(renamed, expression)


def satisfied_by(expression: str, posted: Container[str]) -> list[str]:
    """The boards of every alternative that holds. There are none if the expression does not hold."""
    return list(dict.fromkeys(_satisfying(_parse(expression), posted)))


def _satisfying(node: _Group | str, posted: Container[str]) -> list[str]:
    if isinstance(node, str):
        return [node] * (node in posted)
    parts = [_satisfying(part, posted) for part in node.parts]
    return [name for part in parts for name in part] if node.sign == "||" or all(parts) else []


def _name_in(token: str) -> str | None:
    if len(token) > 2 and token[0] in "'\"":
        return token[1:-1]
    return None if not token or token[0] in "&|()'\"!" else token


@lru_cache(maxsize=4096)
def _parse(expression: str) -> _Group | str:
    left = ["", *reversed(_TOKEN.findall(expression))]
    if len(left) > MAX_TOKENS:
        raise ValueError(f"it has more than {MAX_TOKENS} names and signs")

    def misplaced(token: str) -> ValueError:
        what = f"{token[:50]!r} is not understood here" if token else "it ends too early"
        return ValueError(f"{what}: write boards with && and ||, as in a && (b || c)")

    def group(sign: str, depth: int) -> _Group:
        parts = [group("&&", depth) if sign == "||" else operand(depth)]
        while left[-1] == sign:
            left.pop()
            parts.append(group("&&", depth) if sign == "||" else operand(depth))
        return _Group(sign, tuple(parts))

    def operand(depth: int) -> _Group | str:
        if (token := left.pop()) == "(":
            if depth == MAX_DEPTH:
                raise ValueError(f"it is nested more than {MAX_DEPTH} deep")
            return closed_by(")", depth + 1)
        if (name := _name_in(token)) is None or len(name) > MAX_NAME:
            raise misplaced(token)
        return name

    def closed_by(closing: str, depth: int) -> _Group:
        node = group("||", depth)
        if (token := left.pop()) != closing:
            raise misplaced(token)
        return node

    return closed_by("", 0)


def _checked(expression: str) -> str:
    _parse(expression)
    return expression


BoardExpression = Annotated[Text, AfterValidator(_checked)]
"""Names of boards, joined by `&&` and `||`."""
