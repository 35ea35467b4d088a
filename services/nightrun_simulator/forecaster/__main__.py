"""The forecaster as a process. It ends when its gateway has gone."""

import asyncio
import socket
import sys
from collections.abc import Awaitable
from contextlib import suppress

import structlog

from nightrun.errors import NightrunError, Unreachable
from nightrun.garbage_collection import freeze_long_lived
from nightrun.runtime.postgres import database
from nightrun.runtime.process import run_service
from nightrun.settings import ServiceSettings
from nightrun_simulator.forecaster import frames
from nightrun_simulator.forecaster.desk import Desk
from nightrun_simulator.forecaster.forks import FAILED
from nightrun_simulator.forecaster.upkeep import Upkeep

log = structlog.get_logger()


async def _serve(settings: ServiceSettings, channel: socket.socket) -> None:
    reader, writer = await asyncio.open_connection(sock=channel)
    asked: dict[int, asyncio.Task[None]] = {}

    async def answer(number: int, found: Awaitable[object]) -> None:
        try:
            frames.send(writer, number, await found, None)
        except NightrunError as error:
            frames.send(writer, number, None, error)
        except database.UNAVAILABLE:
            frames.send(writer, number, None, Unreachable("the database does not answer"))
        except Exception:
            log.exception("forecast_failed")
            frames.send(writer, number, None, Unreachable(FAILED))
        finally:
            del asked[number]

    async with database.readers(settings, 2) as pool, asyncio.TaskGroup() as tasks:
        upkeep = Upkeep(pool, settings.zone)
        desk, keeping = Desk(settings, pool, upkeep), tasks.create_task(upkeep.run())
        with suppress(EOFError, ConnectionError):
            while True:
                number, question, arguments = await frames.receive(reader)
                if question:
                    asked[number] = tasks.create_task(answer(number, question(desk, *arguments)))
                elif number in asked:
                    asked[number].cancel()
        for task in (keeping, *asked.values()):
            task.cancel()


if __name__ == "__main__":
    freeze_long_lived()
    run_service("forecaster", lambda: _serve(ServiceSettings(), socket.socket(fileno=int(sys.argv[1]))))
