"""Gets a try's secrets without holding up any other try."""

import asyncio
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from nightrun.messages.agent import Start
from nightrun.settings import ExecutorSettings
from nightrun_executor.accounts import account_for
from nightrun_executor.reactor import Reactor
from nightrun_executor.secrets.sources import read_secret, refusal
from nightrun_executor.secrets.vault import Vault
from nightrun_executor.tries import CannotStartError

PATIENCE = 10
_STALLED = f"there was no answer within {PATIENCE} s"

Fetched = dict[str, bytes] | CannotStartError


@dataclass(eq=False, slots=True)
class _Fetch:
    start: Start
    done: Callable[[Fetched], None]
    reading: str
    """The name of the secret that it has got to."""


class Fetcher:
    def __init__(self, settings: ExecutorSettings, vault: Vault, reactor: Reactor) -> None:
        self._settings, self._vault, self._reactor = settings, vault, reactor
        self._loop = asyncio.get_running_loop()
        self._timers: dict[_Fetch, asyncio.TimerHandle] = {}
        self._stalled: dict[_Fetch, str] = {}

    def fetch(self, start: Start, done: Callable[[Fetched], None]) -> None:
        """`done` is called once, from the reactor."""
        secrets = start.specification.secrets
        for name, secret in secrets.items():
            # A thread that hangs cannot be ended, so no more are sent after it.
            if secret.file in self._stalled.values():
                self._reactor.soon(partial(done, refusal(name, secret, _STALLED)))
                return
        fetch = _Fetch(start, done, next(iter(secrets)))
        self._timers[fetch] = self._reactor.later(PATIENCE, partial(self._give_up, fetch))
        try:
            # A pool would fill up with threads that hang, and the executor's exit would wait for them.
            threading.Thread(target=self._work, args=(fetch,), name="secrets", daemon=True).start()
        except RuntimeError as error:
            self._reactor.soon(partial(self._returned, fetch, refusal(fetch.reading, secrets[fetch.reading], error)))

    def _work(self, fetch: _Fetch) -> None:
        result: Fetched
        try:
            result = self._read(fetch)
        except CannotStartError as error:
            result = error
        except OSError as error:
            result = CannotStartError(f"the agent cannot note which secrets to mask: {error}")
        with suppress(RuntimeError):  # The loop has closed.
            self._loop.call_soon_threadsafe(self._reactor.soon, partial(self._returned, fetch, result))

    def _read(self, fetch: _Fetch) -> dict[str, bytes]:
        specification, settings = fetch.start.specification, self._settings
        account, values = account_for(specification.owner, settings), {}
        for name, secret in specification.secrets.items():
            fetch.reading = name
            values[name] = read_secret(name, secret, account, (settings.spool, *settings.private_paths))
        self._vault.remember(fetch.start.try_id, values)
        return values

    def _returned(self, fetch: _Fetch, result: Fetched) -> None:
        self._stalled.pop(fetch, None)
        if timer := self._timers.pop(fetch, None):
            timer.cancel()
            fetch.done(result)

    def _give_up(self, fetch: _Fetch) -> None:
        if self._timers.pop(fetch, None):
            name = fetch.reading
            secret = fetch.start.specification.secrets[name]
            if secret.file:
                self._stalled[fetch] = secret.file
            fetch.done(refusal(name, secret, _STALLED))
