import asyncio
from contextlib import suppress

import pytest

from nightrun.runtime.tasks import Tasks


def test_a_task_that_retries_past_its_cancellation_does_not_keep_a_failed_service_alive():
    async def retries():
        with suppress(asyncio.CancelledError):
            await asyncio.Event().wait()
        await asyncio.Event().wait()

    async def fails():
        raise ConnectionError

    async def service():
        async with Tasks() as tasks:
            tasks.create_task(retries())
            tasks.create_task(fails())

    async def outcome():
        [done], _ = await asyncio.wait([asyncio.create_task(service())], timeout=30)
        done.result()

    with pytest.raises(ExceptionGroup) as failure:
        asyncio.run(outcome())
    assert failure.group_contains(ConnectionError)
