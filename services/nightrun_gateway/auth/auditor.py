"""Puts in the audit trail what never becomes a command."""

import asyncio
import json
import re
import time
import uuid
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass

from fastapi import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from nightrun.messages.audit import Deed, Record
from nightrun.runtime.postgres.database import UNAVAILABLE
from nightrun_gateway.intake.relay import Relay

STRANGER = "(unknown)"
"""No token, job or person has such a name."""
BURST = 30
SECONDS_FOR_ANOTHER = 300.0

_PATIENCE = 2.0
_LONGEST_MESSAGE = 500
_CHANGES_NOTHING = re.compile(r"(GET|HEAD|OPTIONS) .*|POST /api/v1/(what-if|ping|signout|login)", re.DOTALL)


@dataclass
class Allowance:
    """A token bucket, which counts what it turns down."""

    left: float = BURST
    at: float = 0.0
    left_out: int = 0

    def take(self, now: float) -> int | None:
        """None if it is used up. Otherwise, how many were turned down since the last one that was not."""
        self.left, self.at = min(BURST, self.left + (now - self.at) / SECONDS_FOR_ANOTHER), now
        if self.left < 1:
            self.left_out += 1
            return None
        self.left -= 1
        left_out, self.left_out = self.left_out, 0
        return left_out


class Auditor:
    def __init__(self, relay: Relay) -> None:
        self._relay = relay
        self._allowances: dict[tuple[Deed, str | None, bool], Allowance] = defaultdict(Allowance)

    async def accepted(self, request: Request, by: str, deed: Deed, message: str, **fields: str) -> None:
        await self._relay.tell(_entry(request, by, deed, True, message, dict(fields)))

    async def refused(self, request: Request, by: str, deed: Deed, message: str, **fields: str) -> None:
        """A refusal stands whether or not it can be recorded. Those of callers with no credential are bounded."""
        told: dict[str, str | int] = dict(fields)
        if "actor" not in request.scope.get("state", ()):
            # A flood of one kind leaves the others their own allowances.
            left_out = self._allowances[deed, fields.get("via"), by == STRANGER].take(time.monotonic())
            if left_out is None:
                return
            if left_out:
                told["not_recorded_before"] = left_out
        with suppress(TimeoutError, *UNAVAILABLE):
            async with asyncio.timeout(_PATIENCE):
                await self._relay.tell(_entry(request, by, deed, False, message, told))


def _entry(request: Request, by: str, deed: Deed, accepted: bool, message: str, fields: dict[str, str | int]) -> Record:
    if request.client:
        fields["address"] = _plain(request.client.host)[:64]
    fields = {name: _plain(value) if isinstance(value, str) else value for name, value in fields.items()}
    return Record(id=uuid.uuid4().hex, by=by, deed=deed, fields=fields, accepted=accepted, message=_plain(message))


def _plain(text: str) -> str:
    return "".join(each if each.isprintable() else "?" for each in text[:_LONGEST_MESSAGE])


class RefusalMiddleware:
    """Records each change that is answered with 401 or 403, whichever check or route said so."""

    def __init__(self, app: ASGIApp, auditor: Auditor) -> None:
        self._app, self._auditor = app, auditor

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        path = scope["path"]
        is_api = path.startswith("/api/") and path != "/api/v1/docs"
        if not is_api or _CHANGES_NOTHING.fullmatch(f"{scope['method']} {path}"):
            await self._app(scope, receive, send)
            return
        held: list[Message] = []

        async def watched(message: Message) -> None:
            if held or message.get("status") in (401, 403):
                held.append(message)
            else:
                await send(message)

        await self._app(scope, receive, watched)
        if held:
            actor, reason = scope["state"].get("actor"), json.loads(held[1]["body"])["detail"]
            asked = f"{scope['method'][:10]} {_without_secrets(path)}"
            await self._auditor.refused(Request(scope), actor.name if actor else STRANGER, "request", reason, to=asked)
        for message in held:
            await send(message)


def _without_secrets(path: str) -> str:
    """Somebody may have typed a token where a name belongs."""
    return "/".join(part if re.fullmatch(r"[a-z0-9-]{0,24}", part) else "***" for part in path.split("/")[:8])
