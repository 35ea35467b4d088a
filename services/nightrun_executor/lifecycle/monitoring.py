"""Follows a launched try until its command ends, also if the keeper is killed or the executor has restarted."""

import os
import time
from dataclasses import dataclass, field
from functools import partial

from nightrun.links import LINGER
from nightrun.messages.agent import Outcome
from nightrun.topics import DEPENDENCIES
from nightrun_executor.lifecycle.finishing import Finisher
from nightrun_executor.lifecycle.phases import Queued, Running, TryTable
from nightrun_executor.lifecycle.stopping import Stopper
from nightrun_executor.process import endings, processes
from nightrun_executor.process.handles import KeeperHandle
from nightrun_executor.process.launcher import Launcher
from nightrun_executor.process.record import Record, read_record
from nightrun_executor.reactor import Reactor
from nightrun_executor.reports import Reports
from nightrun_executor.storage import scratch
from nightrun_executor.storage.journal import Journal
from nightrun_executor.storage.spool import Spool
from nightrun_executor.tries import LaunchedTry, Try


@dataclass
class Monitor:
    """Once a try has a `stop`, only the stopper says when it has ended."""

    _tries: TryTable
    _spool: Spool
    _journal: Journal
    _reactor: Reactor
    _launcher: Launcher
    _reports: Reports
    _stopper: Stopper
    _finisher: Finisher
    _to_announce: list[LaunchedTry] = field(default_factory=list)

    def watch(self, running: Running, keeper: KeeperHandle) -> None:
        """A try whose barrier has just been opened."""
        self._set_timeout(running)
        self._announce_later(running.entry)
        self._reactor.when_readable(keeper.barrier.fileno(), partial(self._keeper_spoke, running.entry, keeper))

    def adopt(self, entry: LaunchedTry) -> None:
        """A try that an earlier executor launched."""
        if entry.launch.stop:
            self._stopper.carry_out(entry, entry.launch.stop)
        else:
            self._set_timeout(self._tries.enter(Running(entry)))
        if not entry.launch.announced:
            self._announce_later(entry)
        self._await_keeper(entry, adopted=True)

    def _set_timeout(self, running: Running) -> None:
        if (launch := running.entry.launch).timeout is not None:
            time_out = partial(self._stopper.stop, running, Outcome.TIMED_OUT)
            running.timeout = self._reactor.later(launch.at + launch.timeout - time.time(), time_out)

    def _announce_later(self, entry: LaunchedTry) -> None:
        """A try that has ended by then costs no message and no commit for its start."""
        if not self._to_announce:
            self._reactor.later(LINGER, self._announce)
        self._to_announce.append(entry)

    def _announce(self) -> None:
        due, self._to_announce = self._to_announce, []
        for entry in due:
            if (phase := self._tries.get(entry.id)) is None or phase.entry is not entry:
                continue
            if self._record(entry).shell is None:
                self._announce_later(entry)
            else:
                self._reports.started(entry)
                self._journal.update(entry)
                self._journal.links.heartbeat(DEPENDENCIES, time.monotonic())

    def _keeper_spoke(self, entry: LaunchedTry, keeper: KeeperHandle) -> None:
        """Only a keeper whose try simply ran to its end serves again."""
        record = self._record(entry)
        if keeper.is_between_tries() and not entry.launch.stop and record.shell and record.exit_code is not None:
            self._finisher.collect(entry, record, keeper)
        else:
            keeper.let_go()
            self._await_keeper(entry, adopted=False)

    def _await_keeper(self, entry: LaunchedTry, adopted: bool) -> None:
        gone = partial(self._keeper_gone, entry, adopted)
        if not self._reactor.when_gone(entry.launch.keeper, gone):
            gone(None)

    def _keeper_gone(self, entry: LaunchedTry, adopted: bool, status: int | None) -> None:
        launch = entry.launch
        if launch.pipes:
            self._launcher.relieve(launch.pipes)
        if launch.stop:
            self._stopper.look_again(entry.id)
            return
        record = self._record(entry)
        if record.shell is None:
            if processes.Table().family(launch.tag, []):
                # The shell has outlived its keeper, and may yet find the barrier open.
                self._reactor.later(LINGER, partial(self._keeper_gone, entry, adopted, status))
                return
            record = self._record(entry)
        if endings.never_passed_barrier(launch, record) and (adopted or not self._spool.has_room()):
            self._queue_again(entry)
        elif record.exit_code is not None:
            at = record.written_at if adopted and record.written_at else time.time()
            self._finisher.collect_when_drained(entry, record.exit_code, at)
        elif status is not None and os.WIFEXITED(status):
            # The disk had no room for the exit code, but the keeper's own is the same.
            self._finisher.collect_when_drained(entry, os.WEXITSTATUS(status), time.time())
        else:
            self._watch_orphan(entry, record)

    def _queue_again(self, launched: LaunchedTry) -> None:
        scratch.remove(launched.launch.scratch)
        entry = Try(launched.id, launched.job, launched.run)
        self._journal.update(entry)
        self._tries.enter(Queued(entry, self._journal.start_of(entry.id)))

    def _watch_orphan(self, entry: LaunchedTry, record: Record) -> None:
        """The keeper was killed. The try holds its locks for as long as its shell lives."""
        family = processes.Table().family(entry.launch.tag, [])
        gone = partial(self._orphan_gone, entry)
        shell = next((process.identity for process in family if process.identity.pid == record.shell), None)
        if shell is None or not self._reactor.when_gone(shell, gone):
            gone(None)

    def _orphan_gone(self, entry: LaunchedTry, status: int | None) -> None:
        if not entry.launch.stop:
            exit_code = None if status is None else endings.exit_code_of(status)
            self._finisher.collect_when_drained(entry, exit_code, time.time())

    def _record(self, entry: Try) -> Record:
        return read_record(self._spool.files(entry.id).record)
