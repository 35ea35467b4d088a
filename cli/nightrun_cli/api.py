"""Talks to the gateway. It keeps to the standard library, as scripts call the CLI in loops."""

import json
import os
import ssl
import time
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import suppress
from email.message import Message
from http.client import HTTPException, InvalidURL
from typing import TYPE_CHECKING, Any, Self
from urllib.error import URLError
from urllib.parse import urlencode

from nightrun import trust
from nightrun.errors import Expired, NightrunError, Refused, Unreachable
from nightrun.job_process import job_tokens
from nightrun.job_process.job_secrets import secret_in
from nightrun.logins import LOGIN_PREFIX
from nightrun_cli import saved_logins
from nightrun_infra.home.folder import Home

if TYPE_CHECKING:
    import click

_PATIENCE = 60.0
_OUTAGE_WAITED_OUT = 120.0
_SECONDS_PER_BYTE = 10 / 2**20

# For how many seconds a request is tried again.
_IF_MAYBE_DOWN = 5.0
_IF_RESTARTING = 25.0
"""Longer than a command takes to expire, so that none acts after we have given up."""
_WITHIN_A_JOB = 300.0

_NOT_NOW = (502, 503, 504)


class _NotSent(Unreachable):
    """The request has not reached the gateway."""


class _NoAnswer(Unreachable):
    """The request may have reached the gateway."""


class _NotNow(Unreachable):
    """The gateway says that what stands behind it does not answer."""


class Api:
    def __init__(
        self,
        url: str,
        token: str,
        patience: float = _PATIENCE,
        *,
        retries: bool = True,
        home: Home | None = None,
        browser_url: str | None = None,
    ) -> None:
        self.url, self._token, self._patience = url.rstrip("/"), token, patience
        self.browser_url = browser_url or self.url
        self._retries, self.home = retries, home
        self._is_job = job_tokens.is_in(token) or bool(os.environ.get("NIGHTRUN_RUN"))
        self._was_there = False
        self.encode: Callable[[Any], bytes] = lambda fields: json.dumps(fields, ensure_ascii=False).encode()
        """A caller that has loaded a quicker way to write JSON may put that here."""

    @classmethod
    def current(cls, patience: float = _PATIENCE, *, retries: bool = True, token: str = "") -> Self:
        """With the token given, or else NIGHTRUN_TOKEN, or else the saved login, or else the home's admin token."""
        token = token or os.environ.get("NIGHTRUN_TOKEN", "").strip()
        if not (token.isascii() and token.isprintable()):
            raise NightrunError("NIGHTRUN_TOKEN holds a character that no token has. Copy it again.")
        if not (url := os.environ.get("NIGHTRUN_URL")):
            if job_tokens.is_in(token):
                raise NightrunError(
                    "This job has no NIGHTRUN_URL, so its token was sent nowhere. "
                    "Give its agent the gateway's address as NIGHTRUN_URL."
                )
            local = (home := Home.current()).config()
            token = token or saved_logins.token_for(local.url, home) or local.secrets.token
            return cls(local.url, token, patience, retries=retries, home=home, browser_url=local.browser_url)
        if not url.startswith(("http://", "https://")):
            raise NightrunError(f"NIGHTRUN_URL must begin with http:// or https://, and is {url}")
        if not (token := token or saved_logins.token_for(url, None)):
            raise NightrunError(
                "NIGHTRUN_URL is set, but NIGHTRUN_TOKEN is not. Set it to your token, or run `nightrun login`."
            )
        return cls(url, token, patience, retries=retries)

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
        return self._request("GET", _with_query(path, query), None, repeatable=True)

    def delete(self, path: str, **query: object) -> Any:
        return json.loads(self._request("DELETE", _with_query(path, query), None, repeatable=False)[0])

    def command(self, fields: dict[str, Any]) -> dict[str, Any]:
        """Every try has the same id, so it acts once."""
        began = time.monotonic()
        while True:
            reply: dict[str, Any] = self.post("commands", {"id": os.urandom(16).hex()} | fields, repeatable=True)
            # One that expired in an outage has done nothing and never will, so a job may give it anew.
            has_expired = reply.get("code") == Expired.code
            if not (has_expired and self._is_job and time.monotonic() - began < _WITHIN_A_JOB):
                return reply
            time.sleep(1)

    def post(self, path: str, fields: dict[str, Any], *, repeatable: bool = False) -> Any:
        if name := secret_in(fields, os.environ):
            raise Refused(
                f"The command holds this job's secret {name}, which every viewer could read. It was not sent."
            )
        try:
            body = self.encode(fields)
        except ValueError:
            raise NightrunError("An argument or a file's name is not valid UTF-8.") from None
        return json.loads(self._request("POST", path, body, repeatable=repeatable)[0])

    def _request(self, method: str, path: str, body: bytes | None, *, repeatable: bool) -> tuple[bytes, Message]:
        """One that is not `repeatable` is tried again only while it has not been sent."""
        began, pause, was_sent = time.monotonic(), 0.05, False
        while True:
            try:
                return self._try(method, path, body)
            except (_NotSent, _NoAnswer, _NotNow) as error:
                was_sent |= not isinstance(error, _NotSent)
                # A person is told what the gateway says. A job has nobody to try again for it.
                is_final = (was_sent and not repeatable) or (isinstance(error, _NotNow) and not self._is_job)
                if is_final or time.monotonic() - began >= self._seconds_to_retry():
                    may_have_acted = was_sent and method != "GET" and not isinstance(error, _NotNow)
                    unknown = " The outcome is unknown: see `nightrun status` before you try again."
                    raise Unreachable(f"{error}{unknown if may_have_acted else ''}") from None
            time.sleep(pause := min(pause * 2, 1))

    def _seconds_to_retry(self) -> float:
        if not self._retries:
            return 0
        if self._is_job:
            return _WITHIN_A_JOB
        if self.home:
            from nightrun_infra.supervisor.state import State

            state = State.read(self.home)
            return _IF_RESTARTING if state.is_supervised() and not state.stopping else 0
        return _IF_RESTARTING if self._was_there else _IF_MAYBE_DOWN

    def _try(self, method: str, path: str, body: bytes | None) -> tuple[bytes, Message]:
        headers = {"Authorization": f"Bearer {self._token}", "Content-Type": "application/json"}
        # The token goes to the gateway alone: never to a proxy, nor after a redirect.
        opener, is_tls = urllib.request.OpenerDirector(), self.url.startswith("https:")
        opener.add_handler(
            urllib.request.HTTPSHandler(context=tls_context()) if is_tls else urllib.request.HTTPHandler()
        )
        try:
            request = urllib.request.Request(f"{self.url}/api/v1/{path}", body, headers, method=method)
            with opener.open(request, timeout=self._patience + len(body or b"") * _SECONDS_PER_BYTE) as response:
                content = response.read()
        except URLError as error:
            if isinstance(error.reason, ssl.SSLCertVerificationError):
                raise Unreachable(
                    f"The certificate of {self.url} is refused: {error.reason.verify_message.removesuffix('.')}. "
                    "NIGHTRUN_CA_FILE names the authorities to trust. There, `authority certificate` prints its own."
                ) from None
            cure = "" if os.environ.get("NIGHTRUN_URL") else " Run `nightrun up`."
            raise _NotSent(f"Nightrun does not answer at {self.url}: {error.reason}.{cure}") from None
        except (InvalidURL, ValueError) as error:
            raise Unreachable(f"Nightrun gave no answer at {self.url}: {error}.") from None
        except (OSError, HTTPException) as error:
            self._was_there = True
            raise _NoAnswer(f"Nightrun gave no answer at {self.url}: {error}.") from None
        self._was_there = True
        if response.status == 401 and self._token.startswith(LOGIN_PREFIX):
            raise NightrunError(f"Your login has ended. {saved_logins.AGAIN}")
        if response.status != 200:
            raise _failure(response.status, content, self.url)
        return content, response.headers


def tls_context() -> ssl.SSLContext:
    """Made for each request, as a job's file of authorities changes in a rotation."""
    ca_file = os.environ.get("NIGHTRUN_CA_FILE") or None
    try:
        return trust.client_context(ca_file, os.environ.get("NIGHTRUN_CA"))
    except (OSError, ValueError) as error:
        source = f"NIGHTRUN_CA_FILE ({ca_file})" if ca_file else "NIGHTRUN_CA"
        raise NightrunError(f"Cannot read the certificates in {source}: {error}") from None


def _with_query(path: str, query: dict[str, object]) -> str:
    given = urlencode({key: value for key, value in query.items() if value is not None}, errors="replace")
    return f"{path}?{given}"


def _failure(status: int, content: bytes, url: str) -> NightrunError:
    detail: Any = None
    with suppress(ValueError, KeyError, TypeError):
        detail = json.loads(content)["detail"]
    if status in _NOT_NOW:
        # Without a detail it is a proxy's, which has no gateway to ask.
        return _NotNow(detail) if detail else _NoAnswer(f"{url} answered with HTTP status {status}.")
    detail = detail or f"{url} answered with HTTP status {status}"
    if isinstance(detail, list):
        detail = "; ".join(f"{fault['loc'][-1]}: {fault['msg'].removeprefix('Value error, ')}" for fault in detail)
    return (Unreachable if status >= 500 else Refused if status in (403, 404) else NightrunError)(detail)


def complete_job(_context: "click.Context", _parameter: "click.Parameter", begun: str) -> list[str]:
    with suppress(NightrunError):
        return [row["job"] for row in Api.current(patience=2, retries=False).get("jobs", pattern=begun + "*")]
    return []
