"""Runs and viewers have command ids of their own, so they can neither read another's reply nor use up another's id."""

import re

_PREFIX = re.compile(r"\A~(run[0-9]+|viewer|deferred)~")
_DEFERRED = "~deferred~"


def stored_id(given: str, run: int | None, *, is_viewer: bool = False) -> str:
    if is_viewer:
        return f"~viewer~{given}"
    return f"~run{run or 0}~{given}" if run or _PREFIX.match(given) else given


def given_id(stored: str) -> str:
    return _PREFIX.sub("", stored)


def deferred_id(generation: int, number: int) -> str:
    return f"{_DEFERRED}deferred-{generation}-{number}"


def is_deferred(stored: str) -> bool:
    return stored.startswith(_DEFERRED)
