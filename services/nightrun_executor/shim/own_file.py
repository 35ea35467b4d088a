"""An output or error file that a job names. It may hold data, so it is never cut: it is whole, or the try fails."""

import os
import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from nightrun_executor import linux
from nightrun_executor.shim.limits import Limits
from nightrun_executor.shim.pipes import STAGED_AT, Owner, Pipes
from nightrun_executor.shim.spool_writer import CHUNK


@contextmanager
def _acting_as(owner: Owner | None) -> Iterator[None]:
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


class OwnFileWriter:
    """A file that is appended to cannot be spliced to. Bytes rest in the state file on their way, in case of a KILL."""

    def __init__(
        self, pipes: Pipes, stream: int, owner: Owner | None, limits: Limits, failed: Callable[[str], None]
    ) -> None:
        self._pipes, self._stream, self._owner, self._limits, self._failed = pipes, stream, owner, limits, failed
        self._file: int | None = None
        self._written, self._shares_disk = 0, False

    def open(self, path: str) -> None:
        with _acting_as(self._owner):
            file = os.open(path, os.O_WRONLY | os.O_APPEND | os.O_NONBLOCK | os.O_NOCTTY)
        if not stat.S_ISREG((found := os.fstat(file)).st_mode):
            os.close(file)
            raise OSError(0, "it is not a regular file")
        self._file, self._shares_disk = file, found.st_dev == os.fstat(self._pipes.state).st_dev

    def size(self) -> int:
        return 0 if self._file is None else os.fstat(self._file).st_size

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

    def close(self) -> None:
        if (file := self._file) is not None:
            self._file = None
            try:
                os.close(file)
            except OSError as error:  # NFS tells of a failed write only now.
                self._failed(str(error.strerror))

    def _append(self, data: bytes) -> None:
        assert self._file is not None
        try:
            if self._shares_disk and not self._limits.allow(self._file, self._written):
                raise OSError(0, "the disk is down to the agent's reserve")
            self._written += len(data)
            with _acting_as(self._owner):
                while data:
                    data = data[os.write(self._file, data) :]
        except OSError as error:
            self._failed(str(error.strerror))
            self.close()
