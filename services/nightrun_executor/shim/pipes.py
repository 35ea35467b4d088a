"""A keeper's two named pipes, and a state file from which another keeper can carry on if it is killed.

Whoever empties the pipes holds a lock on the state file.
"""

import fcntl
import marshal
import os
import termios
from contextlib import suppress
from typing import NamedTuple

STREAMS = ("stdout", "stderr")
FOLDER = "keepers"
STATE = ".state"

# Places in the state file, which begins with the name of the try.
_PENDING_AT, _OWN_FILES_AT, STAGED_AT = 128, 256, 2**19
_READ = os.O_RDONLY | os.O_NONBLOCK


class Owner(NamedTuple):
    uid: int
    gid: int
    groups: tuple[int, ...]


class Destination(NamedTuple):
    """A job's own file for a stream."""

    path: str
    is_direct: bool


class Pipes(NamedTuple):
    spool: str
    name: str
    state: int
    readers: tuple[int, ...]

    def path(self, stream: int) -> str:
        return f"{stem_of(self.spool, self.name)}.{STREAMS[stream]}"

    def lock(self) -> int:
        """Raises BlockingIOError if another keeper has them. Closing the descriptor gives them up."""
        return lock(self.spool, self.name)

    def try_stem(self) -> str:
        """What the names of the try's files begin with."""
        name = os.pread(self.state, _PENDING_AT, 0).rstrip(b"\0").decode()
        return f"{self.spool}/{name or f'unassigned/{self.name}'}"

    def own_files(self) -> tuple[Owner | None, dict[int, Destination]]:
        try:
            owner, paths = marshal.loads(os.pread(self.state, STAGED_AT - _OWN_FILES_AT, _OWN_FILES_AT))
        except (EOFError, ValueError, TypeError):
            return None, {}
        return owner and Owner(*owner), {stream: Destination(*each) for stream, each in paths.items()}

    def note_own_files(self, owner: Owner | None, destinations: dict[int, Destination]) -> None:
        paths = {stream: tuple(each) for stream, each in destinations.items()}
        os.pwrite(self.state, marshal.dumps((owner and tuple(owner), paths)), _OWN_FILES_AT)

    def note_pending(self, stream: int, file_size: int) -> None:
        os.pwrite(self.state, b"%d %20d" % (stream, file_size), _PENDING_AT)

    def pending(self) -> tuple[int, int]:
        """The stream that the staged bytes are of, and the size of its file before them."""
        stream, file_size = os.pread(self.state, 22, _PENDING_AT).split()
        return int(stream), int(file_size)

    def forget_own_files(self) -> None:
        os.ftruncate(self.state, _PENDING_AT)

    def is_removed(self) -> bool:
        return not os.fstat(self.state).st_nlink

    def close(self) -> None:
        for descriptor in (self.state, *self.readers):
            os.close(descriptor)


def stem_of(spool: str, name: str) -> str:
    return f"{spool}/{FOLDER}/{name}"


def create(spool: str, name: str, owner: Owner | None) -> None:
    stem = stem_of(spool, name)
    os.close(os.open(stem + STATE, os.O_WRONLY | os.O_CREAT, 0o600))
    for stream in STREAMS:
        os.mkfifo(f"{stem}.{stream}", 0o600)
        if owner:
            # Opening /dev/stdout or /dev/stderr takes permission on the pipe behind it.
            os.chown(f"{stem}.{stream}", owner.uid, owner.gid)


def open_pipes(spool: str, name: str) -> Pipes:
    stem, opened = stem_of(spool, name), []
    try:
        for path, flags in ((stem + STATE, os.O_RDWR), *((f"{stem}.{stream}", _READ) for stream in STREAMS)):
            opened.append(os.open(path, flags))
    except OSError:
        for descriptor in opened:
            os.close(descriptor)
        raise
    return Pipes(spool, name, opened[0], tuple(opened[1:]))


def lock(spool: str, name: str) -> int:
    descriptor = os.open(stem_of(spool, name) + STATE, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:
        os.close(descriptor)
        raise
    return descriptor


def assign(spool: str, name: str, try_stem: str) -> None:
    descriptor = os.open(stem_of(spool, name) + STATE, os.O_WRONLY)
    try:
        os.write(descriptor, try_stem.removeprefix(f"{spool}/").encode().ljust(_PENDING_AT, b"\0"))
    finally:
        os.close(descriptor)


def remove(spool: str, name: str) -> None:
    stem = stem_of(spool, name)
    for path in (f"{spool}/unassigned/{name}.record", *(f"{stem}.{stream}" for stream in STREAMS), stem + STATE):
        with suppress(OSError):
            os.unlink(path)


def unread(pipe: int) -> int:
    count = bytearray(4)
    fcntl.ioctl(pipe, termios.FIONREAD, count)
    return memoryview(count).cast("i")[0]


def are_empty(spool: str, name: str) -> bool:
    """Whether all that has been written to them has reached its file."""
    try:
        pipes = open_pipes(spool, name)
    except OSError:
        return True
    try:
        return not any(map(unread, pipes.readers)) and os.fstat(pipes.state).st_size <= STAGED_AT
    finally:
        pipes.close()
