"""Keeps the estate as a folder of definitions says."""

import time
import uuid
from collections.abc import Collection
from datetime import UTC, datetime

import structlog

from nightrun.messages.commands import Apply
from nightrun_gateway.intake.change_lock import ChangeLock
from nightrun_gateway.intake.submissions import Intake
from nightrun_gateway.rules.commands import Submit
from nightrun_gateway.rules.folders import Amended, InForce, Reading, next_step
from nightrun_gateway.rules.removals import Key
from nightrun_gateway.watching.estate import StoredEstate
from nightrun_gateway.watching.hot_files import STILL_FOR, HotFiles
from nightrun_gateway.watching.watch import Watch

_SHORTEST_PAUSE = 0.1
_REREAD_AFTER = 5.0
_LONGEST_RETRY = 300.0

log = structlog.get_logger()


class HotFolder(Watch):
    pause = 0.35

    def __init__(
        self,
        folder: str,
        others: Collection[str],
        estate: StoredEstate,
        intake: Intake,
        change_lock: ChangeLock,
        zone: str,
    ) -> None:
        super().__init__(folder)
        self._others, self._estate, self._intake, self._change_lock = others, estate, intake, change_lock
        self._zone = zone
        self._files = HotFiles(folder)
        self._began: float | None = None
        self._rests_read = -1
        self._changes_seen = 0
        self._waits_for: set[Key] = set()
        self._retry_at: float | None = None
        self._refusals = 0
        self.amended: Amended = {}

    async def step(self) -> None:
        await self.look(self._files.see)
        self._began = self._began or time.monotonic()
        if time.monotonic() - self._began >= STILL_FOR and await self._is_due():
            # Until the load is through, a fault leaves it due.
            self._retry_at, self._rests_read = time.monotonic(), self._files.debouncer.rests
            reading = await self.in_thread(self._files.read)
            async with self._change_lock.take():
                await self._load(reading)
        if self.loaded_at and self._files.can_read_ahead:
            await self.in_thread(self._files.read_ahead)

    def time_to_next_look(self) -> float:
        usual, rest = super().time_to_next_look(), self._files.debouncer.next_rest()
        return usual if rest is None else min(usual, max(rest - time.monotonic(), _SHORTEST_PAUSE))

    async def _is_due(self) -> bool:
        if self._files.debouncer.rests != self._rests_read or (self._retry_at and time.monotonic() >= self._retry_at):
            return True
        is_held_back = any(problem.severity == "error" or problem.code == "put-off" for problem in self.problems)
        if self._estate.changes != self._changes_seen and is_held_back:
            return True
        return bool(self._waits_for and self._waits_for - (await self._estate.busy()).keys())

    async def _load(self, reading: Reading) -> None:
        self._changes_seen = self._estate.changes
        in_force, busy = self._intake.in_force(), await self._estate.busy()
        now = InForce(*in_force, busy, datetime.now(UTC), self._others, self._zone, self.amended)
        step = await self.in_thread(lambda: next_step(reading, now))
        self._waits_for = step.waits_for
        if step.changes_anything:
            by, command = f"folder:{self.folder}", Apply(load=step.load)
            reply = await self._intake.ask(
                Submit(id=uuid.uuid4().hex, by=by, role="admin", command=command, gone=step.gone)
            )
            if not reply.accepted:
                # A run or an order began after the step was worked out.
                self._retry_at = time.monotonic() + min(0.25 * 2 ** min(self._refusals, 20), _LONGEST_RETRY)
                self._refusals += 1
                if self._refusals > 1:
                    errors = [problem for problem in reply.problems if problem.severity == "error"]
                    self.report([self.problem("refused", reply.message), *errors, *await self.in_thread(step.problems)])
                return
            log.info("folder_loaded", folder=self.folder, result=reply.message)
        self.amended = step.amended
        problems = await self.in_thread(step.problems)
        unreadable = {problem.file for problem in problems if problem.code == "unreadable"}
        self._retry_at, self._refusals = time.monotonic() + _REREAD_AFTER if unreadable else None, 0
        if not any(problem.file == self.folder and problem.severity == "error" for problem in problems):
            self.loaded_at = datetime.now(UTC)
        self.report(problems)
