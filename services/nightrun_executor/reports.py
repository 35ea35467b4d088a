"""What the executor tells dependencies about its tries."""

from collections.abc import Iterable
from datetime import UTC, datetime

import structlog

from nightrun.messages.agent import Ended, HandedBack, Started, generation_of, run_number
from nightrun.messages.restores import Recall, Recalled, Recollection
from nightrun.topics import DEPENDENCIES
from nightrun_executor.storage.journal import Journal
from nightrun_executor.tries import Ending, LaunchedTry, Output, Try

log = structlog.get_logger()


class Reports:
    def __init__(self, agent: str, journal: Journal) -> None:
        self._agent, self._journal = agent, journal

    def started(self, entry: LaunchedTry) -> None:
        entry.launch.announced = True
        self._journal.send(DEPENDENCIES, Started(agent=self._agent, try_id=entry.id, at=_instant(entry.launch.at)))

    def ended(self, entry: Try, ending: Ending, output: Output) -> None:
        """It tells of the start too, so a short try needs no `Started`."""
        message = Ended(
            agent=self._agent,
            try_id=entry.id,
            outcome=ending.outcome,
            started_at=None if ending.started_at is None else _instant(ending.started_at),
            at=_instant(ending.at),
            exit_code=ending.exit_code,
            detail=ending.detail,
            stderr=ending.stderr,
            values=ending.values or {},
        )
        self._journal.finish(entry, output, message)
        self._journal.send(DEPENDENCIES, message)

    def handed_back(self, entry: Try) -> None:
        self._journal.finish(entry, Output(), None)
        self._journal.send(DEPENDENCIES, HandedBack(agent=self._agent, try_id=entry.id))
        log.warning("try_handed_back", job=entry.job, run=entry.run, try_id=entry.id)

    def recall(self, asked: Recall, running: Iterable[Try]) -> None:
        """The latest try of each run that was asked about or still runs, and of each job's latest run."""
        wanted = {run_number(try_id) for try_id in asked.tries}
        latest: dict[int | str, Recollection] = {}
        for job, ended in self._journal.ends(asked.since.timestamp(), asked.tries):
            if generation_of(ended.try_id) < asked.generation:
                key = run if (run := run_number(ended.try_id)) in wanted else job
                latest[key] = Recollection(agent=self._agent, try_id=ended.try_id, job=job, ended=ended)
        for entry in running:
            if isinstance(entry, LaunchedTry) and generation_of(entry.id) < asked.generation:
                at = _instant(entry.launch.at)
                latest[entry.run] = Recollection(agent=self._agent, try_id=entry.id, job=entry.job, started_at=at)
        for message in (*latest.values(), Recalled(agent=self._agent, generation=asked.generation)):
            self._journal.send(DEPENDENCIES, message)


def _instant(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)
