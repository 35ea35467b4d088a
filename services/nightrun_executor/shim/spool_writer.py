"""One stream of a try, in the spool.

Its beginning is in a plain file. What follows goes to two segments that replace each other in turn, so the end is
always there. A segment begins with the place in the stream of its first byte.
"""

import os
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from nightrun_executor import linux
from nightrun_executor.shim.limits import Limits

SEGMENTS = (".0", ".1")
DRAFT = ".new"
CHUNK = 64 * 1024
_HEADER_BYTES = 20


class Piece(NamedTuple):
    start: int
    end: int
    descriptor: int
    suffix: str

    def read(self, offset: int, end: int) -> bytes:
        """What it has of that range of the stream."""
        offset, end = max(offset, self.start), min(end, self.end)
        return os.pread(self.descriptor, end - offset, self.place(offset)) if offset < end else b""

    def place(self, offset: int) -> int:
        return offset - self.start + (_HEADER_BYTES if self.suffix else 0)


def open_pieces(path: str, flags: int = os.O_RDONLY) -> list[Piece]:
    """In order. The caller closes them."""
    pieces = []
    # The beginning comes last: once there is a segment, it has stopped growing.
    for suffix in (*SEGMENTS, ""):
        with suppress(FileNotFoundError):
            descriptor = os.open(path + suffix, flags)
            header = os.pread(descriptor, _HEADER_BYTES, 0) if suffix else b"0"
            if header.isdigit():
                size = os.fstat(descriptor).st_size - (_HEADER_BYTES if suffix else 0)
                pieces.append(Piece(int(header), int(header) + size, descriptor, suffix))
            else:
                os.close(descriptor)  # The host crashed before it was on disk.
    return sorted(pieces)


class SpoolWriter:
    """All that it knows is in the files, so another can carry on from it."""

    def __init__(self, path: str, limits: Limits, disk: int, notice: Callable[[str], None], is_new: bool) -> None:
        self._path, self._limits, self._disk, self._notice = path, limits, disk, notice
        pieces = [] if is_new else open_pieces(path, os.O_RDWR)
        self._piece = pieces.pop() if pieces else None
        for earlier in pieces:
            os.close(earlier.descriptor)
        self._size = self._piece.end if self._piece else 0
        self._dropped = b""

    def take(self, pipe: int) -> int:
        """Returns how many bytes have left the pipe, which is 0 at its end."""
        try:
            if self._limits.allow(self._disk, 0):
                piece, room = self._piece_with_room()
                moved = linux.splice(pipe, piece.descriptor, piece.place(self._size), min(room, CHUNK))
                self._size, self._dropped = self._size + moved, b""
                self._piece = Piece(piece.start, self._size, piece.descriptor, piece.suffix)
                return moved
        except BlockingIOError:
            raise
        except OSError:
            pass
        if data := os.read(pipe, CHUNK):
            self._notice("full")
            self._size += len(data)
            self._dropped = (self._dropped + data)[-CHUNK:]
        return len(data)

    def latest(self, most: int) -> bytes:
        """Also if there was no room to keep it."""
        kept = self._piece.read(self._size - most, self._size) if self._piece else b""
        return (kept + self._dropped)[-most:]

    def note_gap(self) -> None:
        """So that a reader can tell that the end is missing."""
        if self._size > (self._piece.end if self._piece else 0):
            with suppress(OSError):
                self._begin_segment()

    def close(self) -> None:
        self.note_gap()
        if self._piece:
            os.close(self._piece.descriptor)

    def _piece_with_room(self) -> tuple[Piece, int]:
        if self._piece is None and not self._size:
            self._piece = Piece(0, 0, os.open(self._path, os.O_RDWR | os.O_CREAT, 0o600), "")
        is_tight = not self._limits.allow(self._disk, self._size)
        segment = min(self._limits.cap // 8, CHUNK) if is_tight else self._limits.cap // 8
        if (piece := self._piece) and piece.end == self._size:
            most = segment if piece.suffix or is_tight else self._limits.cap // 4
            if (room := most - (piece.end - piece.start)) > 0:
                return piece, room
            if piece.suffix and os.path.exists(self._path + self._next_suffix()):
                self._notice("full" if is_tight else "cut")
        return self._begin_segment(), segment

    def _next_suffix(self) -> str:
        piece = self._piece
        if piece and piece.suffix and piece.start == piece.end:
            return piece.suffix
        return SEGMENTS[bool(piece and piece.suffix == SEGMENTS[0])]

    def _begin_segment(self) -> Piece:
        suffix, draft = self._next_suffix(), self._path + DRAFT
        descriptor = os.open(draft, os.O_RDWR | os.O_CREAT, 0o600)
        try:
            os.write(descriptor, b"%0*d" % (_HEADER_BYTES, self._size))
            os.rename(draft, self._path + suffix)
        except OSError:
            os.close(descriptor)
            raise
        if self._piece:
            os.close(self._piece.descriptor)
        self._piece = Piece(self._size, self._size, descriptor, suffix)
        return self._piece
