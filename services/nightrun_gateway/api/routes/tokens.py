"""The part of the HTTP API that makes, lists and revokes named tokens."""

import uuid
from datetime import UTC, datetime

from fastapi import APIRouter

from nightrun.messages.replies import Reply
from nightrun.model.values import Text
from nightrun.reports.access import TokenReport
from nightrun_gateway.api.backend import Backend, Caller, Uses
from nightrun_gateway.api.routes.commands import EXPIRES_AFTER, NO_ANSWER, answered_by
from nightrun_gateway.auth.actors import Actor, digest_of, new_secret
from nightrun_gateway.rules.access import PREFIX, CreateToken, OnTokens, Revocable, RevokeToken
from nightrun_queries.access import read_tokens

router = APIRouter()


class NewToken(Reply):
    token: str | None
    """Shown this once."""


@router.get("/tokens")
async def tokens(backend: Uses) -> list[TokenReport]:
    """The named tokens, without their secrets. For an admin."""
    return await read_tokens(backend.pool)


@router.post("/tokens")
async def create_token(backend: Uses, actor: Caller, asked: CreateToken) -> NewToken:
    """Makes a named token. For an admin."""
    token = new_secret(PREFIX)
    reply = await _ask(backend, actor, asked, digest_of(token))
    return NewToken(
        id=reply.id,
        accepted=reply.accepted,
        message=reply.message,
        code=reply.code,
        token=token if reply.accepted else None,
    )


@router.delete("/tokens/{name}")
async def revoke_token(backend: Uses, actor: Caller, name: Revocable, comment: Text | None = None) -> Reply:
    """Revokes a token, and ends its sessions. For an admin."""
    return await _ask(backend, actor, RevokeToken(name=name, comment=comment))


async def _ask(backend: Backend, actor: Actor, command: OnTokens, digest: str = "") -> Reply:
    deadline = datetime.now(UTC) + EXPIRES_AFTER
    submit = actor.submits(uuid.uuid4().hex, command, deadline)
    async with answered_by(deadline, NO_ANSWER):
        return await backend.relay.ask(submit.model_copy(update={"digest": digest}))
