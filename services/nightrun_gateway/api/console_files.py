"""Serves the console's files under a name that changes with them, so that a browser need fetch each only once."""

import hashlib
import re
from importlib.resources import files
from pathlib import Path

from fastapi import APIRouter
from fastapi.responses import HTMLResponse
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from nightrun_gateway.api.statuses import MODULE

FOLDER = Path(str(files("nightrun_gateway") / "console"))
_CONTENTS = [MODULE.encode(), *(file.read_bytes() for file in sorted(FOLDER.rglob("*")) if file.is_file())]
_BUILD = hashlib.sha256(b"\0".join(_CONTENTS)).hexdigest()[:16]
_INDEX = re.sub(r'(href|src)="(\w+\.(?:css|js))"', rf'\1="{_BUILD}/\2"', (FOLDER / "index.html").read_text())
_OF_A_BUILD = re.compile(r"/console/([0-9a-f]{16})/(.+\.(?:css|js))")
_FOR_GOOD = "private, max-age=31536000, immutable"

site = APIRouter(include_in_schema=False)


@site.get("/console/")
async def index() -> HTMLResponse:
    return HTMLResponse(_INDEX)


class BuildMiddleware:
    """Takes the build out of a path. During an upgrade another build's file may be asked for, and that is not kept."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if not (found := _OF_A_BUILD.fullmatch(scope["path"])):
            await self._app(scope, receive, send)
            return

        async def kept(message: Message) -> None:
            if message.get("status") == 200 and found[1] == _BUILD:
                MutableHeaders(scope=message)["Cache-Control"] = _FOR_GOOD
            await send(message)

        await self._app({**scope, "path": f"/console/{found[2]}"}, receive, kept)
