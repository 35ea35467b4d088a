"""One POST, and what its answer means for the message."""

import asyncio
import re
import time
from base64 import b64encode
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from email.utils import mktime_tz, parsedate_tz
from urllib.parse import SplitResult, quote

import aiohttp
from yarl import URL

from nightrun_notifier.rules.deliveries import Failure
from nightrun_notifier.senders.access import Access

_NOT_NOW = (408, 425, 429)
_WRONG_SET_UP = (401, 403, 404, 405, 407, 410, 421)
"""They are about the URL or the login, which can be mended."""
_FORBIDDEN = 403
"""A firewall may say it of one message's text."""
_UNFIT_FOR_A_URL = re.compile(r"[^A-Za-z0-9._~!$&'()*+,;=:@/?%\[\]-]|%(?![0-9A-Fa-f]{2})")
_MAX_ANSWER, _FOR_THE_ANSWER = 2000, 1.0
"""Bytes and seconds. The status counts, even if the rest never comes."""


@dataclass
class Refusal:
    status: int
    retry_after: float
    text: str
    """Never shown whole: whoever defines a channel must not get to read the pages that the notifier can reach."""

    def failure(self, why: str | None = None, *, is_of_set_up: bool = False, may_be_passed: bool = True) -> Failure:
        if self.status < 400:
            return Failure(f"HTTP {self.status}: redirects are not followed, so give the final URL")
        is_final = self.status < 500 and self.status not in (*_NOT_NOW, *_WRONG_SET_UP) and not is_of_set_up
        aside = may_be_passed and self.status == _FORBIDDEN and not self.retry_after
        error = f"HTTP {self.status}: {why}" if why else f"HTTP {self.status}"
        return Failure(error, is_final, aside=aside, retry_after=self.retry_after)


async def post(
    written: str, body: str, access: Access, ca_file: str | None, headers: Mapping[str, str] | None = None
) -> Refusal | None:
    url, user, password = access.endpoint(written, "http", "https")
    sent = {"content-type": "application/json", "user-agent": "nightrun"}
    if user:
        sent["authorization"] = "Basic " + b64encode(f"{user}:{password}".encode()).decode()
    sent |= {name.lower(): value for name, value in (headers or {}).items()}
    data, tls = body.encode(errors="replace"), await access.tls(ca_file)
    try:
        async with (
            aiohttp.ClientSession(headers={name.title(): value for name, value in sent.items()}) as session,
            session.post(
                _as_written(url), data=data, ssl=tls, allow_redirects=False, timeout=aiohttp.ClientTimeout()
            ) as response,
        ):
            if response.status < 300:
                return None
            pause = _seconds_in(response.headers.get("Retry-After", ""))
            return Refusal(response.status, pause, await _start_of(response))
    except aiohttp.ClientResponseError:
        # Its text has the whole URL, which may be the password.
        raise Failure("the answer is not HTTP") from None


async def _start_of(response: aiohttp.ClientResponse) -> str:
    text = b""
    with suppress(aiohttp.ClientError, TimeoutError):
        async with asyncio.timeout(_FOR_THE_ANSWER):
            while more := await response.content.read(_MAX_ANSWER - len(text)):
                text += more
    return text.decode(errors="replace")


def _as_written(url: SplitResult) -> URL:
    """A signature covers the spelling, which aiohttp would normalise. Only what cannot be sent is encoded."""
    path, query = (_UNFIT_FOR_A_URL.sub(lambda found: quote(found[0]), part) for part in (url.path, url.query))
    authority = URL(url.geturl()).raw_authority
    return URL.build(scheme=url.scheme, authority=authority, path=path, query_string=query, encoded=True)


def _seconds_in(retry_after: str) -> float:
    """It holds seconds or a date."""
    if re.fullmatch(r"[0-9]+(\.[0-9]+)?", retry_after.strip()):
        return float(retry_after)
    date = parsedate_tz(retry_after)
    return max(mktime_tz(date) - time.time(), 0) if date else 0
