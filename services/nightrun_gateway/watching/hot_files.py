"""The files of a hot folder, and what they say. The disk may hang, so call the methods in a thread."""

import os
import time
from collections.abc import Callable
from typing import NamedTuple

from nightrun.formats.common.memo import Memo
from nightrun_gateway.rules.folders import Reading
from nightrun_gateway.watching.debounce import Debouncer, Versions
from nightrun_gateway.watching.reading import digests_of, note_unfinished, read_folder, scan
from nightrun_gateway.watching.writers import being_written

STILL_FOR = 1.0
_GONE_FOR = 1.5
_MOST_READ_AHEAD = 200


class _Ahead(NamedTuple):
    """A reading that was made while an edit had yet to hold still."""

    reading: Reading
    versions: Versions
    digests: dict[str, bytes]
    """Of the edited files. A disk with a coarse clock can give two edits in one second the same version."""


class HotFiles:
    def __init__(self, folder: str, clock: Callable[[], float] = time.monotonic) -> None:
        self._folder, self._clock = folder, clock
        self.debouncer = Debouncer(STILL_FOR, _GONE_FOR)
        self._memo = Memo()
        self._found: Versions = {}
        self._ahead: _Ahead | None = None
        self._has_new_edit = False

    def see(self) -> None:
        moving, self._found = set(self.debouncer.moving), scan(self._folder)
        self.debouncer.see(self._found, self._clock())
        self._has_new_edit = not moving.issuperset(self.debouncer.moving)

    @property
    def can_read_ahead(self) -> bool:
        return self._has_new_edit and len(self.debouncer.moving) <= _MOST_READ_AHEAD

    def read_ahead(self) -> None:
        """Uses the second for which an edit must hold still."""
        self._ahead, self._has_new_edit = None, False
        if not being_written(self.debouncer.moving):
            digests = digests_of(self.debouncer.moving)
            self._ahead = _Ahead(self._read(), self._found, digests)

    def read(self) -> Reading:
        files, ahead, self._ahead = self.debouncer, self._ahead, None
        moving = set(files.moving)
        if ahead and not moving and ahead.versions == self._found and ahead.digests == digests_of(ahead.digests):
            reading = ahead.reading
        else:
            reading = self._read()
            # A file may have begun to change while it was read.
            self.see()
        note_unfinished(reading, files.settled, moving | files.moving.keys())
        return reading

    def _read(self) -> Reading:
        rests = self.debouncer.at_rest()
        self._memo.begin(lambda path: rests.get(str(path)) or (None if os.path.lexists(path) else "absent"))
        try:
            return read_folder(self._folder, self._memo)
        finally:
            self._memo.end()
