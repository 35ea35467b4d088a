"""The release kept a pending deadline only in a timer's message."""

import asyncio
import subprocess
from datetime import UTC, datetime

import pytest

from nightrun.messages.events import Event
from nightrun.runtime.postgres import database, url
from nightrun.runtime.postgres.store import load_state
from nightrun_notifier.rules import CORE
from replication.servers import lone_database
from replication.test_failovers import free_ports

RELEASED_MIGRATIONS = 8
ARM_WITH_THE_RELEASE = """
import asyncio, asyncpg, sys
from nightrun.messages.events import Event
from nightrun.runtime.store import Store
from nightrun_notifier.rules import CORE

async def main():
    state = CORE.state_type("UTC", 1)
    for number, job in enumerate(["in_time", "lät'e", "lät'e"], 1):
        due = Event(
            id=number, time="2028-05-08T02:00:00Z", type="due", job=job, status="INACTIVE", cause="schedule",
            must_start="2028-05-08T03:00:00.25Z", must_complete="2028-05-08T06:00:00Z",
        )
        CORE.decide(state, due, due.time)
    store = await Store.take_over(await asyncpg.connect(sys.argv[1]), "notifier")
    await store.commit(state.tables())

asyncio.run(main())
"""


@pytest.fixture
def server():
    [port] = free_ports(1)
    with lone_database(port) as databases:
        yield databases.url


async def upgraded(server, released_python):
    connection = await database.open_connection(url.parse(server))
    try:
        await database.migrate(connection, up_to=RELEASED_MIGRATIONS)
        subprocess.run([released_python, "-P", "-c", ARM_WITH_THE_RELEASE, server], check=True)
        await database.migrate(connection)
        return await load_state(connection, CORE.state_type, "UTC")
    finally:
        connection.terminate()


def test_a_pending_deadline_can_still_be_met_or_missed(server, released_python):
    state = asyncio.run(upgraded(server, released_python))
    assert len(state.deadlines) == 4

    early, late = (datetime(2028, 5, 8, hour, tzinfo=UTC) for hour in (3, 7))
    ended = Event(id=4, time=early, type="status", job="in_time", status="SUCCESS", cause="exit", run=1)
    CORE.decide(state, ended, early)
    while alarm := state.take_timer(late):
        CORE.decide(state, alarm, late)
    assert [(n.job, n.message) for n in state.notifications.written.values()] == [
        ("lät'e", "Job has not started by 2028-05-08 03:00:00 UTC"),
        ("lät'e", "Job has not completed by 2028-05-08 06:00:00 UTC"),
    ]
