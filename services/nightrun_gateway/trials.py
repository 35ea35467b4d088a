"""Asks the notifier to send a trial to a channel, and waits for the outcome."""

import asyncio
import uuid
from typing import Any

from nightrun.errors import Unreachable
from nightrun.messages.trials import ANSWERS, REQUESTS, TrialAnswer, TrialRequest
from nightrun.reports.channels import TrialReport
from nightrun_gateway.intake.relay import Relay

_TO_BEGIN, _TO_END = 10.0, 70.0


class Trials:
    def __init__(self, relay: Relay) -> None:
        self._relay = relay
        self._waiting: dict[str, asyncio.Queue[TrialAnswer]] = {}

    async def send(self, channel: str, by: str) -> TrialReport:
        request = TrialRequest(id=uuid.uuid4().hex, channel=channel, by=by)
        answers = self._waiting[request.id] = asyncio.Queue()
        try:
            await self._relay.listen_to(ANSWERS, self._note)
            await self._relay.write("SELECT pg_notify($1, $2)", REQUESTS, request.model_dump_json())
            answer = await asyncio.wait_for(answers.get(), _TO_BEGIN)
            while not answer.is_over:
                answer = await asyncio.wait_for(answers.get(), _TO_END)
        except TimeoutError:
            raise Unreachable("the notifier gave no answer: see that it is running, with `nightrun doctor`") from None
        finally:
            del self._waiting[request.id]
        return TrialReport(channel=channel, delivered=answer.error is None, error=answer.error)

    def _note(self, _connection: Any, _pid: int, _channel: str, payload: object) -> None:
        answer = TrialAnswer.model_validate_json(str(payload))
        if answers := self._waiting.get(answer.id):
            answers.put_nowait(answer)
