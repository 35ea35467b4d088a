"""Joins the steps of a try's life, and gives each message about a try to the step that has it in hand."""

import structlog

from nightrun.messages.agent import Outcome, Start, upgrade_advice
from nightrun.messages.restores import Recall
from nightrun.settings import ExecutorSettings
from nightrun.version import VERSION
from nightrun_executor.lifecycle.finishing import Finisher
from nightrun_executor.lifecycle.monitoring import Monitor
from nightrun_executor.lifecycle.phases import Fetching, Queued, Running, Stopping, TryTable
from nightrun_executor.lifecycle.signaling import Signaler
from nightrun_executor.lifecycle.starting import Starter
from nightrun_executor.lifecycle.stopping import Stopper
from nightrun_executor.notices import Notices
from nightrun_executor.process.launcher import Launcher
from nightrun_executor.reactor import Reactor
from nightrun_executor.reports import Reports
from nightrun_executor.secrets.fetcher import Fetcher
from nightrun_executor.secrets.vault import Vault
from nightrun_executor.storage.journal import Journal
from nightrun_executor.storage.spool import Spool
from nightrun_executor.tries import LaunchedTry, Output, Try

_LOOK_ROUND_EVERY = 2.0

log = structlog.get_logger()


class TryRunner:
    """The executor's loop gives `starter`, `stopper` and `finisher` their turns."""

    def __init__(
        self, settings: ExecutorSettings, spool: Spool, journal: Journal, reactor: Reactor, vault: Vault
    ) -> None:
        self._agent, self._journal, self._reactor = settings.agent, journal, reactor
        self._tries = tries = TryTable()
        self._launcher = launcher = Launcher(settings, spool)
        self._reports = reports = Reports(settings.agent, journal)
        self._notices = Notices(settings.agent, spool, journal)
        self.finisher = Finisher(tries, spool, reactor, launcher, reports, self._notices, vault)
        self.stopper = Stopper(tries, spool, journal, reactor, self.finisher)
        self.signaler = Signaler(tries, spool, journal, reactor)
        self._monitor = Monitor(tries, spool, journal, reactor, launcher, reports, self.stopper, self.finisher)
        fetcher = Fetcher(settings, vault, reactor)
        self.starter = Starter(tries, spool, journal, reactor, launcher, fetcher, self._monitor, self.finisher)

    def recover(self) -> None:
        self._launcher.replenish()
        self._look_round()
        for entry in self._journal.unfinished():
            if isinstance(entry, LaunchedTry):
                log.info("try_adopted", job=entry.job, run=entry.run, try_id=entry.id)
                self._monitor.adopt(entry)
            else:
                self._tries.enter(Queued(entry, self._journal.start_of(entry.id)))

    def start(self, start: Start) -> None:
        if self._journal.knows(start.try_id):
            return
        entry = Try(start.try_id, start.specification.job, start.specification.run)
        if start.generation == self._journal.links.generation:
            self._journal.add(entry, start)
            self._tries.enter(Queued(entry, start))
        else:
            detail = "the agent's journal was replaced, so it cannot tell whether this try has run"
            self.finisher.end_unlaunched(entry, Outcome.LOST, detail)

    def refuse_unreadable(self, entry: Try, unknown: list[str]) -> None:
        if not self._journal.knows(entry.id):
            self.finisher.refuse(entry, upgrade_advice(self._agent, VERSION, unknown))

    def kill(self, try_id: str) -> None:
        match self._tries.get(try_id):
            case Queued(entry) | Fetching(entry):
                self.finisher.end_unlaunched(entry, Outcome.KILLED)
            case Running() as running:
                self.stopper.stop(running, Outcome.KILLED)
            case Stopping() as stopping:
                # A time-out may be retried, which whoever asks for a kill does not want.
                stopping.stop.outcome = Outcome.KILLED
                self._journal.update(stopping.entry)

    def recall(self, asked: Recall) -> None:
        self.starter.hand_back_restored()
        self._reports.recall(asked, (phase.entry for phase in self._tries))

    def count_launched(self) -> int:
        return self._tries.count_launched()

    def awaits_launch(self, try_id: str) -> bool:
        return isinstance(self._tries.get(try_id), Queued | Fetching)

    def output_so_far(self, try_id: str) -> Output | None:
        """None unless the try is launched and unfinished."""
        phase = self._tries.get(try_id)
        return self.finisher.output_so_far(phase.entry) if phase and isinstance(phase.entry, LaunchedTry) else None

    def close(self) -> None:
        self._launcher.close()
        self.finisher.close()

    def _look_round(self) -> None:
        self._launcher.relieve()
        self._launcher.spares.thin_out()
        self._notices.pass_on()
        self._notices.watch_disk()
        self._reactor.later(_LOOK_ROUND_EVERY, self._look_round)
