"""An output or error file that a job names. It may hold data, so it has no cap, but it may not fill the spool's disk.

The job writes it directly, unless `reopening` finds that the job would empty it by accident.
"""

import os
import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from nightrun_executor import linux
from nightrun_executor.shim.limits import Limits, free_bytes
from nightrun_executor.shim.pipes import STAGED_AT, Owner, Pipes
from nightrun_executor.shim.spool_writer import CHUNK

AT_THE_RESERVE = "the disk is down to the agent's reserve"
_SHORTEST_PAUSE, _LONGEST_PAUSE = 0.002, 0.25
_FASTEST_WRITER = 8 * 2**30
"""Bytes a second."""


@contextmanager
def acting_as(owner: Owner | None) -> Iterator[None]:
    """So that the owner's rights and quota apply, and no link can borrow the agent's."""
    if owner is None:
        yield
        return
    gid, groups = os.getegid(), os.getgroups()
    os.setgroups(owner.groups)
    os.setegid(owner.gid)
    os.seteuid(owner.uid)
    try:
        yield
    finally:
        os.seteuid(0)
        os.setegid(gid)
        os.setgroups(groups)


class OwnFile:
    def __init__(self, pipes: Pipes, owner: Owner | None, limits: Limits, failed: Callable[[str], None]) -> None:
        self._pipes, self._owner, self._limits, self._failed = pipes, owner, limits, failed
        self._file: int | None = None
        self._shares_disk = False
        self._overdrawn = 0
        """What it has gained while the spool's disk was short of room."""

    def open(self, path: str) -> None:
        with acting_as(self._owner):
            file = os.open(path, os.O_WRONLY | os.O_APPEND | os.O_NONBLOCK | os.O_NOCTTY)
        if not stat.S_ISREG((found := os.fstat(file)).st_mode):
            os.close(file)
            raise OSError(0, "it is not a regular file")
        self._file, self._shares_disk = file, found.st_dev == os.fstat(self._pipes.state).st_dev

    def size(self) -> int:
        return 0 if self._file is None else os.fstat(self._file).st_size

    def close(self) -> None:
        if (file := self._file) is not None:
            self._file = None
            try:
                os.close(file)
            except OSError as error:  # NFS tells of a failed write only now.
                self._failed(str(error.strerror))


class DirectFile(OwnFile):
    """One that the job writes itself. The keeper only looks at its size now and then."""

    was_emptied = is_overgrown = False
    _seen = 0

    def begin(self) -> None:
        self._seen, self.was_emptied = self.size(), False

    def look(self) -> float:
        """Returns the seconds until the next look: too few for a job to fill what is free."""
        if self._file is None:
            return _LONGEST_PAUSE
        growth = (size := self.size()) - self._seen
        self._seen, self.was_emptied = size, self.was_emptied or growth < 0
        if not self._shares_disk:
            return _LONGEST_PAUSE
        self._overdrawn = max(self._overdrawn + min(growth, self._limits.shortfall(self._file)), 0)
        if (excess := self._overdrawn - self._limits.allowance) > 0:
            # The room is given back first, as the record needs some.
            self._seen, self._overdrawn = size - excess, self._limits.allowance
            with suppress(OSError):
                os.ftruncate(self._file, self._seen)
            if not self.is_overgrown:
                self.is_overgrown = True
                self._failed(AT_THE_RESERVE)
        return min(max(free_bytes(self._file) / _FASTEST_WRITER, _SHORTEST_PAUSE), _LONGEST_PAUSE)


class PipedFile(OwnFile):
    """One that the keeper writes from a pipe.

    A file that is appended to cannot be spliced to. Bytes rest in the state file on their way, in case of a KILL.
    """

    def __init__(
        self, pipes: Pipes, stream: int, owner: Owner | None, limits: Limits, failed: Callable[[str], None]
    ) -> None:
        super().__init__(pipes, owner, limits, failed)
        self._stream = stream

    def finish_pending(self) -> None:
        """Writes what a keeper that was killed had taken from the pipe, and had not yet written."""
        if self._file is not None and (data := os.pread(self._pipes.state, CHUNK, STAGED_AT)):
            stream, size_before = self._pipes.pending()
            if stream == self._stream:
                self._append(data[max(self.size() - size_before, 0) :])
                os.ftruncate(self._pipes.state, STAGED_AT)

    def take(self, pipe: int) -> int:
        """Returns how many bytes have left the pipe, which is 0 at its end."""
        if self._file is None:
            return len(os.read(pipe, CHUNK))
        state = self._pipes.state
        try:
            self._pipes.note_pending(self._stream, self.size())
            data = os.pread(state, linux.splice(pipe, state, STAGED_AT, CHUNK), STAGED_AT)
        except BlockingIOError:
            raise
        except OSError:  # The spool's disk is full, and the file's may not be.
            data = os.read(pipe, CHUNK)
        if data:
            self._append(data)
            os.ftruncate(state, STAGED_AT)
        return len(data)

    def note_gap(self) -> None:
        """Nothing is added to a job's own file."""

    def _append(self, data: bytes) -> None:
        assert self._file is not None
        try:
            if self._shares_disk:
                self._overdrawn += min(len(data), self._limits.shortfall(self._file, len(data)))
                if self._overdrawn > self._limits.allowance:
                    raise OSError(0, AT_THE_RESERVE)
            with acting_as(self._owner):
                while data:
                    data = data[os.write(self._file, data) :]
        except OSError as error:
            self._failed(str(error.strerror))
            self.close()
