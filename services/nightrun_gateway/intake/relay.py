"""Brings messages from any gateway to the one that decides, through a table and PostgreSQL's NOTIFY.

A row is deleted only after its message has had its effect, so a gateway that takes over finds all that is unfinished.
That may put a message to the rules twice, which changes nothing: commands have ids, and passes have digests.
"""

import asyncio
import uuid
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from pydantic_core import to_json

from nightrun.errors import Unreachable
from nightrun.messages.base import Message, decode
from nightrun.messages.replies import FullReply
from nightrun.runtime.postgres.database import Connection, Pool
from nightrun.runtime.postgres.relayed import HAND, HANDED
from nightrun_gateway.intake.submissions import Intake
from nightrun_gateway.rules.commands import Submit, Unreadable

_DONE = "nightrun_done"
_FINISH = f"WITH gone AS (DELETE FROM gateway.relayed WHERE id = $1) SELECT pg_notify('{_DONE}', $1)"
_CHECK_EVERY = 1.0
_LONGEST_WAIT = 3600.0
"""For an answer that whoever asked has long given up on. The command itself stays with the rules."""


class Relay:
    def __init__(self, connection: Connection, pool: Pool) -> None:
        self._connection, self._pool = connection, pool
        self._one_at_a_time = asyncio.Lock()
        self._intake: Intake | None = None
        self._waiting: dict[str, asyncio.Event] = {}

    async def listen(self) -> None:
        await self._connection.add_listener(_DONE, self._note_done)

    async def listen_to(self, name: str, hear: Callable[[Any, int, str, object], None]) -> None:
        """Doing so again changes nothing."""

        async def add() -> None:
            async with self._one_at_a_time:
                await self._connection.add_listener(name, hear)

        await asyncio.shield(add())

    async def keep_watch(self) -> None:
        """A connection that is lost takes notices with it, so the process must start afresh."""
        while True:
            await self.write("SELECT")
            await asyncio.sleep(_CHECK_EVERY)

    async def write(self, query: str, *values: object) -> None:
        async def execute() -> None:
            async with self._one_at_a_time:
                await self._connection.execute(query, *values)

        # The connection is shared, so a caller that gives up must not leave it half-way through a statement.
        await asyncio.shield(execute())

    async def tell(self, message: Message) -> None:
        """Returns once its effect is committed."""
        if self._intake:
            await self._intake.take([message])
        else:
            await self._hand_over(message.encode())

    async def ask(self, message: Submit) -> FullReply:
        if self._intake:
            return await self._intake.ask(message)
        await self._hand_over(await asyncio.to_thread(line_of, message))
        if reply := await self._pool.fetchval("SELECT reply FROM gateway.commands WHERE id = $1", message.id):
            return FullReply.model_validate(reply)
        raise Unreachable("the deciding gateway gave no answer: see that all gateways run the same version")

    async def was_given(self, command_id: str) -> bool:
        return bool(await self._pool.fetchval("SELECT true FROM gateway.commands WHERE id = $1", command_id))

    async def _hand_over(self, line: str) -> None:
        row = uuid.uuid4().hex
        done = self._waiting[row] = asyncio.Event()
        try:
            await self.write(HAND, row, line)
            await done.wait()
        finally:
            del self._waiting[row]

    def _note_done(self, _connection: Any, _pid: int, _channel: str, row: object) -> None:
        if done := self._waiting.get(str(row)):
            done.set()

    async def serve(self, intake: Intake) -> None:
        """For the gateway that decides. Its own messages no longer go through the table."""
        self._intake = intake
        handed: asyncio.Queue[str] = asyncio.Queue()
        in_hand: set[str] = set()
        async with self._one_at_a_time:
            await self._connection.add_listener(HANDED, lambda *notice: handed.put_nowait(str(notice[-1])))
        for left in await self._pool.fetch("SELECT id FROM gateway.relayed ORDER BY at"):
            handed.put_nowait(left["id"])
        async with asyncio.TaskGroup() as tasks:
            while True:
                if (row := await handed.get()) not in in_hand:
                    in_hand.add(row)
                    task = tasks.create_task(self._finish(row, intake))
                    task.add_done_callback(lambda _, row=row: in_hand.remove(row))  # type: ignore[misc]

    async def _finish(self, row: str, intake: Intake) -> None:
        if (line := await self._pool.fetchval("SELECT message FROM gateway.relayed WHERE id = $1", row)) is None:
            return
        try:
            message = decode(line)
        except ValueError as error:
            message = Unreadable.of(line, str(error), topic="")
        with suppress(TimeoutError):
            async with asyncio.timeout(_LONGEST_WAIT):
                await (intake.ask(message) if isinstance(message, Submit) else intake.take([message]))
        await self.write(_FINISH, row)


def line_of(message: Submit) -> str:
    """Not `encode`, which leaves out a null even where it overrides a default, and spells out an estate's defaults."""
    fields = message.model_dump(mode="json", exclude_defaults=True, by_alias=True)
    fields["command"]["command"] = message.command.command
    return f"{Submit.__name__} {to_json(fields).decode()}"
