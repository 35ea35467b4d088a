"""A file of JSON lines."""

import asyncio
import os
import stat
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

from nightrun.model.channels import LogFile
from nightrun_notifier.rules.rows import Notice
from nightrun_notifier.senders.access import Access
from nightrun_notifier.senders.wording import as_json


async def send(log: LogFile, notice: Notice, access: Access) -> None:
    path = access.path(log.path)
    await asyncio.get_running_loop().run_in_executor(_writer(path), _append, path, f"{as_json(notice)}\n".encode())


@cache
def _writer(_path: Path) -> ThreadPoolExecutor:
    """One for each file, so that a disk that hangs takes no thread that other channels need."""
    return ThreadPoolExecutor(1)


def _append(path: Path, line: bytes) -> None:
    """Opens it for every line, so that it can be rotated."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with os.fdopen(os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT | os.O_NONBLOCK, 0o640), "ab") as file:
        file.write(line)
        file.flush()
        if stat.S_ISREG(os.fstat(file.fileno()).st_mode):
            os.fsync(file.fileno())
