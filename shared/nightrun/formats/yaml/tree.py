"""Builds plain values from YAML's events, keeping each key's line and each scalar's text.

PyYAML's own composer recurses, lets a repeated key win in silence, and reads `no` and `010` as other than text.
"""

import json
import re
from dataclasses import dataclass
from typing import Any

import yaml

from nightrun.formats.common.findings import Findings
from nightrun.formats.common.limits import MAX_YAML_DEPTH, MAX_YAML_WEIGHT, NODE_WEIGHT
from nightrun.formats.common.source import Fault, Place, Source

_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_TOO_DEEP = f"values are nested more than {MAX_YAML_DEPTH} deep"
_NULLS = frozenset({"", "~", "null", "Null", "NULL"})
_SPECIAL = _NULLS | {"<<"}
_SCALAR = yaml.ScalarEvent
_TAGGED = (yaml.ScalarEvent, yaml.CollectionStartEvent)
_ESCAPED_PAIR = re.compile(r"\\u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2}")
_TAGS = frozenset(f"tag:yaml.org,2002:{name}" for name in ("str", "int", "float", "bool", "null", "map", "seq"))


class Null(str):
    """An unquoted `null`, `~` or nothing. The model decides whether that is text or the lack of a value."""


class Mapping(dict[str, Any]):
    __slots__ = ("lines", "weight")

    def __init__(self) -> None:
        self.lines: dict[str, int] = {}
        self.weight = 0

    def take(self, other: "Mapping", key: str) -> None:
        self[key], self.lines[key] = other[key], other.lines[key]


class Sequence(list[Any]):
    __slots__ = ("lines",)

    def __init__(self) -> None:
        self.lines: list[int] = []


@dataclass(slots=True)
class _Open:
    node: Mapping | Sequence
    anchor: str | None
    line: int
    weight_before: int
    key: str | None = None
    key_line: int = 0
    merges: bool = False
    """It has the key `<<`, unquoted."""


def documents(source: Source, text: str, findings: Findings) -> Sequence:
    # Each of these nearly always begins a value, and counting them is a thousand times quicker than parsing.
    check_weight(len(text) + NODE_WEIGHT * sum(map(text.count, (",", "- ", ": ", ":\n"))), 0)
    try:
        return _Builder(source, findings).build(_without_surrogate_pairs(text))
    except yaml.MarkedYAMLError as error:
        raise _syntax_fault(error, text) from None
    except yaml.reader.ReaderError as error:
        char = chr(error.character) if isinstance(error.character, int) else error.character
        line = text.count("\n", 0, max(text.find(char), 0)) + 1
        raise Fault(line, "syntax", f"YAML does not allow the character {char!r}") from None


def _without_surrogate_pairs(text: str) -> str:
    """JSON spells a character beyond U+FFFF as two escapes, which YAML does not allow."""
    if not _ESCAPED_PAIR.search(text):
        return text
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return text
    escapes = re.compile(rf"({_ESCAPED_PAIR.pattern})|\\.")
    return escapes.sub(lambda found: json.loads(f'"{found[1]}"') if found[1] else found[0], text)


def check_weight(weight: int, line: int) -> None:
    if weight > MAX_YAML_WEIGHT:
        limit = MAX_YAML_WEIGHT // 2**20
        raise Fault(line, "too-large", f"with its aliases and defaults written out, this file exceeds {limit} MiB")


class _Builder:
    def __init__(self, source: Source, findings: Findings) -> None:
        self.source, self.findings = source, findings
        self.anchors: dict[str, tuple[object, int]] = {}
        self.weight = 0

    def build(self, text: str) -> Sequence:
        roots = Sequence()
        stack = [_Open(roots, None, 1, 0)]
        top = stack[0]
        for event in iter(_LOADER(text).get_event, None):
            line = event.start_mark.line + 1
            if type(event) is _SCALAR and not (event.tag or event.anchor or (value := event.value) in _SPECIAL):
                self.weight += NODE_WEIGHT + len(value)
                # Nearly every event is the key or the value of a mapping, and only text.
                if self.weight > MAX_YAML_WEIGHT or type(parent := top.node) is not Mapping:
                    self._add(top, value, line)
                elif (key := top.key) is None:
                    top.key, top.key_line = value, line
                elif key in parent:
                    self._add(top, value, line)
                else:
                    parent[key], parent.lines[key], top.key = value, top.key_line, None
                continue
            if isinstance(event, _TAGGED) and event.tag and event.tag not in _TAGS:
                message = f"the tag {event.tag} means nothing here: put a value that begins with ! in quotes"
                self.findings.error(Place(self.source, line), "syntax", message)
            if isinstance(event, yaml.ScalarEvent):
                weight = NODE_WEIGHT + len(event.value)
                self.weight += weight
                is_null = event.value in _NULLS and not event.style and not str(event.tag).endswith(":str")
                node: object = Null(event.value) if is_null else event.value
                if event.anchor:
                    self.anchors[event.anchor] = node, weight
                if event.value == "<<" and not event.style and top.key is None:
                    top.merges = True
                self._add(top, node, line)
            elif isinstance(event, yaml.CollectionStartEvent):
                if len(stack) > MAX_YAML_DEPTH:
                    raise Fault(line, "too-deep", _TOO_DEEP)
                collection = Mapping() if isinstance(event, yaml.MappingStartEvent) else Sequence()
                stack.append(top := _Open(collection, event.anchor, line, self.weight))
                self.weight += NODE_WEIGHT
            elif isinstance(event, yaml.CollectionEndEvent):
                closed, top = stack.pop(), stack[-1]
                self._close(closed)
                self._add(top, closed.node, closed.line)
            elif isinstance(event, yaml.AliasEvent):
                if event.anchor not in self.anchors:
                    raise Fault(line, "syntax", f"*{event.anchor} names no anchor that is complete before this line")
                node, weight = self.anchors[event.anchor]
                self.weight += weight
                self._add(top, node, line)
        return roots

    def _add(self, parent: _Open, node: object, line: int) -> None:
        check_weight(self.weight, line)
        if isinstance(parent.node, Sequence):
            parent.node.append(node)
            parent.node.lines.append(line)
        elif parent.key is None:
            if not isinstance(node, str):
                raise Fault(line, "syntax", "a key must be text: put a value that begins with { or [ in quotes")
            parent.key, parent.key_line = str(node), line
        else:
            key, parent.key = parent.key, None
            if key in parent.node:
                first, second = Place(self.source, parent.node.lines[key]), Place(self.source, parent.key_line)
                self.findings.error(second, "duplicate", f"{key} is defined twice: at {first} and at {second}")
            else:
                parent.node[key], parent.node.lines[key] = node, parent.key_line

    def _close(self, closed: _Open) -> None:
        node, weight = closed.node, self.weight - closed.weight_before
        if isinstance(node, Mapping):
            node.weight = weight
            if closed.merges:
                self._merge(node, node.pop("<<"), node.lines.pop("<<"))
        if closed.anchor:
            self.anchors[closed.anchor] = node, weight

    def _merge(self, node: Mapping, merged: object, line: int) -> None:
        for other in merged if isinstance(merged, Sequence) else [merged]:
            if not isinstance(other, Mapping):
                self.findings.error(Place(self.source, line), "syntax", "<< takes a mapping, or a list of mappings")
                continue
            for key in other:
                if key not in node:
                    node.take(other, key)


def _syntax_fault(error: yaml.MarkedYAMLError, text: str) -> Fault:
    mark, context = error.problem_mark, error.context_mark
    line = min(mark.line, text.rstrip().count("\n")) + 1 if mark else 1
    if "nesting depth" in str(error.problem):  # libyaml scans ahead, and may meet its own limit first.
        return Fault(line, "too-deep", _TOO_DEEP)
    message = f"not valid YAML: {error.problem}"
    if context and context.line + 1 != line:
        message += f", {error.context} that begins on line {context.line + 1}"
    written = text.split("\n", line)[line - 1]
    if "\t" in written[: len(written) - len(written.lstrip())]:
        message += "; indent with blanks, not tabs"
    elif "mapping values" in message:
        message += "; check the indentation, and put a value that holds a colon and a blank in quotes"
    elif "alias" in str(error.context) or "cannot start any token" in message:
        message += "; put a value that begins with * @ % or ` in quotes"
    return Fault(line, "syntax", message)
