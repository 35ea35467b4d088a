"""The executor without Kafka: envelopes in, envelopes out, and answers to requests for logs."""

import asyncio
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from functools import partial

import structlog

from nightrun.job_process import owner_access
from nightrun.links import Envelope
from nightrun.messages.agent import HEARTBEAT, Hello, Kill, LogReply, LogRequest, Signal, Start
from nightrun.messages.base import decode
from nightrun.messages.restores import Recall
from nightrun.model.values import format_duration
from nightrun.settings import ExecutorSettings
from nightrun.topics import DEPENDENCIES, LOCKS, agent_peer
from nightrun.version import VERSION
from nightrun_executor.admission import Admission
from nightrun_executor.lifecycle.runner import TryRunner
from nightrun_executor.reactor import Reactor
from nightrun_executor.secrets.vault import Vault
from nightrun_executor.storage.journal import Journal
from nightrun_executor.storage.output import serve
from nightrun_executor.storage.retention import prune_hourly
from nightrun_executor.storage.spool import Spool
from nightrun_executor.unreadable import unreadable_start

Publish = Callable[[Iterable[tuple[str, Envelope]]], None]

_LAST_WORDS = 15.0
"""Seconds that a drained executor waits for its reports to be stored. The journal keeps those that are not.

The services look for the topics of a new agent only every 5 seconds.
"""

log = structlog.get_logger()


class Executor:
    """Closing it, or losing it, leaves every job running."""

    def __init__(self, settings: ExecutorSettings) -> None:
        self._settings = settings
        with ExitStack() as opened:
            self._spool = opened.enter_context(
                closing(Spool(settings.spool, settings.max_output, settings.disk_reserve))
            )
            journal = Journal(self._spool.journal, agent_peer(settings.agent), self._spool.seat)
            self._journal = opened.enter_context(closing(journal))
            self._reactor = opened.enter_context(closing(Reactor()))
            self._vault = Vault(self._spool)
            self._runner = TryRunner(settings, self._spool, self._journal, self._reactor, self._vault)
            opened.callback(self._runner.close)
            self._readers = ThreadPoolExecutor(4, "logs")
            opened.callback(self._readers.shutdown, wait=False, cancel_futures=True)
            self._opened = opened.pop_all()
        self._links = self._journal.links
        self._admission = Admission(settings, self._links)
        self._publish: Publish | None = None
        self._is_recovered = self._is_draining = False

    def deliver(self, envelope: Envelope) -> None:
        self._reactor.soon(partial(self._receive, envelope))

    def connect(self, publish: Publish) -> None:
        """Until then the executor publishes nothing, but it enforces time-outs and carries on with kills."""
        self._publish = publish
        self._reactor.wake()

    async def run(self, on_ready: Callable[[], None]) -> None:
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(prune_hourly(self._spool, self._journal, self._settings.keep_output))
            tasks.create_task(self._check_owners())
            await self._work(on_ready)

    async def _check_owners(self) -> None:
        owners = () if self._settings.any_owner else (*self._settings.owners, self._settings.default_owner)
        if problem := await asyncio.to_thread(owner_access.owners_shut_out, owners):
            log.warning("owners_shut_out", problem=problem, cure=owner_access.CURE)

    async def drain(self) -> None:
        """Starts nothing more, and returns once what runs has ended."""
        self._is_draining = True
        self._greet()
        self._reactor.wake()
        while self._runner.count_launched():
            await asyncio.sleep(0.1)
        deadline = time.monotonic() + _LAST_WORDS
        while any(link.kept for link in self._links.by_peer.values()) and time.monotonic() < deadline:
            await asyncio.sleep(0.1)
        self._journal.commit()

    def _recover(self) -> None:
        """With a spool that may be a copy, only once admitted: the processes that it names may be another's."""
        self._is_recovered = True
        self._spool.note_seat()
        self._runner.recover()

    def _greet(self) -> int:
        hello = Hello(
            agent=self._settings.agent,
            generation=self._links.generation,
            slots=self._settings.slots,
            answers_to=self._settings.answer_to,
            draining=self._is_draining,
            version=VERSION,
        )
        return self._journal.send(LOCKS, hello)

    async def _work(self, on_ready: Callable[[], None]) -> None:
        links, greeting, is_ready = self._links, self._greet(), False
        if not self._spool.may_be_a_copy:
            self._recover()
        self._beat()
        while True:
            deadline = links.next_deadline() if self._publish else None
            seconds = HEARTBEAT.total_seconds() if deadline is None else deadline - time.monotonic()
            await self._reactor.work(max(seconds, self._runner.finisher.seconds_to_gather()))
            if not is_ready and links.link(LOCKS).acknowledged >= greeting:
                is_ready = True
                on_ready()
            self._runner.stopper.sweep()
            if self._is_draining:
                self._runner.starter.hand_back_queued()
            # Only an answer to this greeting shows how much locks has sent while the executor was away.
            elif is_ready and links.is_caught_up(LOCKS) and self._admission.is_granted:
                self._runner.starter.launch_queued()
            if self._runner.finisher.seconds_to_gather() > 0:
                continue
            if self._publish and (envelopes := list(links.envelopes(time.monotonic()))):
                self._journal.commit()
                self._publish(each for each in envelopes if self._admission.is_granted or each[0] == LOCKS)
                self._runner.finisher.committed()

    @property
    def is_admitted(self) -> bool:
        return self._admission.is_granted

    async def read_log(self, request: LogRequest) -> LogReply:
        if self._runner.awaits_launch(request.try_id):
            # It might start, and print a secret that is not known yet, before a reader got to its files.
            return LogReply(id=request.id)
        running = self._runner.output_so_far(request.try_id)
        output = running or self._journal.output_of(request.try_id)
        if output is None:
            agent, keep = self._settings.agent, format_duration(self._settings.keep_output)
            error = f"agent {agent} does not know try {request.try_id}; it keeps output for {keep}"
            return LogReply(id=request.id, error=error)
        spooled = self._spool.files(request.try_id).stream(request.stream)
        try:
            masks = self._vault.masks(request.try_id)
        except OSError as error:
            return LogReply(id=request.id, error=f"cannot tell which secrets to mask: {error}")
        loop = asyncio.get_running_loop()
        return await loop.run_in_executor(self._readers, serve, request, output, spooled, running is None, masks)

    def close(self) -> None:
        self._opened.close()

    def _beat(self) -> None:
        self._reactor.later(self._admission.beat(time.monotonic()), self._beat)

    def _receive(self, envelope: Envelope) -> None:
        sender = envelope.header.sender
        if sender not in (LOCKS, DEPENDENCIES):
            log.error("envelope_dropped", sender=sender)
            return
        if not self._admission.takes(envelope.header):
            return
        if not self._is_recovered:
            self._recover()
        heard = self._links.link(sender).received
        if sender == LOCKS and heard and envelope.header.generation > heard.generation:
            self._greet()  # The scheduler has been restored, from a backup that may not know this journal.
        for line in self._links.receive(envelope, time.monotonic()):
            try:
                message = decode(line)
            except ValueError as error:
                # The rest of a validation error quotes the message, which may hold a job's variables.
                log.error("message_dropped", sender=sender, error=str(error).partition("[type=")[0][:300])
                if sender == LOCKS and (unreadable := unreadable_start(line, error)):
                    self._runner.refuse_unreadable(*unreadable)
                continue
            match message:
                case Start() if sender == LOCKS:
                    self._runner.start(message)
                case Kill() if sender == LOCKS:
                    self._runner.kill(message.try_id)
                case Signal() if sender == LOCKS:
                    self._runner.signaler.signal(message)
                case Recall() if sender == LOCKS:
                    self._runner.recall(message)
                case _:
                    log.error("message_dropped", sender=sender, error=f"{type(message).__name__} is not for an agent")
