"""Puts a question about the future to a process of its own, which plays the live state forward."""

import asyncio
import sys

from nightrun.errors import NightrunError, Unreachable
from nightrun_simulator import forecast_worker
from nightrun_simulator.forecast_worker import Question

_PATIENCE = 280.0


async def look_ahead(question: Question) -> bytes:
    """The answer, as JSON. Canceling it ends the process."""
    pipe = asyncio.subprocess.PIPE
    worker = await asyncio.create_subprocess_exec(
        sys.executable, "-P", "-m", forecast_worker.__name__, stdin=pipe, stdout=pipe
    )
    try:
        async with asyncio.timeout(_PATIENCE):
            asked = await asyncio.to_thread(question.model_dump_json, by_alias=True)
            output, _ = await worker.communicate(asked.encode())
    except TimeoutError:
        raise NightrunError("looking that far ahead takes too long: ask for an earlier end") from None
    finally:
        if worker.returncode is None:
            worker.kill()
    if worker.returncode == forecast_worker.REFUSED:
        raise NightrunError(output.decode())
    if worker.returncode:
        raise Unreachable("looking ahead failed; the gateway's log has the cause")
    return output
