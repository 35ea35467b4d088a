"""A POST of JSON."""

import re
import time
from base64 import b64encode
from email.utils import mktime_tz, parsedate_tz
from urllib.parse import SplitResult, quote

import aiohttp
from yarl import URL

from nightrun.model.channels import Webhook
from nightrun_notifier.rules.deliveries import Failure
from nightrun_notifier.rules.rows import Notice
from nightrun_notifier.senders.access import Access
from nightrun_notifier.senders.wording import as_json

_NOT_NOW = (408, 425, 429)
_WRONG_SET_UP = (401, 403, 404, 405, 407, 410, 421)
"""They are about the URL or the login, which can be mended."""
_FORBIDDEN = 403
"""A firewall may say it of one message's text."""
_UNFIT_FOR_A_URL = re.compile(r"[^A-Za-z0-9._~!$&'()*+,;=:@/?%\[\]-]|%(?![0-9A-Fa-f]{2})")


async def send(hook: Webhook, notice: Notice, access: Access) -> None:
    url, user, password = access.endpoint(hook.url, "http", "https")
    headers = {"content-type": "application/json", "user-agent": "nightrun"}
    if user:
        headers["authorization"] = "Basic " + b64encode(f"{user}:{password}".encode()).decode()
    headers |= {name.lower(): access.expand(value) for name, value in hook.headers.items()}
    headers["idempotency-key"] = str(notice.notification.id)
    tls = await access.tls(hook.ca_file)
    async with (
        aiohttp.ClientSession(headers={name.title(): value for name, value in headers.items()}) as session,
        session.post(
            _as_written(url), data=as_json(notice), ssl=tls, allow_redirects=False, timeout=aiohttp.ClientTimeout()
        ) as response,
    ):
        status, pause = response.status, _seconds_in(response.headers.get("Retry-After", ""))
    if 300 <= status < 400:
        raise Failure(f"HTTP {status}: redirects are not followed, so give the final URL")
    if status >= 400:
        is_final = status < 500 and status not in (*_NOT_NOW, *_WRONG_SET_UP)
        raise Failure(f"HTTP {status}", is_final, aside=status == _FORBIDDEN and not pause, retry_after=pause)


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
