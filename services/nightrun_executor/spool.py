"""The agent's folder: who may use it, and where each file goes."""

import fcntl
import hashlib
import os
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from nightrun.errors import NightrunError
from nightrun_executor import processes

RUNS_PER_FOLDER = 1000
_LEAST_FREE_BYTES = 1024 * 1024
_LEAST_FREE_FILES = 100


class TryFiles(NamedTuple):
    record: Path
    stdout: Path
    stderr: Path


class Spool:
    def __init__(self, folder: Path) -> None:
        self.folder = folder.absolute()
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.folder.chmod(0o700)
        self._lock = os.open(self.folder / "lock", os.O_RDWR | os.O_CREAT, 0o600)
        try:
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            self.close()
            raise NightrunError(
                f"another executor is using {self.folder}: stop it, or give this one its own NIGHTRUN_SPOOL"
            ) from None
        lock = os.fstat(self._lock)
        self.seat = hashlib.sha256(f"{processes.boot()} {lock.st_dev} {lock.st_ino}".encode()).hexdigest()[:16]
        """Executors with the same seat hold the same lock, so the coming of one proves that the others are gone."""
        self.may_be_a_copy = os.pread(self._lock, 64, 0) not in (b"", self.seat.encode())
        self.journal = self.folder / "journal.db"
        self._unassigned = self.folder / "unassigned"
        self._unassigned.mkdir(exist_ok=True)
        for leftover in self._unassigned.iterdir():
            leftover.unlink(missing_ok=True)  # The last executor's spare keepers remove their own.
        self.files = lru_cache(maxsize=64)(self._files)

    def note_seat(self) -> None:
        os.pwrite(self._lock, self.seat.encode(), 0)

    def unassigned_files(self, name: str) -> TryFiles:
        return _files_in(self._unassigned, name)

    def remove(self, try_ids: list[str]) -> None:
        """All of the files of finished tries. Secrets go last, so that no output is left unmasked."""
        for files in map(self._files, try_ids):
            for path in (*files, files.stdout.with_suffix(".secrets")):
                path.unlink(missing_ok=True)

    def has_room(self) -> bool:
        disk = os.fstatvfs(self._lock)
        blocks = disk.f_bfree if os.geteuid() == 0 else disk.f_bavail
        # A file system that has no limit of one kind gives its total as 0.
        has_bytes = not disk.f_blocks or blocks * disk.f_frsize >= _LEAST_FREE_BYTES
        return has_bytes and (not disk.f_files or disk.f_favail >= _LEAST_FREE_FILES)

    def close(self) -> None:
        os.close(self._lock)

    def _files(self, try_id: str) -> TryFiles:
        run = int(try_id.split("-")[1])
        return _files_in(self.folder / f"tries/{run // RUNS_PER_FOLDER}", try_id)


def _files_in(folder: Path, name: str) -> TryFiles:
    return TryFiles(*(folder / f"{name}.{kind}" for kind in TryFiles._fields))
