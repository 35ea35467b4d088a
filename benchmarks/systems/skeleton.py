"""Nightrun's path with no rules on it: three hops, two commits and two journal syncs between one start and the next.

It uses an idle installation's Kafka and PostgreSQL, through aiokafka's and asyncpg's ordinary calls. A message is
only a count of jobs. This process is the agent, and two others, which run this module, stand for the services.
"""

import asyncio
import os
import sqlite3
import sys
from collections.abc import AsyncIterator, Iterator
from contextlib import AsyncExitStack, ExitStack, asynccontextmanager, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import asyncpg
import uvloop
from aiokafka import AIOKafkaConsumer, AIOKafkaProducer

from harness.installation import SLOTS, fresh_home
from nightrun.runtime.kafka import clients
from nightrun_executor import linux
from nightrun_infra.home.folder import Home
from nightrun_infra.kafka.provision import admin_of, settings_of
from nightrun_infra.servers import Servers
from systems.base import SHELL, VARIABLES, System, Work, stamp
from systems.peer import program, started

_RING = ("agent", "first", "second")
_ROWS_FOR_A_JOB = 3
_PATIENCE = 300


@dataclass
class _Hop:
    inbox: AIOKafkaConsumer
    producer: AIOKafkaProducer
    onward: str

    async def take(self) -> int:
        batches = await self.inbox.getmany(timeout_ms=_PATIENCE * 1000)
        return sum(int(record.value) for records in batches.values() for record in records)

    async def pass_on(self, jobs: int) -> None:
        await self.producer.send(self.onward, b"%d" % jobs, partition=0)


@asynccontextmanager
async def _hop(servers: Servers, name: str) -> AsyncIterator[_Hop]:
    kafka, onward = settings_of(servers.kafka), _RING[(_RING.index(name) + 1) % len(_RING)]
    async with (
        clients.consumer(kafka, f"skeleton.{name}", auto_offset_reset="earliest") as inbox,
        clients.producer(kafka, acks=0) as producer,
    ):
        yield _Hop(inbox, producer, f"skeleton.{onward}")


async def _relay(servers: Servers, name: str) -> None:
    database = await asyncpg.connect(servers.database_url)
    await database.execute(f"CREATE TABLE skeleton_{name} (id serial PRIMARY KEY, filling text)")
    insert = f"INSERT INTO skeleton_{name} (filling) SELECT repeat('-', 400) FROM generate_series(1, $1)"
    async with _hop(servers, name) as hop:
        print("ready", flush=True)
        while True:
            if jobs := await hop.take():
                await database.execute(insert, jobs * _ROWS_FOR_A_JOB)
                await hop.pass_on(jobs)


class Skeleton(System):
    def __init__(
        self, folder: Path, slots: int, runner: asyncio.Runner, hop: _Hop, journal: sqlite3.Connection
    ) -> None:
        super().__init__(folder)
        self._slots, self._runner, self._hop, self._journal = slots, runner, hop, journal
        journal.executescript("""
            PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;
            PRAGMA wal_autocheckpoint = 256; CREATE TABLE notes (jobs INTEGER)
        """)
        self._ended: asyncio.Queue[None] = asyncio.Queue()

    def define(self, work: Work) -> None:
        """It has no definitions."""

    def release(self, work: Work) -> None:
        self._runner.run(self._play(work.jobs, self._slots if work.shape == "throughput" else 1))

    def has_stored(self, work: Work) -> bool:
        return True

    async def _play(self, jobs: int, at_once: int) -> None:
        async with asyncio.timeout(_PATIENCE), asyncio.TaskGroup() as tasks:
            tasks.create_task(self._report(jobs))
            begun = stored = 0
            while stored < jobs:
                self._start(count := min(stored + at_once, jobs) - begun)
                begun += count
                stored += await self._hop.take()

    async def _report(self, jobs: int) -> None:
        while jobs:
            await self._ended.get()
            self._sync(count := 1 + self._ended.qsize())
            self._ended = asyncio.Queue()
            jobs -= count
            await self._hop.pass_on(count)

    def _start(self, count: int) -> None:
        self._sync(count)
        for _ in range(count):
            pid = os.posix_spawn(SHELL, [SHELL, "-c", stamp(self.stamps)], VARIABLES)
            asyncio.get_running_loop().add_reader(pidfd := linux.pidfd_open(pid), self._reap, pid, pidfd)

    def _reap(self, pid: int, pidfd: int) -> None:
        asyncio.get_running_loop().remove_reader(pidfd)
        os.close(pidfd)
        os.waitpid(pid, 0)
        self._ended.put_nowait(None)

    def _sync(self, jobs: int) -> None:
        with self._journal:
            self._journal.execute("INSERT INTO notes VALUES (?)", [jobs])


@contextmanager
def running(slots: int = SLOTS) -> Iterator[Skeleton]:
    with fresh_home() as home, ExitStack() as until:
        servers, folder = Servers.of(Home(home).config()), home.parent
        with admin_of(settings_of(servers.kafka)) as admin:
            admin.create_topics({f"skeleton.{name}": {"num_partitions": 1, "replication_factor": 1} for name in _RING})
        for name in _RING[1:]:
            variables = {"PYTHONPATH": str(Path(__file__).parents[1])}
            command = program(folder, variables, sys.executable, "-m", __name__, home, name)
            until.enter_context(started(command, folder / f"{name}.log")).wait_for("ready")
        runner, connections = until.enter_context(asyncio.Runner(loop_factory=uvloop.new_event_loop)), AsyncExitStack()
        until.callback(lambda: runner.run(connections.aclose()))
        hop = runner.run(connections.enter_async_context(_hop(servers, _RING[0])))
        yield Skeleton(folder, slots, runner, hop, until.enter_context(closing(sqlite3.connect(folder / "journal"))))


if __name__ == "__main__":
    uvloop.run(_relay(Servers.of(Home(Path(sys.argv[1])).config()), sys.argv[2]))
