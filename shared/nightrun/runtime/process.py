"""What every service does as a process: log, say that it is ready, and stop when asked."""

import asyncio
import gc
import os
import signal
import socket
import sys
import threading
from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import Any

import structlog
import uvloop

from nightrun.errors import NameInUse, NightrunError
from nightrun.runtime.health import Phase, probes
from nightrun.runtime.log_format import log_as_json
from nightrun.settings import ProcessSettings

DO_NOT_RESTART = 4
"""An exit status."""
_SECONDS_TO_TIDY_UP = 1.0

_phase: Phase = "starting"


def run_service(
    name: str, main: Callable[[], Coroutine[Any, Any, None]], settings: ProcessSettings | None = None
) -> None:
    """A failure ends the process. Starting afresh from what is stored is the one way to recover."""

    async def serve() -> None:
        async with probes(settings, lambda: _phase):
            await main()

    log_as_json(name)
    if status := uvloop.run(_until_stopped(serve)):
        sys.exit(status)


async def _until_stopped(main: Callable[[], Coroutine[Any, Any, None]]) -> int:
    task = asyncio.create_task(main())
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, task.cancel)
    status = 0
    try:
        with suppress(asyncio.CancelledError):
            await task
        structlog.get_logger().info("service_stopped")
    except* NightrunError as refusals:
        structlog.get_logger().error("service_refused", error=_first_of(refusals))
        status = DO_NOT_RESTART if refusals.subgroup(NameInUse) else 1
    except* Exception:
        structlog.get_logger().exception("service_failed")
        status = 1
    # Closing the loop waits for every task that a library has left, and some of Faust's never end.
    last_resort = threading.Timer(_SECONDS_TO_TIDY_UP, os._exit, [status])
    last_resort.daemon = True
    last_resort.start()
    return status


def _first_of(error: BaseException) -> str:
    return _first_of(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else str(error)


def announce_ready() -> None:
    # What was loaded at the start lives on, and a full collection over a large estate would delay a start.
    gc.freeze()
    _announce("ready", "service_ready")


def announce_standing_by() -> None:
    _announce("standing by", "standing_by")


def announce_draining() -> None:
    _announce("draining", "draining")


def _announce(phase: Phase, event: str) -> None:
    """Tells systemd or `nightrun up`, by the sd_notify protocol."""
    global _phase
    _phase = phase
    structlog.get_logger().info(event)
    if address := os.environ.get("NOTIFY_SOCKET"):
        notice = f"{'STOPPING' if phase == 'draining' else 'READY'}=1\nSTATUS={phase}"
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel, suppress(OSError):
            channel.sendto(notice.encode(), "\0" + address[1:] if address.startswith("@") else address)
