"""The part of the HTTP API that takes commands."""

import asyncio
import uuid
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext
from datetime import UTC, datetime, timedelta

from fastapi import APIRouter, HTTPException, Request
from pydantic_core import from_json

from nightrun.errors import NightrunError, Unreachable
from nightrun.messages.commands import Change, Command, Envelope, Rollback, parse_command
from nightrun.messages.replies import FullReply
from nightrun_gateway.api.backend import Caller, Uses
from nightrun_gateway.auth.permits import run_is_over

MAX_BODY_BYTES = 256 * 1024 * 1024
_MAX_OTHERS_BYTES = 16 * 1024 * 1024
"""Only an editor sends an estate. What others send is refused before it can fill the memory."""
EXPIRES_AFTER = timedelta(seconds=20)
NO_ANSWER = "no answer came in time, so the outcome is unknown; the command will not act later"
_EXTRA_PER_MEGABYTE = timedelta(seconds=5)
_EXTRA_FOR_A_ROLLBACK = timedelta(seconds=35)
"""Its few bytes may restore a whole estate."""
_LATE_ANSWER = timedelta(seconds=2)
_MAX_REPEAT_BYTES = 2**20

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
    except ValueError as error:
        raise NightrunError(f"the body is not a JSON object: {error}") from None
    except TypeError:
        raise NightrunError("the body is not a JSON object") from None
    return parse_command(fields)


@router.post("/commands")
async def command(request: Request, backend: Uses, actor: Caller) -> FullReply:
    """Takes the same JSON as `nightrun.commands`, where `id` may be left out, and answers once it is decided."""
    most = MAX_BODY_BYTES if actor.rights.somewhere("editor") else _MAX_OTHERS_BYTES
    body = await read_body(request, _MAX_REPEAT_BYTES if actor.is_over else most)
    # An estate takes seconds to parse, in which other requests are to be served.
    envelope, asked = await asyncio.to_thread(_parsed, body) if len(body) > 2**20 else _parsed(body)
    deadline = datetime.now(UTC) + EXPIRES_AFTER + _EXTRA_PER_MEGABYTE * (len(body) / 2**20)
    deadline += _EXTRA_FOR_A_ROLLBACK * isinstance(asked, Rollback)
    expires = min(deadline, envelope.expires or deadline)
    submit = actor.submits(envelope.id, asked, expires)
    # The command whose reply was lost may be the one that ended the run.
    if actor.is_over and not await backend.relay.was_given(submit.id):
        raise run_is_over(actor)
    async with (
        answered_by(deadline, NO_ANSWER),
        backend.change_lock.take() if isinstance(asked, Change) else nullcontext(),
    ):
        return await backend.relay.ask(submit)
