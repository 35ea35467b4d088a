"""Copies of a state's rows, for rules that are only tried."""

from collections import deque
from copy import copy
from dataclasses import fields, is_dataclass
from functools import cache
from typing import Any


@cache
def _changeable_fields(kind: Any) -> tuple[str, ...]:
    is_changeable = is_dataclass(kind) and not vars(kind)["__dataclass_params__"].frozen
    return tuple(field.name for field in fields(kind)) if is_changeable else ()


def copied(value: Any) -> Any:
    """Unlike `deepcopy`, it shares what is frozen, such as definitions, which are most of the bulk."""
    kind: Any = type(value)
    if names := _changeable_fields(kind):
        row = object.__new__(kind)
        for name in names:
            setattr(row, name, copied(getattr(value, name)))
        return row
    if kind in (list, deque):
        return kind(map(copied, value))
    if isinstance(value, dict):
        mapping = copy(value)
        for key, each in value.items():
            mapping[key] = copied(each)
        return mapping
    return set(value) if kind is set else value
