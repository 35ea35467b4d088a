"""Ends all the processes of a try: TERM, then KILL after its grace."""

import os
import signal
import time
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial

import structlog

from nightrun.messages.agent import Outcome
from nightrun_executor.lifecycle.finishing import Finisher
from nightrun_executor.lifecycle.phases import Running, Stopping, TryTable
from nightrun_executor.process.processes import Process, Table
from nightrun_executor.process.record import read_record
from nightrun_executor.reactor import Reactor
from nightrun_executor.storage.journal import Journal
from nightrun_executor.storage.spool import Spool
from nightrun_executor.tries import LaunchedTry, Stop

_BARRIER_WAIT = 0.01
_FORCE_AGAIN = 1.0

log = structlog.get_logger()


@dataclass
class Stopper:
    _tries: TryTable
    _spool: Spool
    _journal: Journal
    _reactor: Reactor
    _finisher: Finisher
    _due: set[str] = field(default_factory=set)

    def stop(self, running: Running, outcome: Outcome) -> None:
        """A command that has exited already keeps its result."""
        entry = running.entry
        if self._tries.is_current(running) and read_record(self._spool.files(entry.id).record).exit_code is None:
            log.info("try_stopping", job=entry.job, run=entry.run, try_id=entry.id, outcome=outcome)
            entry.launch.stop = Stop(outcome, force_at=time.time() + entry.launch.grace)
            self._journal.update(entry)
            self.carry_out(entry, entry.launch.stop)

    def carry_out(self, entry: LaunchedTry, stop: Stop) -> None:
        """A stop that the journal has."""
        self._tries.enter(Stopping(entry, stop))
        self.look_again(entry.id)

    def look_again(self, try_id: str) -> None:
        self._due.add(try_id)
        self._reactor.wake()

    def sweep(self) -> None:
        """One reading of the process table serves all the tries that need a look."""
        due = [phase for phase in map(self._tries.get, self._due) if isinstance(phase, Stopping)]
        self._due.clear()
        if not due:
            return
        # Were the reason forgotten in a crash, the signal would pass for the job's own failure.
        self._journal.commit()
        table = Table()
        for stopping in due:
            if stopping.next_look:
                stopping.next_look.cancel()
            if family := table.family(stopping.entry.launch.tag, [stopping.entry.launch.keeper, *stopping.known]):
                self._press(stopping, family)
            else:
                self._finisher.collect_when_drained(stopping.entry, None, time.time())
        self._journal.commit()

    def _press(self, stopping: Stopping, family: list[Process]) -> None:
        entry, stop, keeper = stopping.entry, stopping.stop, stopping.entry.launch.keeper
        stopping.known = [process.identity for process in family]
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
            if not stopping.forced:
                log.warning("try_forced", job=entry.job, run=entry.run, pids=[one.identity.pid for one in others[:20]])
            _signal(others, signal.SIGKILL)
            _signal(family, signal.SIGCONT)
            stopping.forced, wait = True, _FORCE_AGAIN
        stopping.next_look = self._reactor.later(wait, partial(self.look_again, entry.id))
        # All must go, so it is enough to wait for any one. The keeper has a watcher already.
        if others and stopping.watched is None:
            stopping.watched = others[0].identity
            if not self._reactor.when_gone(stopping.watched, partial(self._one_gone, stopping)):
                self._one_gone(stopping, None)

    def _one_gone(self, stopping: Stopping, _status: int | None) -> None:
        stopping.watched = None
        self.look_again(stopping.entry.id)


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
