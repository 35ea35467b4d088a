"""The agent's folder: who may use it, and where each file goes."""

import fcntl
import hashlib
import os
import secrets
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from nightrun.errors import NightrunError
from nightrun.messages.agent import run_number
from nightrun_executor.process import processes
from nightrun_executor.shim import pipes
from nightrun_executor.shim.drain import NOTICES
from nightrun_executor.shim.limits import Limits, free_bytes
from nightrun_executor.shim.spool_writer import DRAFT, SEGMENTS
from nightrun_executor.tries import Stream

RUNS_PER_FOLDER = 1000
_LEAST_FREE_BYTES = 1024 * 1024
_LEAST_FREE_FILES = 100
_USUAL_RESERVE = 512 * 2**20


class TryFiles(NamedTuple):
    stem: str
    """What their names begin with."""

    @property
    def record(self) -> str:
        return self.stem + ".record"

    @property
    def secrets(self) -> str:
        return self.stem + ".secrets"

    def stream(self, stream: Stream) -> Path:
        return Path(f"{self.stem}.{stream}")


class Spool:
    def __init__(self, folder: Path, cap: int, reserve: int | None) -> None:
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
        self.notices = self.folder / NOTICES
        for name in ("unassigned", pipes.FOLDER, NOTICES):
            (self.folder / name).mkdir(exist_ok=True)
        for leftover in (self.folder / "unassigned").iterdir():
            leftover.unlink(missing_ok=True)  # The last executor's spare keepers remove their own.
        for leftover in (self.folder / pipes.FOLDER).iterdir():
            if not leftover.name.startswith(processes.boot()):
                leftover.unlink(missing_ok=True)
        disk = os.fstatvfs(self._lock)
        usual = min(_USUAL_RESERVE, disk.f_blocks * disk.f_frsize // 5)
        self.limits = Limits(cap, usual if reserve is None else reserve)

    def note_seat(self) -> None:
        os.pwrite(self._lock, self.seat.encode(), 0)

    def new_keeper_name(self) -> str:
        return f"{processes.boot()}-{secrets.token_hex(8)}"

    def abandoned_pipes(self, only: str | None = None) -> Iterator[str]:
        """The names of those that no keeper empties."""
        for name in [only] if only else [path.stem for path in (self.folder / pipes.FOLDER).glob(f"*{pipes.STATE}")]:
            with suppress(OSError):
                os.close(pipes.lock(str(self.folder), name))
                yield name

    def free_bytes(self) -> float:
        return free_bytes(self._lock)

    def remove(self, try_ids: list[str]) -> None:
        """All of the files of finished tries. Secrets go last, so that no output is left unmasked."""
        for files in map(self.files, try_ids):
            output = (f"{files.stem}.{stream}{end}" for stream in pipes.STREAMS for end in ("", *SEGMENTS, DRAFT))
            for path in (files.record, *output, files.secrets):
                Path(path).unlink(missing_ok=True)

    def has_room(self) -> bool:
        disk = os.fstatvfs(self._lock)
        blocks = disk.f_bfree if os.geteuid() == 0 else disk.f_bavail
        # A file system that has no limit of one kind gives its total as 0.
        has_bytes = not disk.f_blocks or blocks * disk.f_frsize >= _LEAST_FREE_BYTES
        return has_bytes and (not disk.f_files or disk.f_favail >= _LEAST_FREE_FILES)

    def close(self) -> None:
        os.close(self._lock)

    def files(self, try_id: str) -> TryFiles:
        return TryFiles(f"{self.folder}/tries/{run_number(try_id) // RUNS_PER_FOLDER}/{try_id}")
