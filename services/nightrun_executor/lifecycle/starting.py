"""Launches queued tries. A command is let go only after the journal has its keeper, so it starts at most once."""

import time
from dataclasses import dataclass
from functools import partial
from itertools import islice

import structlog

from nightrun.messages.agent import generation_of
from nightrun.topics import LOCKS
from nightrun_executor.lifecycle.finishing import Finisher
from nightrun_executor.lifecycle.monitoring import Monitor
from nightrun_executor.lifecycle.phases import Fetching, Queued, Running, TryTable
from nightrun_executor.process.handles import KeeperHandle
from nightrun_executor.process.launcher import Launcher
from nightrun_executor.reactor import Reactor
from nightrun_executor.secrets.fetcher import Fetched, Fetcher
from nightrun_executor.storage.journal import Journal
from nightrun_executor.storage.spool import Spool
from nightrun_executor.tries import CannotStartError, LaunchedTry, Try

_BATCH = 8
"""Tries that share a commit. Between batches, kills and endings get their turn."""

log = structlog.get_logger()


@dataclass
class Starter:
    _tries: TryTable
    _spool: Spool
    _journal: Journal
    _reactor: Reactor
    _launcher: Launcher
    _fetcher: Fetcher
    _monitor: Monitor
    _finisher: Finisher
    _is_full: bool = False

    def launch_queued(self) -> None:
        queue = self._tries.all_in(Queued)
        if queue and not self._spool.has_room():
            self._wait_for_room()
            return
        self._is_full = False
        launched = [found for queued in list(islice(queue, _BATCH)) if (found := self._launch(queued))]
        if launched:
            self._journal.commit()
        for _, keeper in launched:
            keeper.open_barrier()
        for running, keeper in launched:
            self._monitor.watch(running, keeper)
            entry = running.entry
            log.info("try_started", job=entry.job, run=entry.run, try_id=entry.id, keeper=keeper.identity.pid)
        if queue:
            self._reactor.wake()
        elif launched:
            self._reactor.soon(self._launcher.replenish)

    def hand_back_queued(self) -> None:
        """But for retries, which keep their agent and would come straight back."""
        for queued in list(self._tries.all_in(Queued)):
            if queued.start.specification.try_number == 1:
                self._finisher.hand_back(queued.entry)

    def hand_back_restored(self) -> None:
        """Those that were sent before the scheduler was restored from a backup."""
        unlaunched: list[Queued | Fetching] = [*self._tries.all_in(Queued), *self._tries.all_in(Fetching)]
        for phase in unlaunched:
            if self._is_from_before_a_restore(phase.entry):
                self._finisher.hand_back(phase.entry)

    def _launch(self, queued: Queued) -> tuple[Running, KeeperHandle] | None:
        entry, start = queued.entry, queued.start
        if _is_too_late(queued) or self._is_from_before_a_restore(entry):
            self._finisher.hand_back(entry)
            return None
        if start.specification.secrets and not queued.secrets:
            self._fetcher.fetch(start, partial(self._fetched, self._tries.enter(Fetching(entry, start))))
            return None
        try:
            launch, keeper = self._launcher.launch(start, queued.secrets, self._tries.count_launched())
        except CannotStartError as error:
            if self._spool.has_room():
                self._finisher.refuse(entry, str(error))
            else:
                self._tries.enter(Queued(entry, start))
            return None
        running = self._tries.enter(Running(LaunchedTry(entry.id, entry.job, entry.run, launch)))
        self._journal.update(running.entry)
        return running, keeper

    def _fetched(self, fetching: Fetching, result: Fetched) -> None:
        if not self._tries.is_current(fetching):
            return
        if isinstance(result, CannotStartError):
            self._finisher.refuse(fetching.entry, str(result))
        else:
            self._tries.enter(Queued(fetching.entry, fetching.start, result))

    def _wait_for_room(self) -> None:
        """Until the next heartbeat. Tries that failed at once would draw every waiting run here, and fail those too."""
        if not self._is_full:
            self._is_full = True
            log.error("spool_full", spool=str(self._spool.folder))
        for queued in list(filter(_is_too_late, self._tries.all_in(Queued))):
            self._finisher.refuse(queued.entry, f"the disk of {self._spool.folder} is full")

    def _is_from_before_a_restore(self, entry: Try) -> bool:
        heard = self._journal.links.link(LOCKS).received
        return heard is not None and generation_of(entry.id) < heard.generation


def _is_too_late(queued: Queued) -> bool:
    return queued.start.not_after.timestamp() < time.time()
