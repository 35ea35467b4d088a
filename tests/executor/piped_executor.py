"""An executor whose envelopes and log requests travel as lines of JSON on its standard input and output."""

import asyncio
import json
import os
import signal
import sys
from contextlib import closing

from nightrun.links import Envelope
from nightrun.messages.agent import LogRequest
from nightrun.runtime.process import run_service
from nightrun.settings import ExecutorSettings
from nightrun_executor.executor import Executor
from nightrun_executor.process.handles import KeeperHandle


def say(kind, text):
    sys.stdout.write(json.dumps([kind, text]) + "\n")
    sys.stdout.flush()


def publish(envelopes):
    for peer, envelope in envelopes:
        say(peer, envelope.encode().decode())


def die_at(point):
    name = "assign" if point == "spawned" else "open_barrier"
    original = getattr(KeeperHandle, name)

    def dying(*arguments):
        if point != "committed":
            original(*arguments)
        os.kill(os.getpid(), signal.SIGKILL)

    setattr(KeeperHandle, name, dying)


async def serve():
    reader = asyncio.StreamReader(limit=2**24)
    await asyncio.get_running_loop().connect_read_pipe(lambda: asyncio.StreamReaderProtocol(reader), sys.stdin)
    with closing(Executor(ExecutorSettings())) as executor:
        async with asyncio.TaskGroup() as tasks:
            running = tasks.create_task(executor.run(lambda: say("ready", "")))
            executor.connect(publish)
            async for line in reader:
                kind, text = json.loads(line)
                if kind == "log":
                    say("log", (await executor.read_log(LogRequest.model_validate_json(text))).model_dump_json())
                elif kind == "die_at":
                    die_at(text)
                else:
                    executor.deliver(Envelope.decode(text.encode()))
            running.cancel()


if __name__ == "__main__":
    # Every test gets the `os` of a Python that was built for old systems, as conda-forge's are.
    for name in ("memfd_create", "pidfd_open"):
        vars(os).pop(name, None)
    run_service("executor", serve)
