"""The part of the HTTP API that takes commands."""

import asyncio
import uuid
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager, nullcontext
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from fastapi import APIRouter, HTTPException, Request
from pydantic_core import from_json, to_json

from nightrun.errors import NightrunError, Unreachable
from nightrun.garbage_collection import collections_put_off
from nightrun.messages.commands import Apply, Change, Envelope, Rollback
from nightrun.messages.replies import FullReply
from nightrun_gateway.api.backend import Caller, Uses
from nightrun_gateway.auth.actors import Actor
from nightrun_gateway.auth.permits import run_is_over
from nightrun_gateway.intake.known_jobs import KnownJobs, parse_knowing
from nightrun_gateway.intake.known_loads import Known, KnownLoads, Reading, take_reading
from nightrun_gateway.rules.commands import Submit

MAX_BODY_BYTES = 256 * 1024 * 1024
_MAX_OTHERS_BYTES = 16 * 1024 * 1024
"""Only an editor sends an estate. What others send is refused before it can fill the memory."""
EXPIRES_AFTER = timedelta(seconds=20)
NO_ANSWER = "no answer came in time, so the outcome is unknown; the command will not act later"
_EXTRA_PER_MEGABYTE = timedelta(seconds=5)
_EXTRA_IF_STORED = timedelta(seconds=35)
"""The few bytes of a rollback, or of a digest, may stand for a whole estate."""
_LATE_ANSWER = timedelta(seconds=2)
_MAX_REPEAT_BYTES = _LARGE_BYTES = 2**20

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


class _Request(NamedTuple):
    submit: Submit
    deadline: datetime
    """By which it must be answered."""
    reading: Reading | None
    is_recalled: bool
    """Whether its load is one that was sent before."""


def _parsed(body: bytearray, actor: Actor, jobs: KnownJobs, loads: KnownLoads) -> _Request:
    try:
        fields = {"id": uuid.uuid4().hex} | from_json(body)
    except ValueError as error:
        raise NightrunError(f"the body is not a JSON object: {error}") from None
    except TypeError:
        raise NightrunError("the body is not a JSON object") from None
    reading = take_reading(fields)
    recalled = loads.recall(actor.name, reading.digest) if reading and "load" not in fields else None
    envelope, asked = parse_knowing(jobs, fields | {"load": {}} if recalled else fields)
    if recalled:
        reading, asked = recalled.reading, asked.model_copy(update={"load": recalled.load})
    deadline = datetime.now(UTC) + EXPIRES_AFTER + _EXTRA_PER_MEGABYTE * (len(body) / 2**20)
    deadline += _EXTRA_IF_STORED * (bool(recalled) or isinstance(asked, Rollback))
    own = {key: value for key, value in fields.items() if key not in Envelope.model_fields}
    as_sent = to_json(own).decode() if isinstance(asked, Apply) else ""
    submit = actor.submits(envelope.id, asked, min(deadline, envelope.expires or deadline), as_sent)
    return _Request(submit, deadline, reading, bool(recalled))


@router.post("/commands")
async def command(request: Request, backend: Uses, actor: Caller) -> FullReply:
    """Takes the same JSON as `nightrun.commands`, where `id` may be left out, and answers once it is decided."""
    is_editor = actor.rights.somewhere("editor")
    most = MAX_BODY_BYTES if is_editor else _MAX_OTHERS_BYTES
    body = await read_body(request, _MAX_REPEAT_BYTES if actor.is_over else most)
    intake = backend.intake if is_editor else None
    loads = intake.loads if intake else KnownLoads()
    with ExitStack() as until_answered:
        if len(body) > _LARGE_BYTES:
            if is_editor:
                until_answered.enter_context(collections_put_off())
            # An estate takes seconds to parse, in which other requests are to be served.
            parsed = await asyncio.to_thread(_parsed, body, actor, intake.parsed_jobs() if intake else {}, loads)
        else:
            parsed = _parsed(body, actor, {}, loads)
        submit, deadline, reading, is_recalled = parsed
        if is_recalled or (is_editor and isinstance(submit.command, Rollback)):
            until_answered.enter_context(collections_put_off())
        # The command whose reply was lost may be the one that ended the run.
        if actor.is_over and not await backend.relay.was_given(submit.id):
            raise run_is_over(actor)
        async with (
            answered_by(deadline, NO_ANSWER),
            backend.change_lock.take() if isinstance(submit.command, Change) else nullcontext(),
        ):
            reply = await backend.relay.ask(submit)
    if reading and is_recalled:
        return reply.model_copy(update={"problems": reading.warnings + reply.problems})
    if reading and intake and reply.accepted and isinstance(submit.command, Apply) and not submit.command.dry_run:
        intake.keep_load(actor.name, Known(reading, submit.command.load, len(body)))
    return reply
