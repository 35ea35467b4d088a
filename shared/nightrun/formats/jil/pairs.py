"""The units of a JIL script."""

from dataclasses import dataclass, field
from typing import NamedTuple

from nightrun.formats.common.source import Place


class Pair(NamedTuple):
    key: str
    """In lower case."""
    value: str
    """With its quotes, and with `\\:` turned into a colon."""
    place: Place
    follows: str | None = None
    """The key before it on the same line."""


@dataclass(slots=True, eq=False)
class Statement:
    head: Pair
    """The subcommand and the name that it acts on."""
    pairs: list[Pair] = field(default_factory=list)
