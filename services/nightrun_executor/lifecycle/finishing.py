"""Collects what an ended try has left, reports its result, and tidies up once the journal has that."""

import asyncio
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import structlog

from nightrun.messages.agent import Outcome
from nightrun_executor.lifecycle.phases import Collecting, TryTable
from nightrun_executor.notices import Notices
from nightrun_executor.process import endings
from nightrun_executor.process.handles import KeeperHandle
from nightrun_executor.process.launcher import Launcher
from nightrun_executor.process.record import Record, read_record, remove_record
from nightrun_executor.reactor import Reactor
from nightrun_executor.reports import Reports
from nightrun_executor.secrets.masks import Masks
from nightrun_executor.secrets.vault import Vault
from nightrun_executor.shim import pipes
from nightrun_executor.storage import scratch
from nightrun_executor.storage.output import seal, stderr_size
from nightrun_executor.storage.spool import Spool
from nightrun_executor.tries import Ending, Launch, LaunchedTry, Output, Try
from nightrun_executor.values import with_values

_SEAL_SECONDS = 2.0
_DRAIN_SECONDS = 2.0
_DRAIN_STEP = 0.005
_TIDY_AFTER = 0.002
_TIDY_STEPS = 20
_GATHER_MOST = 8
_GATHER_SECONDS = 0.025
_JUST_BEGUN = 0.05
_NO_MASKS = Masks({}, {})

log = structlog.get_logger()


class _Finished(NamedTuple):
    entry: Try
    ending: Ending
    free_keeper: KeeperHandle | None = None


@dataclass
class Finisher:
    _tries: TryTable
    _spool: Spool
    _reactor: Reactor
    _launcher: Launcher
    _reports: Reports
    _notices: Notices
    _vault: Vault
    _sealers: ThreadPoolExecutor = field(default_factory=lambda: ThreadPoolExecutor(4, "seal"))
    _uncommitted: list[_Finished] = field(default_factory=list)
    _gather_until: float = 0.0

    def hand_back(self, entry: Try) -> None:
        self._tries.remove(entry.id)
        self._reports.handed_back(entry)

    def refuse(self, entry: Try, reason: str) -> None:
        self.end_unlaunched(entry, Outcome.NOT_STARTED, reason[:5000])

    def end_unlaunched(self, entry: Try, outcome: Outcome, detail: str | None = None) -> None:
        self._report(_Finished(entry, Ending(outcome, time.time(), detail=detail)), Output())

    def collect(self, entry: LaunchedTry, record: Record, free_keeper: KeeperHandle) -> None:
        """The usual end: the keeper has emptied the pipes, recorded the exit code, and awaits another try."""
        self._conclude(self._tries.enter(Collecting(entry, free_keeper)), record, record.exit_code, time.time())

    def collect_when_drained(self, entry: LaunchedTry, exit_code: int | None, at: float) -> None:
        """With no exit code given, the record's counts."""
        self._await_drain(self._tries.enter(Collecting(entry)), exit_code, at, waited=0)

    def output_so_far(self, entry: LaunchedTry) -> Output:
        return _output(entry.launch, read_record(self._spool.files(entry.id).record), self._masks(entry))

    def seconds_to_gather(self) -> float:
        """How long to keep results back for those of tries that have only just begun, and may be as short.

        Every service commits once for a batch, so in a flood of short jobs larger batches mean more jobs a second.
        """
        newest = self._tries.newest()
        if not (0 < len(self._uncommitted) < _GATHER_MOST and newest and isinstance(newest.entry, LaunchedTry)):
            return 0
        return self._gather_until - time.monotonic() if time.time() - newest.entry.launch.at < _JUST_BEGUN else 0

    def committed(self) -> None:
        """A record may go only once the journal has the result, and that can wait until the result has been sent."""
        if self._uncommitted:
            self._reactor.later(_TIDY_AFTER, partial(self._tidy, self._uncommitted))
            self._uncommitted = []

    def close(self) -> None:
        self._sealers.shutdown(wait=False, cancel_futures=True)

    def _await_drain(self, collecting: Collecting, exit_code: int | None, at: float, waited: float) -> None:
        """A keeper that relieves another may not have caught up yet. What is in the background may never let it."""
        name = collecting.entry.launch.pipes
        if name and waited < _DRAIN_SECONDS and not pipes.are_empty(str(self._spool.folder), name):
            again = partial(self._await_drain, collecting, exit_code, at, 2 * waited + _DRAIN_STEP)
            self._reactor.later(waited + _DRAIN_STEP, again)
        else:
            record = read_record(self._spool.files(collecting.entry.id).record)
            self._conclude(collecting, record, record.exit_code if exit_code is None else exit_code, at)

    def _conclude(self, collecting: Collecting, record: Record, exit_code: int | None, at: float) -> None:
        entry, launch = collecting.entry, collecting.entry.launch
        if record.has_notice:
            self._notices.pass_on()
        masks = self._masks(entry)
        ending = endings.ending(launch, record, exit_code, at, self._spool.files(entry.id), masks or _NO_MASKS)
        if masks:
            ending = with_values(ending, entry.run, launch, masks)
        else:
            outcome = Outcome.BAD_OUTPUT if ending.outcome is Outcome.EXITED else ending.outcome
            ending = ending._replace(outcome=outcome, detail="the agent cannot tell which secrets to mask")
        if (output := _output(launch, record, masks)).parts:
            self._seal(collecting, ending, output)
        else:
            self._collected(collecting, ending, output)

    def _seal(self, collecting: Collecting, ending: Ending, output: Output) -> None:
        """The job's own files may be on a mount that hangs, so the result waits only so long for their sizes."""
        sealed = asyncio.get_running_loop().run_in_executor(self._sealers, seal, output)

        def finish() -> None:
            if self._tries.is_current(collecting):
                impatience.cancel()
                self._collected(collecting, ending, sealed.result() if sealed.done() else output)

        impatience = self._reactor.later(_SEAL_SECONDS, finish)
        sealed.add_done_callback(lambda _: self._reactor.soon(finish))

    def _collected(self, collecting: Collecting, ending: Ending, output: Output) -> None:
        if (entry := collecting.entry).launch.reports_stderr:
            ending = ending._replace(stderr=stderr_size(output, self._spool.files(entry.id).stream("stderr")))
        self._report(_Finished(entry, ending, collecting.free_keeper), output)

    def _report(self, finished: _Finished, output: Output) -> None:
        self._tries.remove(finished.entry.id)
        self._reports.ended(finished.entry, finished.ending, output)
        if not self._uncommitted:
            self._gather_until = time.monotonic() + _GATHER_SECONDS
        self._uncommitted.append(finished)

    def _tidy(self, finished: list[_Finished]) -> None:
        """A few at a time: keepers that all start their shells at once would crowd out the services that decide."""
        few = len(finished) // _TIDY_STEPS + 1
        if rest := finished[few:]:
            self._reactor.later(_TIDY_AFTER, partial(self._tidy, rest))
        for entry, ending, free_keeper in finished[:few]:
            if free_keeper:
                self._launcher.take_back(free_keeper)
            if isinstance(entry, LaunchedTry):
                scratch.remove(entry.launch.scratch)
            remove_record(self._spool.files(entry.id).record)
            log.info(
                "try_ended",
                job=entry.job,
                run=entry.run,
                try_id=entry.id,
                outcome=ending.outcome,
                code=ending.exit_code,
                detail=ending.detail,
            )

    def _masks(self, entry: Try) -> Masks | None:
        try:
            return self._vault.masks(entry.id)
        except OSError as error:
            log.error("secrets_unreadable", try_id=entry.id, error=str(error))
            return None


def _output(launch: Launch, record: Record, masks: Masks | None) -> Output:
    """A file's name goes into the journal and into argument lists, so one with a secret in it is forgotten."""
    parts = {stream: part for stream, part in record.parts.items() if masks and not masks.has_own_in(part.path)}
    return Output(launch.owner, parts)
