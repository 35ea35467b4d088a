"""Lists the files of one of a chain's sources that may make orders. The disk may hang, so look in a thread."""

import os
from contextlib import suppress
from typing import NamedTuple

from nightrun_gateway.watching.debounce import Debouncer, Versions, version_of
from nightrun_gateway.watching.matching import Matcher

MAX_FILES = 5_000
MAX_PATH_BYTES = 1_000_000
STILL_FOR = 0.9


class Listing(NamedTuple):
    files: dict[str, str]
    waiting: int
    """Files for which there was no room."""
    misnamed: int
    """Files whose names are not UTF-8."""
    unclosed: list[str]
    """Files that no longer change, and are still open for writing."""


class Arrivals:
    def __init__(self, folder: str, regex: str | None, listed: Versions) -> None:
        self._folder, self._matcher, self._listed = folder.rstrip("/"), Matcher(regex), listed
        self._files = Debouncer(STILL_FOR, 0, listed)

    def look(self, now: float) -> Listing:
        with os.scandir(self._folder or "/") as entries:
            regular = {entry.name: entry for entry in entries if entry.is_file(follow_symlinks=False)}
        found, misnamed = {}, 0
        for name in self._matcher.matching(regular):
            if name.encode(errors="replace").decode() != name:
                misnamed += 1
                continue
            with suppress(FileNotFoundError):
                found[f"{self._folder}/{name}"] = version_of(regular[name].stat(follow_symlinks=False))
        self._files.see(found, now)
        settled = self._files.settled
        oldest_first = sorted(settled, key=lambda path: (int(settled[path].partition(":")[0]), path))
        # Those that were listed keep their places: to be left out is to have vanished.
        chosen = {path for path in self._listed if path in settled}
        size = sum(len(path.encode()) for path in chosen)
        for path in (path for path in oldest_first if path not in self._listed):
            size += len(path.encode())
            if len(chosen) >= MAX_FILES or size > MAX_PATH_BYTES:
                break
            chosen.add(path)
        self._listed = files = {path: settled[path] for path in oldest_first if path in chosen}
        return Listing(files, len(settled) - len(files), misnamed, sorted(self._files.unclosed))
