"""JSON whose objects know their lines, and which keys were read."""

import json
import json.decoder
import json.scanner
import re
from bisect import bisect_left
from collections.abc import Callable, Iterator
from typing import Any, TypeVar, cast

from nightrun.formats.common.source import Fault
from nightrun.formats.yaml.tree import Mapping, Null, Sequence

MAX_CHARACTERS = 2**21
MAX_DEPTH = 100
MAX_CONTAINERS = 50_000

T = TypeVar("T")
_WORDS = {str: "text", int: "a whole number", bool: "true or false", list: "a list"}


class Node:
    def __init__(self, line: int, values: dict[str, Any]) -> None:
        self.line, self.values = line, {key: value for key, value in values.items() if value is not None}
        self.doubts: dict[str, str] = {}
        """By key, what was read in a way that its writer may not have meant."""
        self._read: set[str] = set()

    def raw(self, *spellings: str) -> Any:
        key = next((key for key in spellings if key in self.values), spellings[0])
        self._read.add(key)
        return self.values.get(key)

    def pass_over(self, *keys: str) -> None:
        """Those that change nothing, or have been reported."""
        self._read.update(keys)

    def get(self, kind: type[T], *spellings: str) -> T | None:
        value: T | None = self.raw(*spellings)
        if value is not None and not (isinstance(value, Node) if kind is Node else type(value) is kind):
            key = next(key for key in spellings if key in self.values)
            raise self.fault(f"{key} must be {_WORDS.get(kind, 'an object')}")
        return value

    def need(self, kind: type[T], *spellings: str) -> T:
        if (value := self.get(kind, *spellings)) is None:
            raise Fault(self.line, "missing", f"{spellings[0]} is required")
        return value

    def child(self, *spellings: str) -> "Node":
        return self.get(Node, *spellings) or Node(self.line, {})

    def children(self, key: str) -> list["Node"]:
        items = self.get(list, key) or []
        if not all(isinstance(item, Node) for item in items):
            raise self.fault(f"each item of {key} must be an object")
        return items

    def listed(self, kind: type[T], *spellings: str) -> list[T]:
        items = self.get(list, *spellings) or []
        if not all(type(item) is kind for item in items):
            raise self.fault(f"each item of {spellings[0]} must be {_WORDS[kind]}")
        return items

    def unread(self) -> list[str]:
        """Those that ask for something."""
        unread = ((key, value) for key, value in self.values.items() if key not in self._read)
        return [key for key, value in unread if (value.values if isinstance(value, Node) else value)]

    def objects_read(self) -> Iterator["Node"]:
        """Itself and those in it, but for any that were taken whole or passed over."""
        if self._read:
            yield self
        for value in (value for key, value in self.values.items() if key in self._read):
            for inner in value if isinstance(value, list) else [value]:
                yield from inner.objects_read() if isinstance(inner, Node) else ()

    def fault(self, message: str) -> Fault:
        return Fault(self.line, "bad-value", message)


class _YamlNode(Node):
    """In YAML, `1` and `true` may be meant as text too."""

    def get(self, kind: type[T], *spellings: str) -> T | None:
        if kind is str and isinstance(value := self.raw(*spellings), int):
            return cast(T, str(value).lower())
        return super().get(kind, *spellings)


def from_yaml(value: Any, line: int) -> Any:
    if isinstance(value, Mapping):
        return _YamlNode(line, {key: from_yaml(item, value.lines[key]) for key, item in value.items()})
    if isinstance(value, Sequence):
        return list(map(from_yaml, value, value.lines))
    if isinstance(value, Null) or value in ("true", "false"):
        return {"true": True, "false": False}.get(value)
    return int(value) if re.fullmatch(r"0|-?[1-9][0-9]{0,17}", value) else value


def nodes_in(value: Any) -> Iterator[Node]:
    if isinstance(value, Node):
        yield value
    for inner in value.values.values() if isinstance(value, Node) else value if isinstance(value, list) else ():
        yield from nodes_in(inner)


def last_part(path: str) -> str:
    """Older files name an object with its folder."""
    return path.rpartition("/")[2]


class _Decoder(json.JSONDecoder):
    """The scanner that is written in Python is the only one that tells where an object begins."""

    def __init__(self, text: str) -> None:
        super().__init__(strict=False, object_pairs_hook=list)
        self._breaks = [found.start() for found in re.finditer("\n", text)]
        self._depth = self._count = 0
        self.parse_object, self.parse_array = self._object, self._array
        self.scan_once = json.scanner.py_make_scanner(self)  # type: ignore[attr-defined]

    def _object(self, start: tuple[str, int], *more: Any) -> tuple[Node, int]:
        pairs, end = self._nested(json.decoder.JSONObject, start, more)  # type: ignore[attr-defined]
        values: dict[str, Any] = {}
        for key, value in pairs:
            if values.setdefault(key, value) is not value:
                raise Fault(self._line(start), "duplicate", f"{key} stands twice in this object")
        return Node(self._line(start), values), end

    def _array(self, start: tuple[str, int], *more: Any) -> Any:
        return self._nested(json.decoder.JSONArray, start, more)  # type: ignore[attr-defined]

    def _nested(self, parse: Callable[..., Any], start: tuple[str, int], more: tuple[Any, ...]) -> Any:
        self._depth, self._count = self._depth + 1, self._count + 1
        if self._depth > MAX_DEPTH or self._count > MAX_CONTAINERS:
            message = f"a file has at most {MAX_CONTAINERS:,} objects and lists, nested at most {MAX_DEPTH} deep"
            raise Fault(self._line(start), "too-large", message)
        parsed = parse(start, *more)
        self._depth -= 1
        return parsed

    def _line(self, start: tuple[str, int]) -> int:
        return bisect_left(self._breaks, start[1]) + 1


def root_of(text: str) -> Node:
    try:
        root = _Decoder(text).decode(text)
    except json.JSONDecodeError as error:
        raise Fault(error.lineno, "syntax", f"this is not JSON: {error.msg} (column {error.colno})") from None
    except ValueError:
        raise Fault(0, "syntax", "a number in it cannot be read") from None
    if not isinstance(root, Node):
        raise Fault(1, "bad-value", "a JS7 file holds one object")
    return root
