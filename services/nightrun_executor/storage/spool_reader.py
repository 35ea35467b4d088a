"""Reads a stream from the spool, where its middle may be missing. Offsets count all that the try printed."""

import os
from pathlib import Path

from nightrun_executor.shim.spool_writer import open_pieces


class SpoolReader:
    """A secret that a gap has cut in two cannot be recognised. So a gap counts as wider by `margin` each way."""

    def __init__(self, path: Path) -> None:
        self._pieces = open_pieces(str(path))
        self._gaps: list[tuple[int, int]] = []
        self.size = 0
        for piece in self._pieces:
            if piece.start > self.size:
                self._gaps.append((self.size, piece.start))
            self.size = max(self.size, piece.end)

    def first_kept(self, offset: int, margin: int) -> int:
        """From that offset on."""
        for start, end in self._gaps:
            if start - margin <= offset < min(end + margin, self.size):
                offset = min(end + margin, self.size)
        return offset

    def next_gap(self, offset: int, margin: int) -> int | None:
        return next((start - margin for start, _ in self._gaps if offset < start - margin), None)

    def read(self, offset: int, length: int) -> bytes:
        """It stops short at a gap."""
        data = b""
        for piece in self._pieces:
            if piece.start <= offset + len(data):
                data += piece.read(offset + len(data), offset + length)
        return data

    def close(self) -> None:
        for piece in self._pieces:
            os.close(piece.descriptor)
