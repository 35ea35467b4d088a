"""A real installation, driven from outside as its users and their programs drive it."""

import asyncio
import json
import os
import shlex
import signal
import subprocess
import sys
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

import asyncpg
import httpx
import psutil

from live.topics import Topics
from live.waiting import PATIENCE, until
from nightrun_infra.home.config import SERVICES_USER
from nightrun_infra.home.folder import Home

SLOTS = 4


class Installation:
    def __init__(self, path: Path, python: Path = Path(sys.executable)) -> None:
        self.home, self.python = Home(path), python
        self.live, self.spare_live = path.with_name("live"), path.with_name("spare_live")
        """Watched folders. Tests share the first; the second is for one that needs a folder to itself."""
        self.http = httpx.Client(timeout=PATIENCE, trust_env=False)
        self.variables: dict[str, str] = {}
        """Of the user who runs `up`."""

    def up(self, *options: str) -> None:
        self.cli("up", "--detach", *options, **self.variables)
        self.connection = self.json("connection")
        self.http.base_url = f"{self.connection['url']}/api/v1"
        self.http.headers["Authorization"] = f"Bearer {self.connection['token']}"
        self.topics = Topics(self.connection["kafka"])
        self.private_topics = Topics(asdict(self.home.config().kafka_login(SERVICES_USER)))

    def begin(
        self, *words: object, stdout: Any = subprocess.PIPE, stderr: Any = subprocess.PIPE, **variables: str
    ) -> subprocess.Popen[bytes]:
        environment = {name: value for name, value in os.environ.items() if not name.startswith("NIGHTRUN_")}
        return subprocess.Popen(
            [self.python, "-m", "nightrun_cli", *map(str, words)],
            env=environment | {"NIGHTRUN_HOME": str(self.home.path)} | variables,
            stdout=stdout,
            stderr=stderr,
        )

    def cli_bytes(self, *words: object, status: int = 0, **variables: str) -> bytes:
        """Standard output; or, if the command is meant to fail, standard error."""
        command = self.begin(*words, **variables)
        try:
            output, errors = command.communicate(timeout=3 * PATIENCE)
        finally:
            command.kill()
        assert command.returncode == status, (output + errors).decode(errors="replace")
        assert b"Traceback" not in errors
        return errors if status else output

    def cli(self, *words: object, status: int = 0, **variables: str) -> str:
        return self.cli_bytes(*words, status=status, **variables).decode()

    def json(self, *words: object) -> Any:
        return json.loads(self.cli(*words, "--json"))

    def get(self, path: str, **query: object) -> Any:
        return self.http.get(path, params=query).raise_for_status().json()

    def do(self, verb: str, job: str | None = None, **fields: object) -> dict[str, Any]:
        """A command over HTTP, which must be accepted. It is quicker than `cli`."""
        fields |= {"command": verb} | ({"job": job} if job else {})
        reply = self.http.post("commands", json=fields).json()
        assert reply.get("accepted"), reply
        return reply

    def token(self, role: str, name: str | None = None, teams: tuple[str, ...] = ()) -> str:
        """A new named token."""
        name = name or f"{role}-{uuid.uuid4().hex[:8]}"
        reply = self.http.post("tokens", json={"name": name, "role": role} | ({"teams": teams} if teams else {})).json()
        assert reply.get("accepted"), reply
        return reply["token"]

    def sign_in_link(self, role: str = "admin", token: str | None = None) -> str:
        """It works once. An admin's is for the installation's own token, and another role's for a new one."""
        token = token or (self.connection["token"] if role == "admin" else self.token(role))
        made = self.http.post("sign-in-links", headers={"Authorization": f"Bearer {token}"})
        return self.connection["url"] + made.raise_for_status().json()["path"]

    def status(self, job: str) -> str:
        return self.get("jobs", pattern=job)[0]["status"]

    def wait(self, job: str, status: str) -> None:
        until(lambda: self.status(job), lambda seen: seen == status)

    def sql(self, query: str, *values: object) -> list[dict[str, Any]]:
        async def ask() -> list[dict[str, Any]]:
            connection = await asyncpg.connect(self.home.config().database_url)
            try:
                return [dict(row) for row in await connection.fetch(query, *values)]
            finally:
                await connection.close()

        return asyncio.run(ask())

    def log(self, service: str, **fields: object) -> list[dict[str, Any]]:
        """The service's log lines that have these fields."""
        *whole, _ = self.home.log_file(service).read_text().split("\n")
        lines = [json.loads(line) for line in whole if line.startswith("{")]
        return [line for line in lines if fields.items() <= line.items()]

    def pids(self) -> dict[str, int]:
        """Of the programs that are ready for work."""
        return {row["service"]: row["pid"] for row in self.json("ps") if row["state"] == "running"}

    @contextmanager
    def crash(self, program: str) -> Iterator[int]:
        """The block does what leads up to a `kill -9`. Afterwards everything is ready again."""
        before = self.pids()
        yield before[program]
        os.kill(before[program], signal.SIGKILL)
        until(self.pids, lambda now: now.keys() == before.keys() and now[program] != before[program])
        until(self._answers)

    def kill(self, program: str) -> None:
        with self.crash(program):
            pass

    @contextmanager
    def frozen(self, program: str) -> Iterator[None]:
        process = psutil.Process(self.pids()[program])
        process.suspend()
        try:
            yield
        finally:
            with suppress(psutil.NoSuchProcess):
                process.resume()

    @contextmanager
    def agent(self, name: str, **more: str) -> Iterator[subprocess.Popen[bytes]]:
        """A further executor, set up as the manual says."""
        variables = dict(word.split("=", 1) for word in shlex.split(self.cli("add-agent", name)))
        with self.home.log_file(name).open("ab") as log:
            executor = self.begin("serve", "executor", stdout=log, stderr=log, **variables | more)
        try:
            until(lambda: self.log(name, event="service_ready"))
            yield executor
        finally:
            executor.terminate()
            executor.wait()

    def _answers(self) -> bool:
        """A service that has lost PostgreSQL may still look ready, so only an answer through all of them will do."""
        try:
            return self.http.post("commands", json={"command": "set", "name": "PROBE", "value": "1"}).is_success
        except httpx.TransportError:
            return False
