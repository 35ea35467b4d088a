"""A job on its way from JIL's attributes to the model's fields."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from nightrun.formats.common.findings import Findings
from nightrun.formats.common.source import Place
from nightrun.formats.common.validation import KeyPath
from nightrun.formats.jil.pairs import Pair

T = TypeVar("T")
_EMPTY = ("", '""')


class Draft:
    __slots__ = ("_sources", "empty", "faulty", "fields", "findings", "kept", "name", "pairs", "place")

    def __init__(self, name: str, place: Place, findings: Findings) -> None:
        self.name, self.place, self.findings = name, place, findings
        self.pairs: dict[str, list[Pair]] = {}
        """By key, without the empty ones."""
        self.empty: dict[str, Pair] = {}
        self.fields: dict[str, Any] = {}
        self.kept: set[str] = set()
        """Attributes that the fields do not say exactly."""
        self.faulty = False
        self._sources: dict[str | int, Pair] = {}

    @property
    def is_box(self) -> bool:
        return self.fields.get("type") == "box"

    def assign(self, pairs: Sequence[Pair]) -> None:
        """Takes one statement's attributes in place of any earlier ones. An empty value clears an attribute."""
        given: dict[str, list[Pair]] = {}
        for pair in pairs:
            if pair.value in _EMPTY:
                self.empty[pair.key] = pair
                given.setdefault(pair.key, [])
            elif pair.key in given:
                given[pair.key].append(pair)
            else:
                given[pair.key] = [pair]
        self.pairs |= given
        for key in self.empty:
            if not given.get(key, True):
                del self.pairs[key]

    def pair(self, key: str) -> Pair | None:
        return self.pairs[key][-1] if key in self.pairs else None

    def parsed(self, key: str, parse: Callable[[str], T]) -> T | None:
        """None if the attribute is absent, or faulty and now reported."""
        if key in self.pairs:
            pair = self.pairs[key][-1]
            try:
                return parse(pair.value)
            except ValueError as error:
                self.bad_value(pair, error)
        return None

    def set(self, field: str, value: object, pair: Pair) -> None:
        self.fields[field], self._sources[field] = value, pair

    def add(self, field: str, entries: dict[str, str], pair: Pair) -> None:
        self.fields.setdefault(field, {}).update(entries)
        self._sources[field] = pair

    def cannot_run(self, reason: str, because_of: Pair | None = None) -> None:
        if because_of:
            self.kept.add(because_of.key)
        if reason[:500] not in (reasons := self.fields.setdefault("unsupported", [])):
            reasons.append(reason[:500])

    def warn(self, pair: Pair, code: str, message: str) -> None:
        self.findings.warning(pair.place, code, f"job {self.name}: {message}")

    def error(self, pair: Pair, code: str, message: str) -> None:
        self.faulty = True
        self.findings.error(pair.place, code, f"job {self.name}: {pair.key}: {message}{_colon_hint(pair)}")

    def bad_value(self, pair: Pair, error: ValueError) -> None:
        self.error(pair, "bad-value", str(error))

    def locate(self, path: KeyPath) -> tuple[Place, str]:
        pair = self._sources.get(path[0]) if path else None
        return (pair.place, pair.key) if pair else (self.place, "")


def _colon_hint(pair: Pair) -> str:
    if pair.follows not in ("command", "description"):
        return ""
    return f" (if this is part of the {pair.follows}, write its colon as \\:)"
