"""Sends the trials that gateways ask for. A trial passes the backlog, and is counted nowhere."""

import asyncio
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

import structlog

from nightrun.messages.base import Message
from nightrun.messages.events import Notification, NotificationType
from nightrun.messages.trials import ANSWERS, REQUESTS, TrialAnswer, TrialRequest
from nightrun.model.channels import Channel
from nightrun.runtime.postgres.store import Store
from nightrun_notifier import senders
from nightrun_notifier.delivery import Decide
from nightrun_notifier.leads import LeadFinder
from nightrun_notifier.rules.deliveries import Failure
from nightrun_notifier.rules.incidents import TrialClosed, TrialOpen, ending
from nightrun_notifier.rules.pacing import seconds_between_messages
from nightrun_notifier.rules.rows import TRIAL, Delivery, Notice

# The notifier's own copy may be a moment older than the `apply` that the trial is meant to check.
_CHANNEL = "SELECT body, file FROM gateway.routing_view WHERE kind = 'channels' AND name = $1"
_LONGEST_TRY = timedelta(seconds=30)

log = structlog.get_logger()


class Trials:
    def __init__(self, store: Store, turn: asyncio.Lock, decide: Decide, finder: LeadFinder) -> None:
        self._store, self._turn, self._decide, self._finder = store, turn, decide, finder
        self._asked: asyncio.Queue[str] = asyncio.Queue()

    async def listen(self) -> None:
        async with self._turn:
            await self._store.connection.add_listener(REQUESTS, lambda *notice: self._asked.put_nowait(str(notice[-1])))

    async def run(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            while True:
                try:
                    request = TrialRequest.model_validate_json(await self._asked.get())
                except ValueError as error:
                    log.error("trial_unreadable", error=str(error)[:300])
                else:
                    tasks.create_task(self._serve(request))

    async def _serve(self, request: TrialRequest) -> None:
        await self._answer(TrialAnswer(id=request.id, is_over=False))
        failure = await self._try(request)
        error = failure.error if failure else None
        log.info("trial", channel=request.channel, by=request.by, error=error)
        await self._answer(TrialAnswer(id=request.id, is_over=True, error=error))

    async def _try(self, request: TrialRequest) -> Failure | None:
        async with self._turn:
            rows = await self._store.connection.fetch(_CHANNEL, request.channel)
        if not rows:
            return Failure("the channel was deleted")
        channel, folder = Channel.model_validate_json(rows[0]["body"]), Path(rows[0]["file"]).parent
        channel = channel.model_copy(update={"timeout": min(channel.timeout, _LONGEST_TRY)})
        if channel.email and not channel.email.to:
            return Failure("the channel has no addresses in `to`")
        now, key = datetime.now(UTC), f"nightrun-trial-{request.id}"
        text = f"This is a trial of the channel {request.channel}, sent by {request.by}. Nothing is wrong."
        # No monitor takes a SUCCESS for a fault.
        trial = Notification(id=0, time=now, type=NotificationType.SUCCESS, reason=TRIAL, job="", message=text)
        notice = Notice(notification=trial, incident=key, leads=await self._finder.find(trial, output=False))
        delivery = Delivery(0, now, request.channel, notice)
        if not channel.pagerduty:
            return await senders.send(channel, delivery, folder)

        await self._tell(TrialOpen(channel=request.channel, incident=key, until=now + 2 * channel.timeout))
        if failure := await senders.send(channel, delivery, folder):
            if not failure.may_have_arrived:
                await self._tell(TrialClosed(incident=key))
            return failure
        await asyncio.sleep(seconds_between_messages(channel.kind))
        resolve = replace(delivery, notice=ending(key, now, TRIAL, "", "The trial is over"))
        if failure := await senders.send(channel, resolve, folder):
            return Failure(f"the trial's incident was opened, but resolving it must be tried again: {failure.error}")
        await self._tell(TrialClosed(incident=key))
        return None

    async def _tell(self, message: Message) -> None:
        async with self._turn:
            await self._decide([message], "trial", [])

    async def _answer(self, answer: TrialAnswer) -> None:
        async with self._turn:
            await self._store.connection.execute("SELECT pg_notify($1, $2)", ANSWERS, answer.model_dump_json())
