"""Tells files that have held still from those that are being written."""

import os
from collections.abc import Mapping

from nightrun_gateway.watching.writers import being_written

Versions = Mapping[str, str]
"""By path, text that changes when the file does."""


def version_of(status: os.stat_result) -> str:
    return f"{status.st_mtime_ns}:{status.st_size}:{status.st_ino}"


class Debouncer:
    """It goes by its own looks and not by the files' times, which another host's clock may have set."""

    def __init__(self, still_for: float, gone_for: float, settled: Versions | None = None) -> None:
        self._still_for, self._gone_for = still_for, gone_for
        self.settled = dict(settled or {})
        """A file that is changing stays here as it last held still."""
        self.moving: dict[str, tuple[str | None, float]] = {}
        self.unclosed: set[str] = set()
        """Those of `moving` that have held still, but whose writer has only paused."""
        self.rests = 0
        """Grows whenever a file comes to rest."""
        self._rest_of: dict[str, int] = {}

    def at_rest(self) -> dict[str, int]:
        """Each file that has come to rest, with the number of that rest. It is new even if an old version is back."""
        return {path: rest for path, rest in self._rest_of.items() if path not in self.moving}

    def next_rest(self) -> float | None:
        """The first time at which a look could find that a file has come to rest."""
        return min((since + self._wait_for(version) for version, since in self.moving.values()), default=None)

    def _wait_for(self, version: str | None) -> float:
        return self._still_for if version else self._gone_for

    def see(self, found: Versions, now: float) -> None:
        if not self.moving and found == self.settled:
            return
        still = []
        for path in self.moving.keys() | {path for path, _ in found.items() ^ self.settled.items()}:
            version = found.get(path)
            if path not in self.moving or self.moving[path][0] != version:
                self.moving[path] = version, now
            if now - self.moving[path][1] >= self._wait_for(version):
                still.append(path)
        present = [path for path in still if path in found]
        self.unclosed = self.unclosed.difference(still) | (being_written(present) if present else set())
        for path in still:
            if path in self.unclosed:
                self.moving[path] = found[path], now
                continue
            del self.moving[path]
            self.rests += 1
            if path in found:
                self.settled[path], self._rest_of[path] = found[path], self.rests
            else:
                self.settled.pop(path, None)
                self._rest_of.pop(path, None)
