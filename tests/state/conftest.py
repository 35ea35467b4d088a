import asyncio

import pytest

from nightrun.runtime.postgres import database, url
from replication.servers import lone_database
from replication.test_failovers import free_ports
from state.stored import Session


@pytest.fixture(scope="package")
def server():
    [port] = free_ports(1)
    with lone_database(port) as databases:
        databases.sql(port, "ALTER SYSTEM SET fsync = off", "SELECT pg_reload_conf()")
        yield url.parse(databases.url)


@pytest.fixture
def sessions(server):
    """Two, on a database in which no service has stored anything."""
    with asyncio.Runner() as loop:
        both = [Session(loop, loop.run(database.open_connection(server))) for _ in range(2)]
        loop.run(database.migrate(both[0].connection))
        both[0].empty()
        yield both
        for session in both:
            loop.run(session.connection.close())
