"""One definition on its way from elements to the model."""

import posixpath
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from nightrun.formats.common.findings import Findings, singular
from nightrun.formats.common.source import Fault, Place
from nightrun.formats.common.validation import KeyPath
from nightrun.formats.jobscheduler.permits import Permits
from nightrun.formats.jobscheduler.tree import Element

_BOOLEANS = {"yes": True, "true": True, "1": True, "no": False, "false": False, "0": False}


@dataclass(slots=True)
class Draft:
    findings: Findings
    kind: str
    name: str
    place: Place
    path: Path
    root: Path
    folder: str
    """Its file's, under the root."""
    data: dict[str, Any] = field(default_factory=dict)
    lines: dict[KeyPath, int] = field(default_factory=dict)
    reasons: list[str] = field(default_factory=list)
    """Why it cannot be honoured."""
    serves_orders: bool = False
    """A job's schedule then starts nothing, and only says when it may run."""
    permits: Permits | None = None
    """Of a shared schedule."""
    holidays: tuple[str, dict[str, Any]] | None = None
    """A calendar that no file defines, and its name."""
    includes: int = 0
    helpers: dict[str, dict[str, Any]] = field(default_factory=dict)
    """Jobs that a chain needs, or chains that a job needs, and that no file defines."""

    def put(self, key: str, value: object, element: Element) -> None:
        if value is not None:
            self.data[key], self.lines[(key,)] = value, element.line

    def locate(self, path: KeyPath) -> tuple[Place, str]:
        known = (self.lines[path[:end]] for end in range(len(path), 0, -1) if path[:end] in self.lines)
        line = next(known, self.place.line)
        return Place(self.place.source, line), ".".join(key for key in path if isinstance(key, str))

    def reference(self, written: str | None) -> str | None:
        """The full name of what this file calls so."""
        if written is None:
            return None
        return posixpath.normpath(posixpath.join(self.folder, written.replace("\\", "/"))).lstrip("/")

    def unsupported(self, what: str) -> None:
        self.reasons.append(f"{what[:500]} is not supported")

    def warn(self, element: Element, code: str, message: str) -> None:
        place = Place(self.place.source, element.line)
        self.findings.warning(place, code, f"{singular(self.kind)} {self.name}: {message}")

    def goes_without(self, element: Element, what: str) -> None:
        self.warn(element, "unsupported", f"{what} is not supported; it runs without")


def bad(element: Element, key: str, wanted: str) -> Fault:
    return Fault(element.line, "bad-value", f"<{element.tag}> {key}: must be {wanted}, not {element.get(key)!r}")


def required(element: Element, key: str) -> str:
    if (value := element.get(key)) is None:
        raise Fault(element.line, "missing", f"<{element.tag}> needs the attribute {key}")
    return value


def only(element: Element, *tags: str) -> Element | None:
    found = list(element.children(*tags))
    if found[1:]:
        message = f"<{element.tag}> has room for one <{'> or <'.join(tags)}>, and has one on line {found[0].line}"
        raise Fault(found[1].line, "conflict", message)
    return found[0] if found else None


def flag(element: Element, key: str, default: bool = False) -> bool:
    if (value := element.get(key)) is None:
        return default
    if value.lower() not in _BOOLEANS:
        raise bad(element, key, "yes or no")
    return _BOOLEANS[value.lower()]


def number(element: Element, key: str, least: int = 0) -> int | None:
    if (value := element.get(key)) is None:
        return None
    if not re.fullmatch(r"[-+]?[0-9]{1,10}", value) or int(value) < least:
        raise bad(element, key, f"a whole number from {least}")
    return int(value)


def seconds(element: Element, key: str) -> int | None:
    if (value := element.get(key)) is None:
        return None
    if clock := re.fullmatch(r"([0-9]{1,6}):([0-9]{1,2})(?::([0-9]{1,2}))?", value):
        return int(clock[1]) * 3600 + int(clock[2]) * 60 + int(clock[3] or 0)
    if not re.fullmatch(r"[0-9]{1,10}", value):
        raise bad(element, key, "seconds, hh:mm or hh:mm:ss")
    return int(value)
