"""The part of the HTTP API that reports on channels."""

from fastapi import APIRouter

from nightrun.reports.channels import ChannelReport
from nightrun_gateway.api.backend import Uses
from nightrun_queries.channels import read_channels

router = APIRouter()


@router.get("/channels")
async def channels(backend: Uses) -> list[ChannelReport]:
    return await read_channels(backend.pool)
