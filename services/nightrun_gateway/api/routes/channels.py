"""The part of the HTTP API that reports on channels, and tests them."""

from fastapi import APIRouter, Request

from nightrun.errors import Forbidden, NotFound, did_you_mean
from nightrun.model.values import Frozen, Name
from nightrun.reports.channels import ChannelReport, TrialReport
from nightrun_gateway.api.backend import Caller, Uses
from nightrun_gateway.api.parameters import Sees
from nightrun_queries.channels import read_channels

router = APIRouter()


class ChannelToTest(Frozen):
    channel: Name


@router.get("/channels")
async def channels(backend: Uses) -> list[ChannelReport]:
    return await read_channels(backend.pool)


@router.post("/channels/test")
async def send_trial(asked: ChannelToTest, request: Request, backend: Uses, actor: Caller, sight: Sees) -> TrialReport:
    """Has the notifier send a trial to the channel, and says how that went. 503 if no notifier answers."""
    name = asked.channel
    if not sight.acts.has("channels", name):
        raise Forbidden(sight.acts.lacks("channels", name))
    defined = [row.channel for row in await read_channels(backend.pool) if row.kind]
    if name not in defined:
        known = (each for each in defined if sight.reads.has("channels", each))
        raise NotFound(f"there is no channel {name}{did_you_mean(name, known)}")
    await backend.auditor.accepted(request, actor.name, "test-channel", f"asked for a trial of {name}", channel=name)
    return await backend.trials.send(name, actor.name)
