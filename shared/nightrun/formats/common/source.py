"""A file of definitions, and a place in it."""

import posixpath
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

from nightrun.model.estate import Origin


@dataclass(frozen=True, slots=True)
class Source:
    name: str
    """As the user wrote it."""
    absolute: str

    @classmethod
    def at(cls, path: Path) -> Self:
        # Links stay unresolved, so that `current/jobs.jil` is the same origin from one release to the next.
        name = str(path)
        return cls(_printable(name), _printable(posixpath.abspath(name)))


class Place(NamedTuple):
    source: Source
    line: int = 0
    """Zero stands for the whole file."""

    @property
    def origin(self) -> Origin:
        return Origin(file=self.source.absolute, line=self.line)

    def __str__(self) -> str:
        return f"{self.source.name}:{self.line}" if self.line else self.source.name


class Fault(Exception):
    """Ends the reading of one file."""

    def __init__(self, line: int, code: str, message: str) -> None:
        super().__init__(message)
        self.line, self.code = line, code


def _printable(path: str) -> str:
    """A file's name may hold bytes that are not UTF-8, which JSON cannot carry."""
    return path.encode(errors="replace").decode().replace("\0", "?")[:4096]
