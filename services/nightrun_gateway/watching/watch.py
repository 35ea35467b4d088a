"""What all watched folders share: a thread for each look, and a list of present problems."""

import asyncio
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from typing import ClassVar, Literal, TypeVar

import structlog

from nightrun.model.estate import Problem
from nightrun.reports.folders import FolderReport
from nightrun.runtime.postgres.database import UNAVAILABLE
from nightrun_gateway.rules.folders import problem_of

_STALLED_AFTER = 15.0
_PAUSE_AFTER_FAULT = 5.0
# A thread is made only when none is idle. Each watch uses one at most, so a mount that hangs holds up no other.
_THREADS = ThreadPoolExecutor(10_000, "folders")

T = TypeVar("T")

log = structlog.get_logger()


class Watch(ABC):
    pause: ClassVar[float]

    def __init__(self, folder: str, chain: str | None = None) -> None:
        self.folder, self.chain = folder, chain
        self.loaded_at: datetime | None = None
        self.problems: tuple[Problem, ...] = ()
        self.has_reported = asyncio.Event()
        self._look_took = 0.0

    @abstractmethod
    async def step(self) -> None:
        """Looks once, and acts on what is new."""

    async def run(self) -> None:
        while True:
            try:
                await self.step()
            except UNAVAILABLE:
                raise
            except Exception as fault:
                # A restart would meet the same files, and meanwhile take the API away.
                log.exception("folder_fault", folder=self.folder)
                self.report([self.problem("fault", f"a fault in Nightrun stopped the reading: {fault!r}")])
                await asyncio.sleep(_PAUSE_AFTER_FAULT)
            await asyncio.sleep(self.time_to_next_look())

    def time_to_next_look(self) -> float:
        return max(self.pause, 8 * self._look_took)

    async def in_thread(self, work: Callable[[], T]) -> T:
        result = asyncio.get_running_loop().run_in_executor(_THREADS, work)
        if not (await asyncio.wait([result], timeout=_STALLED_AFTER))[0]:
            before = self.problems
            self.report([*before, self.problem("stalled", f"reading it has taken over {_STALLED_AFTER:.0f} s so far")])
            await asyncio.wait([result])
            self.report(before)
        return result.result()

    async def look(self, scan: Callable[[], T]) -> T:
        """The more a look costs, the longer the pause before the next."""

        def timed() -> T:
            began = time.thread_time()
            try:
                return scan()
            finally:
                self._look_took = time.thread_time() - began

        return await self.in_thread(timed)

    def problem(self, code: str, message: str, severity: Literal["error", "warning"] = "error") -> Problem:
        return problem_of(self.folder, code, message, severity=severity)

    def report(self, problems: Iterable[Problem]) -> None:
        before, self.problems = set(self.problems), tuple(problems)
        for problem in [problem for problem in self.problems if problem not in before][:100]:
            write = {"error": log.error, "warning": log.warning, "note": log.info}[problem.severity]
            write("folder_problem", folder=self.folder, **problem.model_dump(exclude={"severity"}))
        if before and not self.problems:
            log.info("folder_problems_gone", folder=self.folder)
        self.has_reported.set()

    def as_report(self) -> FolderReport:
        return FolderReport(folder=self.folder, chain=self.chain, loaded_at=self.loaded_at, problems=self.problems)
