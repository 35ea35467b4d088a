"""Finds what JSON can say and we cannot store, while whoever sent it can still be told."""

import re
from collections.abc import Mapping

from pydantic_core import PydanticSerializationError, to_json

from nightrun.errors import NightrunError

_UNSTORABLE = re.compile(r"[\0\ud800-\udfff]")
_DEEPEST = 100
"""A JSON parser has a limit too, and a command is wrapped in more levels on its way."""


def refuse_unstorable(fields: Mapping[str, object]) -> None:
    # Looking at each value of a large estate would take seconds, and its model bounds its depth.
    _check(
        {
            name: value
            for name, value in fields.items()
            if name not in ("load", "durations") or _may_hold_bad_text(value)
        },
        (),
    )


def _may_hold_bad_text(value: object) -> bool:
    try:
        return b"\\u0000" in to_json(value)
    except PydanticSerializationError:
        return True


def _check(value: object, path: tuple[str, ...]) -> None:
    if len(path) > _DEEPEST:
        raise _fault(path[:2], f"is nested more than {_DEEPEST} deep")
    if isinstance(value, str) and (found := _UNSTORABLE.search(value)):
        raise _fault(path, "holds a NUL character" if found[0] == "\0" else "is not valid Unicode")
    if isinstance(value, dict):
        for name, each in value.items():
            for part in (name, each):
                _check(part, (*path, str(name)))
    elif isinstance(value, list):
        for place, each in enumerate(value):
            _check(each, (*path, str(place)))


def _fault(path: tuple[str, ...], reason: str) -> NightrunError:
    return NightrunError(_UNSTORABLE.sub("?", ".".join(part[:50] for part in path)) + f": {reason}")
