"""A host with an executor. Its journal and links are the real ones; its processes are only noted down."""

import asyncio
from contextlib import closing, suppress
from dataclasses import dataclass
from math import inf
from pathlib import Path
from types import SimpleNamespace

from faults.clock import instant
from faults.database import Crash
from faults.fate import Fate
from faults.network import Network, Wire
from nightrun.errors import NightrunError
from nightrun.links import LINGER, Envelope
from nightrun.messages.agent import (
    Ended,
    HandedBack,
    Hello,
    Kill,
    Outcome,
    Signal,
    Specification,
    Start,
    Started,
    ending_by,
)
from nightrun.messages.base import decode
from nightrun.topics import DEPENDENCIES, LOCKS, agent_peer
from nightrun_executor.admission import Admission
from nightrun_executor.storage.journal import Journal
from nightrun_executor.tries import Output, Try


@dataclass
class Attempt:
    """What became of one `Start` on a host."""

    agent: str
    try_id: str
    spec: Specification
    began: float
    is_process: bool
    outcome: Outcome
    exit_code: int | None = None
    ended: float = inf
    may_be_lost: bool = False
    """The host's disk went later, perhaps before the outcome was reported."""

    def __str__(self) -> str:
        return f"{self.spec.job} (try {self.try_id} on {self.agent}, {self.began:.3f} to {self.ended:.3f})"


class Host:
    def __init__(self, name: str, slots: int, fate: Fate, network: Network, folder: Path, version: str) -> None:
        self._version = version
        self.name, self.slots, self._peer, self._fate, self._folder = name, slots, agent_peer(name), fate, folder
        self._wire, self._loop = Wire(self._peer, network, fate), asyncio.get_running_loop()
        self._wake = asyncio.Event()
        self._disks = self._boots = 0
        self._records: dict[str, Attempt] = {}
        """What the keepers have on disk, which outlives the executor."""
        self.attempts: list[Attempt] = []

    @property
    def is_idle(self) -> bool:
        return not self._unfinished and not any(link.kept for link in self.links.by_peer.values())

    async def keep_running(self) -> None:
        while True:
            arrived: list[Envelope] = []
            reading = asyncio.create_task(self._wire.run(lambda one, to=arrived: (to.append(one), self._wake.set())))
            self._journal = Journal(self._folder / f"{self.name}{self._disks}", self._peer, f"boot {self._boots}")
            with closing(self._journal), suppress(Crash):
                await self._execute(arrived)
            reading.cancel()
            if self._fate.strikes("host rebooted", 0.15, self._peer):
                self._reboot()
            elif self._fate.strikes("host lost, with its disk", 0.15, self._peer):
                self._reboot()
                self._lose_disk()
            await self._fate.pause(1, 5, 40)

    async def _execute(self, arrived: list[Envelope]) -> None:
        """In the steps of `Executor.run`."""
        journal, now = self._journal, self._fate.now
        self.links = links = journal.links
        self._unfinished = {entry.id: journal.start_of(entry.id) for entry in journal.unfinished()}
        greeting = journal.send(
            LOCKS, Hello(agent=self.name, generation=links.generation, slots=self.slots, version=self._version)
        )
        beat_at, admission = now(), Admission(SimpleNamespace(agent=self.name, spool=self._folder), links)
        while True:
            if now() >= beat_at:
                beat_at = now() + admission.beat(now())
            while arrived:
                envelope = arrived.pop(0)
                for line in links.receive(envelope, now()) if self._takes(admission, envelope) else ():
                    self._obey(decode(line))
            for record in [self._records[id] for id in self._unfinished if id in self._records]:
                if record.ended < inf:
                    self._report_end(record)
            if links.link(LOCKS).acknowledged >= greeting and links.is_caught_up(LOCKS) and admission.is_granted:
                for start in [start for id, start in self._unfinished.items() if id not in self._records]:
                    self._launch(start)
            if envelopes := list(links.envelopes(now())):
                self._commit()
                self._wire.publish(each for each in envelopes if admission.is_granted or each[0] == LOCKS)
            self._wake.clear()
            alarm = self._loop.call_at(min(beat_at, links.next_deadline() or inf) + 0.001, self._wake.set)
            await self._wake.wait()
            alarm.cancel()

    def _takes(self, admission: Admission, envelope: Envelope) -> bool:
        try:
            return admission.takes(envelope.header)
        except NightrunError as refusal:
            # A late record from before a reboot looks like a second executor. No other refusal has a cause here.
            if "another executor" not in str(refusal):
                raise
            self._fate.note(self._peer, f"exits: {refusal}")
            raise Crash from None

    def _commit(self) -> None:
        if self._fate.strikes("executor crashes before a commit", 0.003, self._peer):
            raise Crash
        self._journal.commit()
        if self._fate.strikes("executor crashes after a commit", 0.003, self._peer):
            raise Crash

    def _obey(self, message: Start | Kill | Signal) -> None:
        if isinstance(message, Signal):
            return
        if isinstance(message, Start):
            if not self._journal.knows(message.try_id):
                self._journal.add(Try(message.try_id, message.specification.job, message.specification.run), message)
                self._unfinished[message.try_id] = message
                if message.generation != self.links.generation:
                    self._end_unstarted(message, Outcome.LOST)
        elif record := self._records.get(message.try_id):
            self._loop.call_later(self._fate.uniform(0, 2), self._exit, record, Outcome.KILLED, 143)
        elif start := self._unfinished.get(message.try_id):
            self._end_unstarted(start, Outcome.KILLED)

    def _launch(self, start: Start) -> None:
        fate = self._fate
        if start.not_after < instant(fate.now()):
            fate.counts["tries handed back"] += 1
            self._finish(HandedBack(agent=self.name, try_id=start.try_id))
        elif fate.random() < 0.03:
            self._end_unstarted(start, Outcome.NOT_STARTED)
        else:
            self._commit()
            record = self._records[start.try_id] = self._note(start, Outcome.LOST, is_process=True)
            fate.counts["processes"] += 1
            fate.note(self._peer, f"PROCESS of {record.spec.job} begins, try {start.try_id}")
            ending = fate.choices([(Outcome.EXITED, 0), (Outcome.EXITED, 1), (Outcome.LOST, None)], [15, 4, 1])[0]
            lasts = fate.uniform(0, fate.choice([0.05, 3, 10]) * (4 if record.spec.command == "dawdle" else 1))
            began = instant(record.began)
            if (limit := ending_by(record.spec, start.kill_at, began).timeout) and limit.total_seconds() < lasts:
                lasts, ending = limit.total_seconds(), (Outcome.TIMED_OUT, 143)
                fate.counts["processes that time out"] += 1
            self._loop.call_later(lasts, self._exit, record, *ending)
            if lasts > LINGER:
                self._journal.send(DEPENDENCIES, Started(agent=self.name, try_id=start.try_id, at=began))

    def _note(self, start: Start, outcome: Outcome, *, is_process: bool) -> Attempt:
        self.attempts.append(
            Attempt(self.name, start.try_id, start.specification, self._fate.now(), is_process, outcome)
        )
        return self.attempts[-1]

    def _exit(self, record: Attempt, outcome: Outcome, exit_code: int | None) -> None:
        if record.ended == inf:
            record.outcome, record.exit_code, record.ended = outcome, exit_code, self._fate.now()
            self._fate.note(
                self._peer, f"PROCESS of {record.spec.job} ends, try {record.try_id}: {outcome} {exit_code}"
            )
            self._wake.set()

    def _end_unstarted(self, start: Start, outcome: Outcome) -> None:
        attempt = self._note(start, outcome, is_process=False)
        attempt.ended = attempt.began
        self._report_end(attempt)

    def _report_end(self, attempt: Attempt) -> None:
        began = instant(attempt.began) if attempt.is_process else None
        said = {"outcome": attempt.outcome, "exit_code": attempt.exit_code, "at": instant(attempt.ended)}
        self._finish(Ended(agent=self.name, try_id=attempt.try_id, started_at=began, **said))

    def _finish(self, report: Ended | HandedBack) -> None:
        specification = self._unfinished.pop(report.try_id).specification
        entry = Try(report.try_id, specification.job, specification.run)
        self._journal.finish(entry, Output(), report if isinstance(report, Ended) else None)
        self._journal.send(DEPENDENCIES, report)

    def _reboot(self) -> None:
        self._boots += 1
        for record in self._records.values():
            self._exit(record, Outcome.LOST, None)

    def _lose_disk(self) -> None:
        for id, start in self._unfinished.items():
            if id not in self._records:
                self._note(start, Outcome.LOST, is_process=False).ended = self._fate.now()
        for attempt in self.attempts:
            attempt.may_be_lost = True
        self._disks, self._records = self._disks + 1, {}
