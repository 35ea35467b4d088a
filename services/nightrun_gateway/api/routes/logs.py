"""The part of the HTTP API that gives jobs' output."""

from typing import Annotated, Literal

from fastapi import APIRouter, Query, Response

from nightrun.messages.agent import LOG_CHUNK
from nightrun.messages.commands import JobReference
from nightrun.model.values import Text
from nightrun_gateway.api.backend import Number, Uses
from nightrun_queries.runs import read_started_try

router = APIRouter()


@router.get("/logs", response_class=Response)
async def logs(
    backend: Uses,
    job: JobReference,
    run: Number = None,
    try_number: Annotated[int | None, Query(alias="try", ge=1, lt=2**31)] = None,
    item: Text | None = None,
    item_number: Annotated[int | None, Query(ge=1, lt=2**31)] = None,
    stream: Literal["stdout", "stderr"] = "stdout",
    offset: Annotated[int, Query(ge=0, lt=2**63)] = 0,
    length: Annotated[int, Query(ge=0, le=LOG_CHUNK)] = LOG_CHUNK,
) -> Response:
    """Up to 512 KiB of a try's output.

    Headers name the run and try, the size so far, whether the try has ended, and the offset to ask for next.
    Of a list, it is the output of the item that is named, or else of one that has not succeeded, if there is one.
    """
    found = await read_started_try(backend.pool, job, run, try_number, item, item_number)
    reply = await backend.logs.pull(found.agent, found.id, stream, offset, length)
    headers = {"Run": found.run, "Try": found.number, "Size": reply.size, "Ended": int(reply.ended)}
    headers["Next"] = reply.resumes or offset + len(reply.data)
    if found.item_number:
        headers["Item"] = found.item_number
    named = {f"Nightrun-{name}": str(value) for name, value in headers.items()}
    return Response(reply.data, headers=named, media_type="application/octet-stream")
