"""Keeps the work of one reading of a folder for the next, so that only what has changed is read again."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from nightrun.formats.common.source import Place
from nightrun.model.estate import Problem


@dataclass(slots=True)
class Work:
    """A step of a reading that found no error, and all that it added to the findings."""

    result: Any = None
    claims: list[tuple[str, str, Place]] = field(default_factory=list)
    definitions: list[tuple[str, str, object]] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    files: dict[Path, Hashable] = field(default_factory=dict)
    """Those that it looked at, each with its version."""


class Memo:
    def __init__(self) -> None:
        self.version_of: Callable[[Path], Hashable] = lambda path: None
        self._earlier: dict[Hashable, Work] = {}
        self._used: dict[Hashable, Work] = {}

    def begin(self, version_of: Callable[[Path], Hashable]) -> None:
        """A version changes when its file does. A file whose version is None is read each time."""
        self.version_of, self._earlier, self._used = version_of, self._used, {}

    def end(self) -> None:
        """Forgets what this reading had no use for."""
        self._earlier = {}

    def recall(self, key: Hashable) -> Work | None:
        if (work := self._earlier.get(key)) is None:
            return None
        for path, version in work.files.items():
            if self.version_of(path) != version:
                return None
        self._used[key] = work
        return work

    def keep(self, key: Hashable, work: Work) -> None:
        if None not in work.files.values():
            self._used[key] = work
