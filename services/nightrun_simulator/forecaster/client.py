"""A gateway's side of its forecaster."""

import asyncio
import socket
import sys
from collections.abc import Awaitable, Callable
from contextlib import suppress
from itertools import count
from typing import Any, NoReturn, TypeVar, TypeVarTuple

import structlog

from nightrun.errors import NightrunError, Unreachable
from nightrun_queries.snapshot import Snapshot
from nightrun_simulator.forecaster import frames
from nightrun_simulator.forecaster.desk import Desk

Found = TypeVar("Found")
Arguments = TypeVarTuple("Arguments")
_PATIENCE = 280.0
_TIME_TO_LOAD = 60.0
_PAUSE = 1.0
_STOPPED = "the gateway's forecaster has stopped, and is starting again"

log = structlog.get_logger()


class Forecaster:
    def __init__(self) -> None:
        self._writer: asyncio.StreamWriter | None = None
        self._is_up = asyncio.Event()
        self._asked: dict[int, asyncio.Future[Any]] = {}
        self._numbers = count()

    async def ask(self, question: Callable[[Snapshot], Found]) -> Found:
        try:
            async with asyncio.timeout(_TIME_TO_LOAD):
                return await self._call(Desk.ask, question)
        except TimeoutError:
            raise Unreachable("the gateway's forecaster does not answer") from None

    async def call(self, question: Callable[[Desk, *Arguments], Awaitable[Found]], *arguments: *Arguments) -> Found:
        """Canceling it ends the work."""
        try:
            async with asyncio.timeout(_PATIENCE):
                return await self._call(question, *arguments)
        except TimeoutError:
            raise NightrunError("looking that far ahead takes too long: ask for an earlier end") from None

    async def publish(self) -> NoReturn:
        """Has the deadlines stored, for as long as this gateway decides."""
        while True:
            with suppress(NightrunError):
                await self._call(Desk.publish)
            await asyncio.sleep(_PAUSE)

    async def run(self) -> NoReturn:
        """Commands do not need the forecaster, so the gateway outlives it, and starts another."""
        while True:
            ours, theirs = socket.socketpair()
            with theirs:
                command = (sys.executable, "-P", "-m", __package__, str(theirs.fileno()))
                process = await asyncio.create_subprocess_exec(*command, pass_fds=[theirs.fileno()])
            reader, self._writer = await asyncio.open_connection(sock=ours)
            self._is_up.set()
            answers = asyncio.create_task(self._take_answers(reader))
            try:
                log.error("forecaster_ended", status=await process.wait())
            finally:
                answers.cancel()
                self._is_up.clear()
                self._writer.close()
            for answer in (answer for answer in self._asked.values() if not answer.done()):
                answer.set_exception(Unreachable(_STOPPED))
            await asyncio.sleep(_PAUSE)

    async def _call(self, question: Callable[[Desk, *Arguments], Awaitable[Found]], *arguments: *Arguments) -> Found:
        await self._is_up.wait()
        writer, number = self._writer, next(self._numbers)
        assert writer
        answer: asyncio.Future[Found] = asyncio.get_running_loop().create_future()
        self._asked[number] = answer
        try:
            if writer.is_closing():
                raise Unreachable(_STOPPED)
            frames.send(writer, number, question, arguments)
            return await answer
        finally:
            del self._asked[number]
            if answer.cancelled() and not writer.is_closing():
                frames.send(writer, number, None, ())

    async def _take_answers(self, reader: asyncio.StreamReader) -> None:
        with suppress(EOFError, ConnectionError):
            while True:
                number, found, error = await frames.receive(reader)
                if (answer := self._asked.get(number)) and not answer.done():
                    answer.set_exception(error) if error else answer.set_result(found)
