"""What one try needs to reach a channel: its secrets, its address and whom to trust."""

import asyncio
import os
import re
import ssl
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple
from urllib.parse import SplitResult, quote, unquote, urlsplit

from nightrun.model.channels import SECRET, is_schedulers_own, split_login
from nightrun_notifier.rules.deliveries import Failure


class Endpoint(NamedTuple):
    url: SplitResult
    user: str
    password: str


class Access:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._masks: dict[str, str] = {}

    def expand(self, text: str) -> str:
        return SECRET.sub(lambda found: self.secret(found[1]), text)

    def secret(self, variable: str) -> str:
        if is_schedulers_own(variable) or variable not in os.environ:
            raise Failure(f"${{{variable}}} is not set in the notifier's environment")
        value = os.environ[variable]
        parts = [value]
        # An error may quote only a part of a secret that is a whole URL.
        with suppress(ValueError):
            if (url := urlsplit(value)).netloc:
                parts += [url.hostname or "", url.username or "", url.password or "", url.path.strip("/"), url.query]
        for part in filter(None, parts):
            spellings = (part, part.strip(), unquote(part), quote(part), quote(part, safe=""), repr(part)[1:-1])
            self._masks |= dict.fromkeys(filter(None, spellings), f"${{{variable}}}")
        return value

    def masked(self, text: str) -> str:
        if not self._masks:
            return text
        longest_first = "|".join(map(re.escape, sorted(self._masks, key=len, reverse=True)))
        return re.sub(longest_first, lambda found: self._masks[found[0]], text)

    def endpoint(self, written: str, *schemes: str) -> Endpoint:
        """The login is taken out first, so that a secret password may hold any character."""
        rest, user, password = split_login(written)
        rest, inner_user, inner_password = split_login(self.expand(rest).strip())
        try:
            url = urlsplit(rest)
            is_sound = url.scheme in schemes and url.hostname and url.port != 0
        except ValueError:
            is_sound = False
        if not is_sound:
            raise Failure(f"with its secrets filled in, the URL is not a valid {schemes[0]} one")
        return Endpoint(
            url,
            self.expand(unquote(user)) or unquote(inner_user),
            self.expand(unquote(password)) or unquote(inner_password),
        )

    def path(self, written: str) -> Path:
        return self.folder / self.expand(written)

    async def tls(self, ca_file: str | None) -> ssl.SSLContext:
        if ca_file is None:
            return await asyncio.to_thread(_system_trust)
        return await asyncio.to_thread(ssl.create_default_context, cafile=self.path(ca_file))


@cache
def _system_trust() -> ssl.SSLContext:
    return ssl.create_default_context()
