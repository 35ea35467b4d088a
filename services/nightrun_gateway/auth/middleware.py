"""Stands before every path, to learn who calls and to hold them to the route's rule."""

import secrets
from collections.abc import Sequence

from fastapi import HTTPException, Request, Response
from fastapi.responses import JSONResponse
from starlette.datastructures import MutableHeaders
from starlette.routing import BaseRoute
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from nightrun.errors import NightrunError
from nightrun.messages.storable import refuse_unstorable
from nightrun.runtime.postgres.database import UNAVAILABLE
from nightrun_gateway.api.backend import API
from nightrun_gateway.api.pages import POLICY, sign_in_page
from nightrun_gateway.auth.actors import Actor, Actors
from nightrun_gateway.auth.permits import CHALLENGE, Routes, permit

_HEADERS = {
    "Content-Security-Policy": POLICY,
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
    "Referrer-Policy": "no-referrer",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def is_from_elsewhere(request: Request) -> bool:
    """Browsers send Sec-Fetch-Site only to HTTPS and loopback. Another port is `same-site`, and so is elsewhere."""
    if site := request.headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none")
    origin = request.headers.get("origin")
    return origin is not None and origin.partition("://")[2] != request.headers.get("host")


class AuthMiddleware:
    def __init__(self, app: ASGIApp, actors: Actors, routes: Sequence[BaseRoute]) -> None:
        self._app, self._actors, self._routes = app, actors, Routes(routes)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        answer = await self._refusal(Request(scope)) or self._app
        await answer(scope, receive, guarded)

    async def _refusal(self, request: Request) -> Response | None:
        path = request.scope["path"]
        request.state.route = route = self._routes.find(request.method, path)
        is_api = path.startswith("/api/") and path != f"{API}/docs"
        if route.rule and route.rule.role is None and request.method != "HEAD":
            return None
        try:
            request.state.actor = actor = await self._identify(request, is_api)
            permit(actor, route)
            for name, value in (("the path", path), *request.query_params.multi_items()):
                refuse_unstorable({name: value})
        except NightrunError as error:
            return JSONResponse({"detail": str(error)}, 400)
        except UNAVAILABLE:
            return JSONResponse({"detail": "the database does not answer"}, 503)
        except HTTPException as error:
            if error.status_code == 401 and not is_api:
                return sign_in_page(request)
            challenge = CHALLENGE if error.status_code == 401 else None
            return JSONResponse({"detail": error.detail}, error.status_code, challenge)
        return None

    async def _identify(self, request: Request, is_api: bool) -> Actor:
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer":
            actor = await self._actors.of(token.strip())
        elif cookie := request.cookies.get(self._actors.cookie):
            if (actor := await self._actors.in_session(cookie)) is None:
                raise HTTPException(401, "the session is over: sign in again")
            _require_the_console(request, is_api, self._actors.key_of(cookie))
        else:
            actor = None
        if actor is None:
            raise HTTPException(401, "the token is missing or not valid")
        return actor


def _require_the_console(request: Request, is_api: bool, key: str) -> None:
    given = request.headers.get("nightrun-console")
    if is_api and given is None:
        raise HTTPException(403, "a session's request needs its key in the header Nightrun-Console")
    if is_api and not secrets.compare_digest((given or "").encode(), key.encode()):
        raise HTTPException(401, "this browser does not have the session's key: sign in again")
    follows_a_link = not is_api and request.method == "GET" and request.headers.get("sec-fetch-dest") == "document"
    if is_from_elsewhere(request) and not follows_a_link:
        raise HTTPException(403, "a session serves only the console's own pages")
