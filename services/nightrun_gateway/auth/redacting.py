"""Holds a team's caller to what the route's rule lets a team see."""

import asyncio
from typing import Any

from fastapi import Request, Response
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from nightrun.errors import NightrunError
from nightrun.garbage_collection import collections_put_off
from nightrun.runtime.postgres.database import UNAVAILABLE
from nightrun_gateway.api.errors import plainly
from nightrun_gateway.auth.route_rules import Teams
from nightrun_queries.visibility.redaction import Redactor
from nightrun_queries.visibility.sight import Sight, Sights
from nightrun_queries.visibility.views import VIEWS

_REDACTED = (Teams.REDACTED, Teams.REDACTED_BY_JOB)


class RedactionMiddleware:
    """It stands behind `AuthMiddleware`, which has found the caller and the route."""

    def __init__(self, app: ASGIApp, sights: Sights) -> None:
        self._app, self._sights = app, sights

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        answer, actor = self._app, scope["state"].get("actor")
        if actor and actor.teams and not actor.rights.everywhere("operator"):
            request = Request(scope, receive)
            try:
                answer = await self._for_a_team(request)
            except (NightrunError, *UNAVAILABLE) as error:
                answer = await plainly(request, error)
        await answer(scope, receive, send)

    async def _for_a_team(self, request: Request) -> ASGIApp:
        teams = request.state.route.rule.teams
        if teams not in (Teams.OWN_JOB, *_REDACTED):
            return self._app
        sight, jobs = await self._sights.of(request.state.actor.rights), request.query_params.getlist("job")
        if teams in _REDACTED:
            is_own = teams is Teams.REDACTED_BY_JOB and all(sight.reads.has("jobs", job) for job in jobs)
            return await self._redacted(request, sight, is_own)
        for job in jobs:
            sight.require("jobs", job)
        return self._app

    async def _redacted(self, request: Request, sight: Sight, is_own: bool) -> Response:
        sent: list[Message] = []

        async def keep(message: Message) -> None:
            sent.append(message)

        method = "GET" if request.method == "HEAD" else request.method
        await self._app({**request.scope, "method": method}, request.receive, keep)
        body, headers = b"".join(each.get("body", b"") for each in sent), MutableHeaders(scope=sent[0])
        del headers["content-length"]
        if (status := sent[0]["status"]) < 300:
            body = await asyncio.to_thread(_redact, body, request.state.route.answer, sight, is_own)
        return Response(body, status, headers)


def _redact(body: bytes, kind: Any, sight: Sight, is_own: bool) -> bytes:
    with collections_put_off():
        return Redactor(VIEWS, sight).shown_json(body, kind, is_own=is_own)
