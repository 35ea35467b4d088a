"""Plays locks and dependencies to an executor in a process of its own."""

import itertools
import json
import os
import select
import shutil
import subprocess
import sys
import time
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

import psutil

from nightrun.links import Envelope, Links
from nightrun.messages.agent import Ended, HandedBack, Hello, Kill, LogReply, LogRequest, Specification, Start
from nightrun.messages.base import decode
from nightrun.topics import DEPENDENCIES, LOCKS, agent_peer
from nightrun_executor.shell.autosys import owners_folder

PEER = agent_peer("localhost")
PATIENCE = 60


def is_alive(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


class Rig:
    def __init__(self, folder, **variables):
        self.folder, self.home, self.spool = folder, folder / "home", folder / "spool"
        self.home.mkdir()
        self.variables, self.wrapper = variables, []
        self.links = {name: Links(name, 1, [PEER]) for name in (LOCKS, DEPENDENCIES)}
        self.heard, self.results, self.replies = [], {}, []
        self.process = None
        self._runs = itertools.count(1)
        self._named = []

    def spawn(self, **options):
        environment = {
            "PATH": os.environ["PATH"],
            "HOME": str(self.home),
            "LANG": "C.UTF-8",
            "NIGHTRUN_KAFKA_BOOTSTRAP": "unused",
            "NIGHTRUN_KAFKA_PASSWORD": "not-for-jobs",
            "NIGHTRUN_SPOOL": str(self.spool),
            **self.variables,
        }
        with (self.folder / "executor.log").open("ab") as log:
            command = [*self.wrapper, sys.executable, Path(__file__).with_name("piped_executor.py")]
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": log}
            return subprocess.Popen(command, env=environment, bufsize=0, **pipes, **options)

    def up(self, **options):
        self.process, self.is_ready, self._buffer = self.spawn(**options), False, b""
        self.until(lambda: self.is_ready)
        return self

    def crash(self):
        self.process.kill()
        self.process.communicate()
        self.process = None

    def close(self):
        if self.process:
            self.crash()
        for process in self._named:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        shutil.rmtree(owners_folder(self.spool), ignore_errors=True)

    @property
    def log(self):
        return (self.folder / "executor.log").read_text()

    def tell(self, kind, text):
        with suppress(BrokenPipeError):
            self.process.stdin.write(json.dumps([kind, text]).encode() + b"\n")

    def flush(self):
        for links in self.links.values() if self.process else ():
            for _, envelope in links.envelopes(time.monotonic()):
                self.tell("envelope", envelope.encode().decode())

    def send(self, *messages):
        for message in messages:
            self.links[LOCKS].queue(PEER, message, time.monotonic())
        self.flush()

    def order(self, command, within=timedelta(minutes=5), **fields):
        run = next(self._runs)
        specification = Specification(job="job", run=run, try_number=1, command=command, **fields)
        not_after = datetime.now(UTC) + within
        return Start(try_id=f"1-{run}-1", specification=specification, not_after=not_after, generation=self.generation)

    def start(self, command, **fields):
        self.send(order := self.order(command, **fields))
        return order.try_id

    def kill(self, try_id):
        self.send(Kill(try_id=try_id))

    def result(self, try_id):
        return self.until(lambda: self.results.get(try_id))

    def run(self, command, **fields):
        return self.result(self.start(command, **fields))

    def about(self, try_id):
        return [type(message).__name__ for message in self.heard if getattr(message, "try_id", None) == try_id]

    def told_once(self, try_id):
        """Of its start and its end. The start has a message of its own only if the try lasts."""
        return self.about(try_id) in (["Ended"], ["Started", "Ended"]) and self.result(try_id).started_at

    def read(self, try_id, stream="stdout", offset=0, **fields):
        self.tell("log", LogRequest(id="r", try_id=try_id, stream=stream, offset=offset, **fields).model_dump_json())
        self.until(lambda: self.replies)
        return self.replies.pop()

    def prints(self, command, **fields):
        ended = self.run(command, **fields)
        assert (ended.outcome, ended.exit_code) == ("exited", 0), (ended, self.read(ended.try_id, "stderr"))
        return self.read(ended.try_id).data.decode()

    def pid(self, name):
        """The process id that a job writes to a file. That process is ended after the test."""
        path = self.home / name
        pid = int(self.until(lambda: path.exists() and path.read_text()))
        with suppress(psutil.NoSuchProcess):
            self._named.append(psutil.Process(pid))
        return pid

    def fifo(self, name="go"):
        """A job waits with `read x <go`. The function that is returned lets it go on."""
        os.mkfifo(self.home / name)
        return lambda: (self.home / name).write_text("\n")

    def until(self, condition):
        deadline = time.monotonic() + PATIENCE
        while not (value := condition()):
            assert time.monotonic() < deadline, self.log
            self.flush()
            if select.select([self.process.stdout] if self.process else [], [], [], 0.005)[0]:
                chunk = self.process.stdout.read(2**20)
                assert chunk, self.log
                *lines, self._buffer = (self._buffer + chunk).split(b"\n")
                for line in lines:
                    self._hear(*json.loads(line))
        return value

    def _hear(self, kind, text):
        if kind == "ready":
            self.is_ready = True
        elif kind == "log":
            self.replies.append(LogReply.model_validate_json(text))
        else:
            for message in map(decode, self.links[kind].receive(Envelope.decode(text.encode()), time.monotonic())):
                self.heard.append(message)
                if isinstance(message, Hello):
                    self.generation = message.generation
                    self.links[LOCKS].heartbeat(PEER, time.monotonic())
                elif isinstance(message, Ended | HandedBack):
                    assert message.try_id not in self.results
                    self.results[message.try_id] = message
