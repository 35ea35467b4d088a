"""How much of the spool's disk jobs' output may take."""

import os
from typing import NamedTuple

LARGE = 2**20
"""A stream that has had this many bytes is stopped sooner than the others, so that it leaves them room."""
_OWN_FILE_ALLOWANCE = 16 * 2**20


class Limits(NamedTuple):
    cap: int
    """Bytes for each try, of which each stream has half."""
    reserve: int

    def allow(self, disk: int, written: int) -> bool:
        """Whether a stream that has had so many bytes may have more. `disk` is any open file there."""
        return free_bytes(disk) >= (self.reserve * 3 // 2 if written >= LARGE else self.reserve)

    def shortfall(self, disk: int, more: int = 0) -> int:
        """How far the disk would be below the point where large streams are stopped, if it had so many bytes more."""
        return int(max(self.reserve * 3 // 2 + more - free_bytes(disk), 0))

    @property
    def allowance(self) -> int:
        """What a job's own file may still take past that point, so that no try fails for a small log."""
        return min(_OWN_FILE_ALLOWANCE, self.reserve // 4)


def free_bytes(disk: int) -> float:
    found = os.fstatvfs(disk)
    # A file system that has no limit gives its total as 0.
    return found.f_bavail * found.f_frsize if found.f_blocks else float("inf")
