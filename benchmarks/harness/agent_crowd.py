"""Many agents in one process. Each has the executor's own login, connections, links and heartbeats, but starts no job.

It reads a JSON list of the agents' variables from its input. For each start it prints the time of its arrival, and
reports at once that the try has ended well.
"""

import asyncio
import json
import os
import sys
import time
from datetime import UTC, datetime
from types import SimpleNamespace

import structlog
import uvloop

from nightrun.links import Envelope, Links
from nightrun.messages.agent import Ended, Hello, Outcome, Start
from nightrun.messages.base import decode
from nightrun.settings import ExecutorSettings
from nightrun.topics import DEPENDENCIES, LOCKS, agent_peer
from nightrun.version import VERSION
from nightrun_executor.admission import Admission
from nightrun_executor.executor import Publish
from nightrun_executor.service import stay_connected

_SECONDS_APART = 0.03
"""Between two agents' first connections."""


class Agent:
    def __init__(self, settings: ExecutorSettings) -> None:
        self._name, generation = settings.agent, time.time_ns() // 1000
        self._links = Links(agent_peer(self._name), generation, [LOCKS, DEPENDENCIES], seat=self._name)
        self._admission = Admission(settings, self._links)
        self._publish: Publish | None = None
        self._alarm: asyncio.TimerHandle | None = None
        hello = Hello(agent=self._name, generation=generation, slots=settings.slots, version=VERSION)
        self._links.queue(LOCKS, hello, time.monotonic())

    def connect(self, publish: Publish) -> None:
        self._publish = publish
        self._beat()

    def deliver(self, envelope: Envelope) -> None:
        for line in self._links.receive(envelope, time.monotonic()) if self._admission.takes(envelope.header) else ():
            if isinstance(start := decode(line), Start):
                os.write(1, b"%.9f\n" % (now := datetime.now(UTC)).timestamp())  # In one piece, beside other writers.
                ended = Ended(
                    agent=self._name, try_id=start.try_id, outcome=Outcome.EXITED, started_at=now, at=now, exit_code=0
                )
                self._links.queue(DEPENDENCIES, ended, time.monotonic())
        self._flush()

    def _beat(self) -> None:
        asyncio.get_running_loop().call_later(self._admission.beat(time.monotonic()), self._beat)
        self._flush()

    def _flush(self) -> None:
        assert self._publish
        due = list(self._links.envelopes(time.monotonic()))
        self._publish(each for each in due if self._admission.is_granted or each[0] == LOCKS)
        if self._alarm:
            self._alarm.cancel()
        if (deadline := self._links.next_deadline()) is not None:
            self._alarm = asyncio.get_running_loop().call_later(max(deadline - time.monotonic(), 0.001), self._flush)


async def serve(everyone: list[dict[str, str]]) -> None:
    async with asyncio.TaskGroup() as tasks:
        for variables in everyone:
            values = {name.removeprefix("NIGHTRUN_").lower(): value for name, value in variables.items()}
            settings = ExecutorSettings(**values)  # type: ignore[arg-type]
            tasks.create_task(stay_connected(Agent(settings), SimpleNamespace(settings=settings)))  # type: ignore[arg-type]
            await asyncio.sleep(_SECONDS_APART)


if __name__ == "__main__":
    structlog.configure(logger_factory=structlog.PrintLoggerFactory(sys.stderr))
    uvloop.run(serve(json.load(sys.stdin)))
