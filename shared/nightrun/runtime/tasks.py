"""The tasks of a service, which ends when one of them fails."""

import asyncio
from collections.abc import Coroutine
from typing import Any, TypeVar

SECONDS_TO_END = 3.0
_Result = TypeVar("_Result")


class Tasks(asyncio.TaskGroup):
    """It leaves behind a task that does not end when it is cancelled, where `TaskGroup` would wait for ever.

    A library may raise an error of its own in place of the cancellation, as when its connection has just been lost. A
    task that retries after such errors then goes on, and would keep alive a service that no longer decides.
    """

    def create_task(self, coro: Coroutine[Any, Any, _Result], **options: Any) -> asyncio.Task[_Result]:  # type: ignore[override]
        return super().create_task(_with_bounded_end(coro), **options)


async def _with_bounded_end(work: Coroutine[Any, Any, _Result]) -> _Result:
    task = asyncio.create_task(work)
    try:
        return await asyncio.shield(task)
    finally:
        if task.cancel():
            await asyncio.wait([task], timeout=SECONDS_TO_END)
