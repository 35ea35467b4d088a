"""The part of the HTTP API that takes commands."""

import asyncio
import uuid
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext
from datetime import UTC, datetime, timedelta

from fastapi import APIRouter, HTTPException, Request
from pydantic_core import from_json

from nightrun.errors import NightrunError, Unreachable
from nightrun.messages.commands import Change, Command, Envelope, parse_command
from nightrun.messages.replies import FullReply
from nightrun_gateway.backend import Caller, Uses

MAX_BODY_BYTES = 256 * 1024 * 1024
EXPIRES_AFTER = timedelta(seconds=20)
NO_ANSWER = "no answer came in time, so the outcome is unknown; the command will not act later"
_EXTRA_PER_MEGABYTE = timedelta(seconds=5)
_LATE_ANSWER = timedelta(seconds=2)

router = APIRouter()


async def read_body(request: Request, most: int) -> bytearray:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > most:
            raise HTTPException(413, f"a request has at most {f'{most >> 20} MiB' if most >> 20 else f'{most} bytes'}")
    return body


@asynccontextmanager
async def answered_by(deadline: datetime, advice: str) -> AsyncIterator[None]:
    """Waits a little past a command's expiry, as the answer to one decided just before it is still on its way."""
    try:
        async with asyncio.timeout((deadline + _LATE_ANSWER - datetime.now(UTC)).total_seconds()):
            yield
    except TimeoutError:
        raise Unreachable(advice) from None


def _parsed(body: bytearray) -> tuple[Envelope, Command]:
    try:
        fields = {"id": uuid.uuid4().hex} | from_json(body)
    except (ValueError, TypeError):
        raise NightrunError("the body is not a JSON object") from None
    return parse_command(fields)


@router.post("/commands")
async def command(request: Request, backend: Uses, actor: Caller) -> FullReply:
    """Takes the same JSON as `nightrun.commands`, where `id` may be left out, and answers once it is decided."""
    body = await read_body(request, MAX_BODY_BYTES)
    # An estate takes seconds to parse, in which other requests are to be served.
    envelope, asked = await asyncio.to_thread(_parsed, body) if len(body) > 2**20 else _parsed(body)
    deadline = datetime.now(UTC) + EXPIRES_AFTER + _EXTRA_PER_MEGABYTE * (len(body) / 2**20)
    expires = min(deadline, envelope.expires or deadline)
    submit = actor.submits(envelope.id, asked, expires)
    async with (
        answered_by(deadline, NO_ANSWER),
        backend.turns.take() if isinstance(asked, Change) else nullcontext(),
    ):
        return await backend.relay.ask(submit)
