"""A draft is a copy of the state that rules may change freely. It copies a row only when that is first looked at."""

from collections import defaultdict
from collections.abc import Iterator, MutableMapping
from typing import Any

from nightrun.copies import copied
from nightrun.tables import Table
from nightrun_dependencies.rules.state.boxes import Boxes
from nightrun_dependencies.rules.state.night import Night
from nightrun_dependencies.rules.state.origins import Origins
from nightrun_dependencies.rules.state.triggers import Triggers

_PARTS = (Night, Table, Boxes, Triggers, Origins)
_BEGUN_EMPTY = {"written": dict, "deleted": dict, "outgoing": list, "_by_time": list}


def draft_of(state: Night) -> Night:
    """The state must not change while the draft is in use. Its tables' `written` has only the draft's changes."""
    draft: Night = _part(state, {})
    return draft


def _part(original: Any, made: dict[int, Any]) -> Any:
    if id(original) not in made:
        made[id(original)] = part = object.__new__(type(original))
        for name, value in vars(original).items():
            if name in _BEGUN_EMPTY:
                setattr(part, name, _BEGUN_EMPTY[name]())
            elif isinstance(value, _PARTS):
                setattr(part, name, _part(value, made))
            elif name != "_tables":
                setattr(part, name, _Overlay(value) if isinstance(value, dict) else copied(value))
    return made[id(original)]


class _Overlay(MutableMapping[Any, Any]):
    """Behaves as a deep copy of a dict or a defaultdict would, in the order of its keys too."""

    def __init__(self, base: dict[Any, Any]) -> None:
        self._base = base
        self._changed: dict[Any, Any] = {}
        self._added: dict[Any, Any] = {}
        self._removed: set[Any] = set()

    def _is_inherited(self, key: object) -> bool:
        return key in self._base and key not in self._removed

    def __contains__(self, key: object) -> bool:
        return key in self._added or self._is_inherited(key)

    def __getitem__(self, key: Any) -> Any:
        if self._is_inherited(key):
            if key not in self._changed:
                self._changed[key] = copied(self._base[key])
            return self._changed[key]
        if key not in self._added and isinstance(self._base, defaultdict) and self._base.default_factory:
            self._added[key] = self._base.default_factory()
        return self._added[key]

    def __setitem__(self, key: Any, value: Any) -> None:
        (self._changed if self._is_inherited(key) else self._added)[key] = value

    def __delitem__(self, key: Any) -> None:
        if self._is_inherited(key):
            self._removed.add(key)
        else:
            del self._added[key]

    def __iter__(self) -> Iterator[Any]:
        yield from (key for key in self._base if key not in self._removed)
        yield from self._added

    def __len__(self) -> int:
        return len(self._base) - len(self._removed) + len(self._added)

    # The inherited forms of these three would make a defaultdict's missing value.
    def get(self, key: Any, default: Any = None) -> Any:
        return self[key] if key in self else default  # noqa: SIM401

    def pop(self, key: Any, *default: Any) -> Any:
        return super().pop(key) if key in self else self._added.pop(key, *default)

    def setdefault(self, key: Any, default: Any = None) -> Any:
        if key not in self:
            self[key] = default
        return self[key]
