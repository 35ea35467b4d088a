"""Takes each try from its `Start` to its end, through any restart."""

import asyncio
import os
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import islice

import structlog

from nightrun.links import LINGER
from nightrun.messages.agent import Outcome, Start, generation_of, upgrade_advice
from nightrun.messages.restores import Recall
from nightrun.settings import ExecutorSettings
from nightrun.topics import DEPENDENCIES, LOCKS
from nightrun.version import VERSION
from nightrun_executor.notices import Notices
from nightrun_executor.process import endings, processes
from nightrun_executor.process.handles import KeeperHandle
from nightrun_executor.process.launcher import Launcher
from nightrun_executor.process.record import Record, read_record
from nightrun_executor.process.stopping import Stopper
from nightrun_executor.reactor import Reactor
from nightrun_executor.reports import Reports
from nightrun_executor.secrets.fetcher import Fetched, Fetcher
from nightrun_executor.secrets.masks import Masks
from nightrun_executor.secrets.vault import Vault
from nightrun_executor.shim import pipes
from nightrun_executor.storage import scratch
from nightrun_executor.storage.journal import Journal
from nightrun_executor.storage.output import seal, stderr_size
from nightrun_executor.storage.spool import Spool
from nightrun_executor.tries import CannotStartError, Ending, Launch, Output, Stop, Try
from nightrun_executor.values import with_values

BATCH = 8
"""Tries that share a commit. Between batches, kills and endings get their turn."""
_SEAL_SECONDS = 2.0
_DRAIN_SECONDS = 2.0
_DRAIN_STEP = 0.005
_LOOK_ROUND_EVERY = 2.0
_TIDY_AFTER = 0.002
_TIDY_STEPS = 20
_GATHER_MOST = 8
_GATHER_SECONDS = 0.025
_JUST_BEGUN = 0.05
_NO_MASKS = Masks({}, {})

log = structlog.get_logger()


def _output(launch: Launch, record: Record, masks: Masks | None) -> Output:
    """A file's name goes into the journal and into argument lists, so one with a secret in it is forgotten."""
    parts = {stream: part for stream, part in record.parts.items() if masks and not masks.has_own_in(part.path)}
    return Output(launch.owner, parts)


class Supervisor:
    def __init__(
        self, settings: ExecutorSettings, spool: Spool, journal: Journal, reactor: Reactor, vault: Vault
    ) -> None:
        self._spool, self._journal, self._reactor = spool, journal, reactor
        self._agent = settings.agent
        self._launcher = Launcher(settings, spool)
        self._vault, self._fetcher = vault, Fetcher(settings, vault, reactor)
        self._reports = Reports(settings.agent, journal)
        self._notices = Notices(settings.agent, spool, journal)
        self._stopper = Stopper(reactor, journal, spool, self._stopped)
        self._sealers = ThreadPoolExecutor(4, "seal")
        self._tries: dict[str, Try] = {}
        self._waiting: dict[str, Start] = {}
        self._fetching: set[str] = set()
        self._secrets: dict[str, dict[str, bytes]] = {}
        self._unannounced: set[str] = set()
        self._sealing: set[str] = set()
        self._timeouts: dict[str, asyncio.TimerHandle] = {}
        self._free_keepers: dict[str, KeeperHandle] = {}
        self._finished: list[tuple[Try, Ending]] = []
        self._announcement: asyncio.TimerHandle | None = None
        self._is_full = False
        self._gather_until = 0.0

    def recover(self) -> None:
        self._launcher.replenish()
        self._look_round()
        for entry in self._journal.unfinished():
            self._tries[entry.id] = entry
            if (launch := entry.launch) is None:
                self._waiting[entry.id] = self._journal.start_of(entry.id)
                continue
            log.info("try_adopted", job=entry.job, run=entry.run, try_id=entry.id)
            if launch.stop:
                self._stopper.add(entry, launch, launch.stop)
            self._keep_time(entry, launch)
            self._await_keeper(entry, launch, adopted=True)

    def start(self, start: Start) -> None:
        if self._journal.knows(start.try_id):
            return
        entry = self._tries[start.try_id] = Try(start.try_id, start.specification.job, start.specification.run)
        if start.generation == self._journal.links.generation:
            self._journal.add(entry, start)
            self._waiting[entry.id] = start
        else:
            detail = "the agent's journal was replaced, so it cannot tell whether this try has run"
            self._finish(entry, Ending(Outcome.LOST, time.time(), detail=detail))

    def refuse_unreadable(self, entry: Try, unknown: list[str]) -> None:
        if not self._journal.knows(entry.id):
            self._tries[entry.id] = entry
            self._refuse(entry, CannotStartError(upgrade_advice(self._agent, VERSION, unknown)))

    def stop(self, try_id: str, outcome: Outcome) -> None:
        entry = self._tries.get(try_id)
        if entry is None or try_id in self._sealing:
            return
        if (launch := entry.launch) is None:
            self._stop_waiting(try_id)
            self._finish(entry, Ending(outcome, time.time()))
        elif launch.stop:
            # A time-out may be retried, which whoever asks for a kill does not want.
            if outcome is Outcome.KILLED:
                launch.stop.outcome = outcome
                self._journal.update(entry)
        elif self._record(entry).exit_code is None:
            log.info("try_stopping", job=entry.job, run=entry.run, try_id=try_id, outcome=outcome)
            launch.stop = Stop(outcome, force_at=time.time() + launch.grace)
            self._journal.update(entry)
            self._stopper.add(entry, launch, launch.stop)

    def recall(self, asked: Recall) -> None:
        for try_id in filter(self._is_from_before_a_restore, [*self._waiting, *self._fetching]):
            self._hand_back(try_id)
        self._reports.recall(asked, self._tries.values())

    def hand_back_waiting(self) -> None:
        """But for retries, which keep their agent and would come straight back."""
        for start in [start for start in self._waiting.values() if start.specification.try_number == 1]:
            self._hand_back(start.try_id)

    def sweep(self) -> None:
        self._stopper.sweep()

    def launch_waiting(self) -> None:
        if self._waiting and not self._spool.has_room():
            self._wait_for_room()
            return
        launched, self._is_full = [], False
        for start in list(islice(self._waiting.values(), BATCH)):
            del self._waiting[start.try_id]
            if found := self._launch(self._tries[start.try_id], start):
                launched.append((self._tries[start.try_id], *found))
        if launched:
            self._journal.commit()
        for _, _, keeper in launched:
            keeper.open_barrier()
        for entry, launch, keeper in launched:
            self._keep_time(entry, launch)
            self._reactor.when_readable(keeper.barrier.fileno(), partial(self._keeper_spoke, entry, launch, keeper))
            log.info("try_started", job=entry.job, run=entry.run, try_id=entry.id, keeper=launch.keeper.pid)
        if self._waiting:
            self._reactor.wake()
        elif launched:
            self._reactor.soon(self._launcher.replenish)

    def seconds_to_gather(self) -> float:
        """How long to keep results back for those of tries that have only just begun, and may be as short.

        Every service commits once for a batch, so in a flood of short jobs larger batches mean more jobs a second.
        """
        newest = next(reversed(self._tries.values()), None)
        if not (0 < len(self._finished) < _GATHER_MOST and newest and newest.launch):
            return 0
        return self._gather_until - time.monotonic() if time.time() - newest.launch.at < _JUST_BEGUN else 0

    def committed(self) -> None:
        """A record may go only once the journal has the result, and that can wait until the result has been sent."""
        if self._finished:
            self._reactor.later(_TIDY_AFTER, partial(self._tidy, self._finished))
            self._finished = []

    def running(self) -> int:
        return len(self._tries) - len(self._waiting) - len(self._fetching)

    def is_waiting(self, try_id: str) -> bool:
        return try_id in self._waiting or try_id in self._fetching

    def output_so_far(self, try_id: str) -> Output | None:
        """None unless the try is unfinished."""
        if (entry := self._tries.get(try_id)) is None:
            return None
        return _output(entry.launch, self._record(entry), self._masks(entry)) if entry.launch else Output()

    def close(self) -> None:
        self._launcher.close()
        self._sealers.shutdown(wait=False, cancel_futures=True)

    def _look_round(self) -> None:
        self._launcher.relieve()
        self._notices.pass_on()
        self._notices.watch_disk()
        self._reactor.later(_LOOK_ROUND_EVERY, self._look_round)

    def _stop_waiting(self, try_id: str) -> None:
        self._waiting.pop(try_id, None)
        self._secrets.pop(try_id, None)
        self._fetching.discard(try_id)

    def _hand_back(self, try_id: str) -> None:
        self._stop_waiting(try_id)
        self._reports.handed_back(self._tries.pop(try_id))

    def _is_from_before_a_restore(self, try_id: str) -> bool:
        heard = self._journal.links.link(LOCKS).received
        return heard is not None and generation_of(try_id) < heard.generation

    def _wait_for_room(self) -> None:
        """Until the next heartbeat. Tries that failed at once would draw every waiting run here, and fail those too."""
        if not self._is_full:
            self._is_full = True
            log.error("spool_full", spool=str(self._spool.folder))
        for start in [start for start in self._waiting.values() if start.not_after.timestamp() < time.time()]:
            self._stop_waiting(start.try_id)
            self._refuse(self._tries[start.try_id], CannotStartError(f"the disk of {self._spool.folder} is full"))

    def _launch(self, entry: Try, start: Start) -> tuple[Launch, KeeperHandle] | None:
        secrets = self._secrets.pop(entry.id, {})
        if start.not_after.timestamp() < time.time() or self._is_from_before_a_restore(entry.id):
            self._hand_back(entry.id)
            return None
        if start.specification.secrets and not secrets:
            self._fetching.add(entry.id)
            self._fetcher.fetch(start, partial(self._fetched, entry, start))
            return None
        try:
            entry.launch, keeper = self._launcher.launch(start, secrets, self.running() - 1)
        except CannotStartError as error:
            if self._spool.has_room():
                self._refuse(entry, error)
            else:
                self._waiting[entry.id] = start
            return None
        self._journal.update(entry)
        return entry.launch, keeper

    def _fetched(self, entry: Try, start: Start, result: Fetched) -> None:
        if entry.id not in self._fetching:
            return
        self._fetching.remove(entry.id)
        if isinstance(result, CannotStartError):
            self._refuse(entry, result)
        else:
            self._waiting[entry.id], self._secrets[entry.id] = start, result

    def _refuse(self, entry: Try, error: CannotStartError) -> None:
        self._finish(entry, Ending(Outcome.NOT_STARTED, time.time(), detail=str(error)[:5000]))

    def _keep_time(self, entry: Try, launch: Launch) -> None:
        if launch.timeout is not None:
            time_out = partial(self._time_out, entry, launch)
            self._timeouts[entry.id] = self._reactor.later(launch.at + launch.timeout - time.time(), time_out)
        if not launch.announced:
            self._announce_later(entry.id)

    def _keeper_spoke(self, entry: Try, launch: Launch, keeper: KeeperHandle) -> None:
        """Only a keeper whose try simply ran to its end serves again."""
        record = self._record(entry)
        if keeper.is_between_tries() and not launch.stop and record.shell and record.exit_code is not None:
            self._free_keepers[entry.id] = keeper
            self._conclude(entry, launch, record, record.exit_code, time.time())
        else:
            keeper.let_go()
            self._await_keeper(entry, launch, adopted=False)

    def _await_keeper(self, entry: Try, launch: Launch, adopted: bool) -> None:
        gone = partial(self._keeper_gone, entry, launch, adopted)
        if not self._reactor.when_gone(launch.keeper, gone):
            gone(None)

    def _time_out(self, entry: Try, launch: Launch) -> None:
        if entry.launch is launch:
            self.stop(entry.id, Outcome.TIMED_OUT)

    def _announce_later(self, try_id: str) -> None:
        self._unannounced.add(try_id)
        self._announcement = self._announcement or self._reactor.later(LINGER, self._announce)

    def _announce(self) -> None:
        """A short try's `Started` goes with its `Ended`, and so costs no commit of its own."""
        due, self._unannounced, self._announcement = self._unannounced, set(), None
        for entry in (self._tries[try_id] for try_id in due):
            if entry.launch is None or self._record(entry).shell is None:
                self._announce_later(entry.id)
            else:
                self._reports.started(entry, entry.launch)
                self._journal.update(entry)
                self._journal.links.heartbeat(DEPENDENCIES, time.monotonic())

    def _keeper_gone(self, entry: Try, launch: Launch, adopted: bool, status: int | None) -> None:
        if launch.pipes:
            self._launcher.relieve(launch.pipes)
        if launch.stop:
            self._stopper.look_again(entry.id)
            return
        record = self._record(entry)
        if record.shell is None:
            if processes.Table().family(launch.tag, []):
                # The shell has outlived its keeper, and may yet find the barrier open.
                self._reactor.later(LINGER, partial(self._keeper_gone, entry, launch, adopted, status))
                return
            record = self._record(entry)
        if endings.never_passed_barrier(launch, record) and (adopted or not self._spool.has_room()):
            self._forget_timers(entry)
            scratch.remove(launch.scratch)
            entry.launch = None
            self._journal.update(entry)
            self._waiting[entry.id] = self._journal.start_of(entry.id)
        elif record.exit_code is not None:
            at = record.written_at if adopted and record.written_at else time.time()
            self._conclude_when_drained(entry, launch, record.exit_code, at)
        elif status is not None and os.WIFEXITED(status):
            # The disk had no room for the exit code, but the keeper's own is the same.
            self._conclude_when_drained(entry, launch, os.WEXITSTATUS(status), time.time())
        else:
            self._watch_orphan(entry, launch, record)

    def _watch_orphan(self, entry: Try, launch: Launch, record: Record) -> None:
        """The keeper was killed. The try holds its locks for as long as its shell lives."""
        family = processes.Table().family(launch.tag, [])
        gone = partial(self._orphan_gone, entry, launch)
        shell = next((process.identity for process in family if process.identity.pid == record.shell), None)
        if shell is None or not self._reactor.when_gone(shell, gone):
            gone(None)

    def _orphan_gone(self, entry: Try, launch: Launch, status: int | None) -> None:
        if not launch.stop:
            exit_code = None if status is None else endings.exit_code_of(status)
            self._conclude_when_drained(entry, launch, exit_code, time.time())

    def _stopped(self, entry: Try) -> None:
        assert entry.launch is not None
        self._conclude_when_drained(entry, entry.launch, None, time.time())

    def _conclude_when_drained(
        self, entry: Try, launch: Launch, exit_code: int | None, at: float, waited: float = 0
    ) -> None:
        """A keeper that relieves another may not have caught up yet. What is in the background may never let it."""
        if launch.pipes and waited < _DRAIN_SECONDS and not pipes.are_empty(str(self._spool.folder), launch.pipes):
            self._sealing.add(entry.id)
            again = partial(self._conclude_when_drained, entry, launch, exit_code, at, 2 * waited + _DRAIN_STEP)
            self._reactor.later(waited + _DRAIN_STEP, again)
        else:
            self._sealing.discard(entry.id)
            record = self._record(entry)
            self._conclude(entry, launch, record, record.exit_code if exit_code is None else exit_code, at)

    def _conclude(self, entry: Try, launch: Launch, record: Record, exit_code: int | None, at: float) -> None:
        if record.has_notice:
            self._notices.pass_on()
        masks = self._masks(entry)
        ending = endings.ending(launch, record, exit_code, at, self._spool.files(entry.id).stderr, masks or _NO_MASKS)
        if masks:
            ending = with_values(ending, entry.run, launch, masks)
        else:
            outcome = Outcome.BAD_OUTPUT if ending.outcome is Outcome.EXITED else ending.outcome
            ending = ending._replace(outcome=outcome, detail="the agent cannot tell which secrets to mask")
        output = _output(launch, record, masks)
        if not output.parts:
            self._finish(entry, ending)
            return
        self._sealing.add(entry.id)
        sealed = asyncio.get_running_loop().run_in_executor(self._sealers, seal, output)

        def finish() -> None:
            if entry.id in self._sealing:
                self._sealing.remove(entry.id)
                impatience.cancel()
                self._finish(entry, ending, sealed.result() if sealed.done() else output)

        impatience = self._reactor.later(_SEAL_SECONDS, finish)
        sealed.add_done_callback(lambda _: self._reactor.soon(finish))

    def _finish(self, entry: Try, ending: Ending, output: Output | None = None) -> None:
        del self._tries[entry.id]
        self._forget_timers(entry)
        if entry.launch and entry.launch.reports_stderr:
            ending = ending._replace(stderr=stderr_size(output or Output(), self._spool.files(entry.id).stderr))
        self._reports.ended(entry, ending, output or Output())
        if not self._finished:
            self._gather_until = time.monotonic() + _GATHER_SECONDS
        self._finished.append((entry, ending))

    def _tidy(self, finished: list[tuple[Try, Ending]]) -> None:
        """A few at a time: keepers that all start their shells at once would crowd out the services that decide."""
        few = len(finished) // _TIDY_STEPS + 1
        if rest := finished[few:]:
            self._reactor.later(_TIDY_AFTER, partial(self._tidy, rest))
        for entry, ending in finished[:few]:
            if keeper := self._free_keepers.pop(entry.id, None):
                self._launcher.take_back(keeper)
            if entry.launch:
                scratch.remove(entry.launch.scratch)
            self._spool.files(entry.id).record.unlink(missing_ok=True)
            log.info(
                "try_ended",
                job=entry.job,
                run=entry.run,
                try_id=entry.id,
                outcome=ending.outcome,
                code=ending.exit_code,
                detail=ending.detail,
            )

    def _forget_timers(self, entry: Try) -> None:
        self._unannounced.discard(entry.id)
        if timer := self._timeouts.pop(entry.id, None):
            timer.cancel()

    def _masks(self, entry: Try) -> Masks | None:
        try:
            return self._vault.masks(entry.id)
        except OSError as error:
            log.error("secrets_unreadable", try_id=entry.id, error=str(error))
            return None

    def _record(self, entry: Try) -> Record:
        return read_record(self._spool.files(entry.id).record)
