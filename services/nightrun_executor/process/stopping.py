"""Ends all the processes of a try: TERM, then KILL after its grace."""

import os
import signal
import time
from asyncio import TimerHandle
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial

import structlog

from nightrun_executor.process.processes import Process, Table
from nightrun_executor.process.record import read_record
from nightrun_executor.reactor import Reactor
from nightrun_executor.storage.journal import Journal
from nightrun_executor.storage.spool import Spool
from nightrun_executor.tries import Identity, Launch, Stop, Try

_BARRIER_WAIT = 0.01
_FORCE_AGAIN = 1.0

log = structlog.get_logger()


@dataclass(slots=True)
class _Target:
    entry: Try
    launch: Launch
    stop: Stop
    known: list[Identity] = field(default_factory=list)
    watched: Identity | None = None
    timer: TimerHandle | None = None
    forced: bool = False


class Stopper:
    def __init__(self, reactor: Reactor, journal: Journal, spool: Spool, stopped: Callable[[Try], None]) -> None:
        self._reactor, self._journal, self._spool, self._stopped = reactor, journal, spool, stopped
        self._targets: dict[str, _Target] = {}
        self._due: set[str] = set()

    def add(self, entry: Try, launch: Launch, stop: Stop) -> None:
        self._targets[entry.id] = _Target(entry, launch, stop)
        self.look_again(entry.id)

    def look_again(self, try_id: str) -> None:
        self._due.add(try_id)
        self._reactor.wake()

    def sweep(self) -> None:
        """One reading of the process table serves all the tries that need a look."""
        due = [self._targets[try_id] for try_id in self._due if try_id in self._targets]
        self._due.clear()
        if not due:
            return
        # Were the reason forgotten in a crash, the signal would pass for the job's own failure.
        self._journal.commit()
        table = Table()
        for target in due:
            if target.timer:
                target.timer.cancel()
            if family := table.family(target.launch.tag, [target.launch.keeper, *target.known]):
                self._press(target, family)
            else:
                del self._targets[target.entry.id]
                self._stopped(target.entry)
        self._journal.commit()

    def _press(self, target: _Target, family: list[Process]) -> None:
        entry, stop, keeper = target.entry, target.stop, target.launch.keeper
        target.known = [process.identity for process in family]
        others = [process for process in family if process.identity != keeper]
        wait = stop.force_at - time.time()
        if not stop.warned:
            if wait > 0 and read_record(self._spool.files(entry.id).record).shell is None:
                # The shell is still on its way to the barrier, and may not exist yet.
                wait = _BARRIER_WAIT
            else:
                _signal(others, signal.SIGTERM)
                _signal(family, signal.SIGCONT)
                stop.warned = True
                self._journal.update(entry)
        if wait <= 0:
            if not target.forced:
                log.warning("try_forced", job=entry.job, run=entry.run, pids=[one.identity.pid for one in others[:20]])
            _signal(others, signal.SIGKILL)
            _signal(family, signal.SIGCONT)
            target.forced, wait = True, _FORCE_AGAIN
        target.timer = self._reactor.later(wait, partial(self.look_again, entry.id))
        # All must go, so it is enough to wait for any one. The keeper has a watcher already.
        if others and target.watched is None:
            target.watched = others[0].identity
            if not self._reactor.when_gone(target.watched, partial(self._one_gone, target)):
                self._one_gone(target, None)

    def _one_gone(self, target: _Target, _status: int | None) -> None:
        target.watched = None
        self.look_again(target.entry.id)


def _signal(family: list[Process], number: signal.Signals) -> None:
    """By process group, so that a child forked since the table was read is not missed."""
    groups = {process.group for process in family}
    for process in family:
        with suppress(ProcessLookupError):
            # It may have begun a group of its own since then.
            if os.getpgid(process.identity.pid) == process.identity.pid:
                groups.add(process.identity.pid)
    for group in groups - {0, os.getpgrp()}:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(group, number)
