"""JIL's attributes that no key says exactly. They change nothing here, and are kept for the way back to AutoSys."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Annotated

from pydantic import AfterValidator

from nightrun.model.values import Frozen, Label

_LINE = re.compile(r"[a-z_][\w-]*: [^\0]+")


@lru_cache(maxsize=4096)
def _checked(lines: tuple[str, ...]) -> tuple[str, ...]:
    """The cache also lets the many jobs of one owner share one copy."""
    for number, line in enumerate(lines, 1):
        if not _LINE.fullmatch(line):
            raise ValueError(f"item {number} must be an attribute with its value, such as 'owner: batch@host'")
    return lines


Kept = Annotated[tuple[str, ...], AfterValidator(_checked)]
"""Each is `attribute: value`. An attribute may be repeated."""


def kept_lines(attributes: Iterable[tuple[str, str]]) -> tuple[str, ...]:
    return tuple(f"{key}: {value}" for key, value in sorted(attributes, key=lambda each: each[0]))


def kept_attributes(lines: Iterable[str]) -> list[tuple[str, str]]:
    return [(key, value) for key, _, value in (line.partition(": ") for line in lines)]


NOUNS = ("xinst", "job_type", "connectionprofile", "glob", "blob", "monbro")
"""What JIL defines and Nightrun has no use for."""


def _noun_and_name(text: str) -> str:
    noun, _, name = text.partition(" ")
    if noun not in NOUNS or not name:
        raise ValueError(f"it must be one of {', '.join(NOUNS)}, and then a name, such as 'xinst PRD'")
    return text


StatementName = Annotated[Label, AfterValidator(_noun_and_name)]


class KeptStatement(Frozen):
    jil: Kept = ()
