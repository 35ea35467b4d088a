"""A bare asyncio spawner, which stores nothing."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from harness.installation import SLOTS, fresh_folder
from systems.base import SHELL, VARIABLES, System, Work, stamp

_PATIENCE = 300


class Floor(System):
    def __init__(self, folder: Path, slots: int) -> None:
        super().__init__(folder)
        self._slots = slots

    def define(self, work: Work) -> None:
        """It has no definitions."""

    def release(self, work: Work) -> None:
        asyncio.run(self._spawn(work.jobs, self._slots if work.shape == "throughput" else 1))

    def has_stored(self, work: Work) -> bool:
        return True

    async def _spawn(self, jobs: int, at_once: int) -> None:
        line = iter(range(jobs))

        async def slot() -> None:
            for _ in line:
                job = await asyncio.create_subprocess_exec(SHELL, "-c", stamp(self.stamps), env=VARIABLES)
                await job.wait()

        async with asyncio.timeout(_PATIENCE):
            await asyncio.gather(*(slot() for _ in range(at_once)))


@contextmanager
def running(slots: int = SLOTS) -> Iterator[Floor]:
    with fresh_folder() as folder:
        yield Floor(folder, slots)
