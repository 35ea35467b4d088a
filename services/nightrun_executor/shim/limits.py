"""How much of the spool's disk jobs' output may take."""

import os
from typing import NamedTuple

LARGE = 2**20
"""A stream that has had this many bytes is stopped sooner than the others, so that it leaves them room."""


class Limits(NamedTuple):
    cap: int
    """Bytes for each try, of which each stream has half."""
    reserve: int

    def allow(self, disk: int, written: int) -> bool:
        """Whether a stream that has had so many bytes may have more. `disk` is any open file there."""
        return free_bytes(disk) >= (self.reserve * 3 // 2 if written >= LARGE else self.reserve)


def free_bytes(disk: int) -> float:
    found = os.fstatvfs(disk)
    # A file system that has no limit gives its total as 0.
    return found.f_bavail * found.f_frsize if found.f_blocks else float("inf")
