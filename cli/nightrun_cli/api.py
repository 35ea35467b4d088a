"""Talks to the gateway. It keeps to the standard library, as scripts call the CLI in loops."""

import json
import os
import time
import urllib.request
from collections.abc import Iterator
from contextlib import suppress
from email.message import Message
from http.client import HTTPException
from typing import TYPE_CHECKING, Any, Self
from urllib.error import URLError
from urllib.parse import urlencode

from nightrun.errors import NightrunError, Refused, Unreachable
from nightrun.job_secrets import secret_in
from nightrun_infra.home import Home

if TYPE_CHECKING:
    import click

_PATIENCE = 60.0
_OUTAGE_WAITED_OUT = 120.0
_SECONDS_PER_BYTE = 10 / 2**20


class Api:
    def __init__(self, url: str, token: str, patience: float = _PATIENCE) -> None:
        self.url, self._token, self._patience = url.rstrip("/"), token, patience
        # The token goes to the gateway alone: never to a proxy, nor after a redirect.
        self._opener = urllib.request.OpenerDirector()
        self._opener.add_handler(urllib.request.HTTPHandler())
        if url.startswith("https:"):
            self._opener.add_handler(urllib.request.HTTPSHandler())

    @classmethod
    def current(cls, patience: float = _PATIENCE) -> Self:
        token = os.environ.get("NIGHTRUN_TOKEN", "").strip()
        if not (token.isascii() and token.isprintable()):
            raise NightrunError("NIGHTRUN_TOKEN holds a character that no token has. Copy it again.")
        if not (url := os.environ.get("NIGHTRUN_URL")):
            local = Home.current().connection()
            return cls(local.url, token or local.token, patience)
        if not url.startswith(("http://", "https://")):
            raise NightrunError(f"NIGHTRUN_URL must begin with http:// or https://, and is {url}")
        if not token:
            raise NightrunError("NIGHTRUN_URL is set, but NIGHTRUN_TOKEN is not. `nightrun connection` there shows it.")
        return cls(url, token, patience)

    def get(self, path: str, **query: object) -> Any:
        return json.loads(self.get_bytes(path, **query)[0])

    def watch(self, path: str) -> Iterator[Any]:
        """Asks again and again. A run outlives a restart of the scheduler, and so does the wait for it."""
        pause, last_answer = 0.02, time.monotonic()
        while True:
            try:
                yield self.get(path)
                last_answer = time.monotonic()
            except Unreachable as error:
                if time.monotonic() - last_answer > _OUTAGE_WAITED_OUT:
                    raise Unreachable(f"{error}\nThe outcome is unknown.") from None
            time.sleep(pause := min(pause * 1.3, 1))

    def get_bytes(self, path: str, **query: object) -> tuple[bytes, Message]:
        return self._request(_with_query(path, query), None)

    def delete(self, path: str, **query: object) -> Any:
        return json.loads(self._request(_with_query(path, query), None, "DELETE")[0])

    def command(self, fields: dict[str, Any]) -> dict[str, Any]:
        reply: dict[str, Any] = self.post("commands", fields)
        return reply

    def post(self, path: str, fields: dict[str, Any]) -> Any:
        if name := secret_in(fields, os.environ):
            raise Refused(
                f"The command holds this job's secret {name}, which every viewer could read. It was not sent."
            )
        try:
            body = json.dumps(fields, ensure_ascii=False).encode()
        except UnicodeEncodeError:
            raise NightrunError("An argument or a file's name is not valid UTF-8.") from None
        return json.loads(self._request(path, body)[0])

    def _request(self, path: str, body: bytes | None, method: str | None = None) -> tuple[bytes, Message]:
        headers = {"Authorization": f"Bearer {self._token}", "Content-Type": "application/json"}
        try:
            request = urllib.request.Request(f"{self.url}/api/v1/{path}", body, headers, method=method)
            with self._opener.open(request, timeout=self._patience + len(body or b"") * _SECONDS_PER_BYTE) as response:
                content = response.read()
        except URLError as error:
            cure = "" if os.environ.get("NIGHTRUN_URL") else " Run `nightrun up`."
            raise Unreachable(f"Nightrun does not answer at {self.url}: {error.reason}.{cure}") from None
        except (OSError, HTTPException, ValueError) as error:
            unknown = " The outcome is unknown: see `nightrun status` before you try again." if body else ""
            raise Unreachable(f"Nightrun gave no answer at {self.url}: {error}.{unknown}") from None
        if response.status != 200:
            raise _failure(response.status, content, self.url)
        return content, response.headers


def _with_query(path: str, query: dict[str, object]) -> str:
    given = urlencode({key: value for key, value in query.items() if value is not None}, errors="replace")
    return f"{path}?{given}"


def _failure(status: int, content: bytes, url: str) -> NightrunError:
    detail: Any = f"{url} answered with HTTP status {status}"
    with suppress(ValueError, KeyError, TypeError):
        detail = json.loads(content)["detail"]
    if isinstance(detail, list):
        detail = "; ".join(f"{fault['loc'][-1]}: {fault['msg'].removeprefix('Value error, ')}" for fault in detail)
    return (Unreachable if status >= 500 else Refused if status in (403, 404) else NightrunError)(detail)


def complete_job(_context: "click.Context", _parameter: "click.Parameter", begun: str) -> list[str]:
    with suppress(NightrunError):
        return [row["job"] for row in Api.current(patience=2).get("jobs", pattern=begun + "*")]
    return []
