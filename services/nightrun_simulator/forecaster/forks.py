"""Does a piece of work in a copy of this process, which may change its copy of the state as it likes."""

import asyncio
import gc
import os
import pickle
import signal
import socket
import time
import traceback
from collections.abc import Callable
from threading import Thread
from typing import NoReturn, TypeVar

import structlog
from pydantic import BaseModel

from nightrun.closure import closure
from nightrun.errors import NightrunError, Unreachable

Result = TypeVar("Result")
FAILED = "looking ahead failed; the gateway's log has the cause"
_REST = 0.25
_REST_NOW = signal.SIGURG
"""It is ignored by a copy that is not ready for it."""

log = structlog.get_logger()


async def forked(work: Callable[[], Result], nice: int = 0, gives_way: Callable[[], bool] | None = None) -> Result:
    """The copy is made before anything else can run. Canceling ends it, and so does the end of this process.

    It rests for as long as it `gives_way`. A low priority would not do, as that counts only within one session.
    """
    unbuilt = [model for model in closure([BaseModel], type.__subclasses__) if not model.__pydantic_complete__]
    ours, theirs = socket.socketpair()
    with ours:
        with theirs:
            if (pid := os.fork()) == 0:
                ours.close()
                _work_and_exit(work, theirs, nice, unbuilt)
        loop, received = asyncio.get_running_loop(), bytearray()
        ours.setblocking(False)
        holding = loop.create_task(_hold_back(pid, gives_way))
        try:
            while chunk := await loop.sock_recv(ours, 2**20):
                received += chunk
        finally:
            holding.cancel()
            os.kill(pid, signal.SIGKILL)
            loop.run_in_executor(None, os.waitpid, pid, 0)
    try:
        result, error, built = pickle.loads(received)
    except (EOFError, pickle.UnpicklingError):
        result, error, built = None, "its process was killed", []
    # A model's validator is built at its first use, which would otherwise be in every copy.
    for place in built:
        unbuilt[place].model_rebuild()
    if isinstance(error, NightrunError):
        raise error
    if error:
        log.error("forecast_failed", error=error)
        raise Unreachable(FAILED)
    return result  # type: ignore[no-any-return]


async def _hold_back(pid: int, gives_way: Callable[[], bool] | None) -> None:
    """A little at a time, so that a copy is never left stopped."""
    while gives_way:
        await asyncio.sleep(_REST)
        if gives_way():
            os.kill(pid, _REST_NOW)


def _work_and_exit(
    work: Callable[[], object], channel: socket.socket, nice: int, unbuilt: list[type[BaseModel]]
) -> NoReturn:
    try:
        signal.set_wakeup_fd(-1)  # Or the parent would take this one's signals for its own.
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        signal.signal(_REST_NOW, lambda *_: time.sleep(0.95 * _REST))
        gc.disable()  # A collection would write to every page, and so copy them all.
        os.nice(nice)
        Thread(target=_exit_when_unwanted, args=[channel], daemon=True).start()
        try:
            outcome: tuple[object, object] = work(), None
        except NightrunError as error:
            outcome = None, error
        except Exception:
            outcome = None, traceback.format_exc()
        built = [place for place, model in enumerate(unbuilt) if model.__pydantic_complete__]
        channel.sendall(pickle.dumps((*outcome, built)))
        channel.shutdown(socket.SHUT_WR)
    finally:
        os._exit(0)


def _exit_when_unwanted(channel: socket.socket) -> NoReturn:
    """Nothing is sent this way, so the wait ends only when the parent has gone."""
    try:
        channel.recv(1)
    finally:
        os._exit(0)
