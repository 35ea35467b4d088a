"""Nightrun, as `nightrun up` runs it."""

import json
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime
from pathlib import Path

from harness.database import connected
from harness.installation import SLOTS, fresh_home, nightrun
from nightrun_cli.api import Api
from nightrun_infra.home.folder import Home
from nightrun_infra.supervisor.state import State
from systems.base import Service, Work, stamp

_SUCCEEDED = "SELECT count(*) FROM dependencies.jobs WHERE name = ANY($1) AND status = 'SUCCESS' AND started_at >= $2"


class Nightrun(Service):
    def __init__(self, home: Path, connection: ExitStack) -> None:
        super().__init__(home.parent)
        self.home, self._connection = Home(home), connection
        self._released_at = datetime.now(UTC)
        self._connect()

    def _connect(self) -> None:
        config = self.home.config()
        self.database = self._connection.enter_context(connected(config.database_url))
        self._api = Api(config.url, config.secrets.token)

    def cli(self, *words: str) -> str:
        return nightrun(self.home.path, *words)

    def apply(self, name: str, **definitions: Mapping[str, object]) -> None:
        (file := self.folder / f"{name}.json").write_text(json.dumps(definitions))
        self.cli("apply", str(file))

    def raise_event(self, event: str) -> None:
        if not (reply := self._api.command({"command": "raise", "event": event}))["accepted"]:
            raise RuntimeError(reply["message"])

    def define(self, work: Work) -> None:
        jobs, names = {}, _names(work)
        locks = [work.name] if work.shape == "lock" else []
        for number, name in enumerate(names):
            follows = work.shape == "chain" and number
            trigger = {"condition": f"s({names[number - 1]})"} if follows else {"on_event": work.name}
            jobs[name] = {"command": stamp(self.stamps), "locks": locks, **trigger}
        self.apply(work.name, jobs=jobs, locks={lock: {} for lock in locks})

    def release(self, work: Work) -> None:
        """One `raise` over HTTP, of an event that the jobs wait for. It makes a run of each."""
        self._released_at = datetime.now(UTC)
        self.raise_event(work.name)

    def has_stored(self, work: Work) -> bool:
        return bool(self.database.value(_SUCCEEDED, _names(work), self._released_at) == work.jobs)

    def processes(self) -> list[int]:
        supervisor = State.read(self.home).supervisor
        assert supervisor
        return [supervisor.pid]

    def process_of(self, service: str) -> int:
        process = State.read(self.home).programs[service].process
        assert process
        return process.pid

    @contextmanager
    def stopped(self) -> Iterator[None]:
        self._connection.close()
        self.cli("down")
        yield
        self.cli("up", "--detach")
        self._connect()


def _names(work: Work) -> list[str]:
    return [f"{work.name}_{number}" for number in range(work.jobs)]


@contextmanager
def running(slots: int = SLOTS) -> Iterator[Nightrun]:
    with fresh_home(slots) as home, ExitStack() as connection:
        yield Nightrun(home, connection)
