"""Gets a large revision ready between batches, so that only its acceptance holds up other work."""

import asyncio
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import islice, tee
from typing import Any

import structlog

from nightrun import topics
from nightrun.links import Envelope
from nightrun.messages.base import Message, decode
from nightrun.messages.services import Propose
from nightrun.model.estate import Definitions, Revision
from nightrun.model.job import Job
from nightrun.runtime.postgres.ahead import WritingAhead
from nightrun.runtime.postgres.attachments import read_revision, with_attachment
from nightrun.runtime.postgres.store import Store
from nightrun.tables import Foreseen

_JOBS_AT_A_TIME = 200

log = structlog.get_logger()


class Preparation:
    """Meanwhile it keeps back all that comes from the gateway, so commands stay in order.

    What is kept back has not been received. After a crash the gateway sends it again, and all this begins anew.
    """

    def __init__(self, store: Store, ahead: WritingAhead, wake: Callable[[], None]) -> None:
        self._store, self._ahead, self._wake = store, ahead, wake
        self.foresee: Callable[[Iterable[str], Iterable[tuple[str, Job]]], Iterable[Foreseen]] = lambda *_: ()
        """The rows that a revision is likely to store, from the jobs that it removes and those that it puts."""
        self.job_key: str | None = None
        """For a service that needs to know only of the jobs that have this key."""
        self._task: asyncio.Task[None] | None = None
        self._kept_back: list[Envelope] = []
        self._ready: dict[int, Revision] = {}
        self._is_let_through = False

    def admit(self, arrived: list[Envelope]) -> list[Envelope]:
        """Those that are for this batch."""
        admitted: list[Envelope] = []
        if self._task and self._task.done():
            admitted, self._kept_back, self._task, self._is_let_through = self._kept_back, [], None, True
        for envelope in arrived:
            is_from_gateway = envelope.header.sender == topics.GATEWAY
            if is_from_gateway and not (self._task or self._is_let_through) and (large := _large_in(envelope)):
                self._task = asyncio.create_task(self._prepare(large))
                self._task.add_done_callback(lambda _: self._wake())
            (self._kept_back if is_from_gateway and self._task else admitted).append(envelope)
        return admitted

    async def attach(self, message: Message) -> Message:
        if self._ready and isinstance(message, Propose) and message.revision in self._ready:
            return message.model_copy(update={"content": self._ready[message.revision]})
        return await with_attachment(self._store.connection, message, self.job_key)

    def end_batch(self) -> None:
        """After its commit. The rows of a revision that was refused are dropped here."""
        if self._is_let_through:
            self._ahead.drop()
            self._ready, self._is_let_through = {}, False

    async def _prepare(self, proposal: Propose) -> None:
        try:
            connection = (await self._store.second()).connection
            try:
                fields = await read_revision(connection, proposal)
            finally:
                connection.terminate()
            self._ready[proposal.revision] = await self._parse_and_write(fields)
        except Exception as error:  # It is then read as a small one is.
            log.warning("revision_not_prepared", error=repr(error)[:1000])

    async def _parse_and_write(self, fields: dict[str, Any]) -> Revision:
        """Both at once, so that PostgreSQL works while this process does."""
        bodies = fields["put"].pop("jobs", {})
        revision = Revision.model_validate(fields)
        jobs, to_write = tee(_parsed(bodies))
        writing = self._ahead.begin(self.foresee(revision.removed.get("jobs", ()), to_write))
        for _ in range(0, len(bodies), _JOBS_AT_A_TIME):
            await asyncio.sleep(0)
            revision.put.jobs.update(islice(jobs, _JOBS_AT_A_TIME))
        if len(revision.put.jobs) < len(bodies):
            raise ValueError("a job is not valid")  # The writer came to it first.
        await asyncio.wait([writing])
        return revision


def _large_in(envelope: Envelope) -> Propose | None:
    for line in envelope.lines:
        with suppress(ValueError):
            if line.startswith(Propose.__name__) and isinstance(found := decode(line), Propose) and found.is_large:
                return found
    return None


def _parsed(bodies: dict[str, Any]) -> Iterator[tuple[str, Job]]:
    left = iter(bodies.items())
    while some := dict(islice(left, _JOBS_AT_A_TIME)):
        yield from Definitions.model_validate({"jobs": some}).jobs.items()
