"""The client for programs without an event loop."""

import asyncio
from collections.abc import Callable
from typing import Any

from nightrun.client.client import Client
from nightrun.client.delivery import Delivery
from nightrun.messages.replies import Reply


class BlockingClient:
    """Takes the same options as `Client`."""

    def __init__(self, client: Client) -> None:
        self._client = client

    def command(self, verb: str, /, **fields: Any) -> Reply:
        return asyncio.run(self._client.command(verb, **fields))

    def consume(
        self, handler: Callable[[Delivery], object], name: str | None = None, *, queue: bool = False, **options: Any
    ) -> None:
        """Until Ctrl-C. The handler runs in a thread, so a slow one is not taken for dead."""
        if queue and name is None:
            raise ValueError("a queue needs a name")
        opening = self._client.queue(name, **options) if queue and name else self._client.subscribe(name, **options)

        async def run() -> None:
            async with opening as subscription:
                await subscription.consume(lambda delivery: asyncio.to_thread(handler, delivery))

        asyncio.run(run())
