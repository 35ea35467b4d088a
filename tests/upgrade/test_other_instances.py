"""The release stored a condition on another instance as a reason to fail."""

import asyncio
import json

from nightrun.runtime.postgres import database, url
from upgrade.test_pending_deadlines import RELEASED_MIGRATIONS, server  # noqa: F401

REASON = "a condition on feed^PRD, a job of another instance, is not supported"
JOB = {"command": "work", "condition": "s(feed^PRD)", "env": {"ZZ": "1", "A": "2"}}
STORED = {"only": JOB | {"unsupported": [REASON]}, "also": JOB | {"unsupported": ["blobs", REASON]}}


async def upgraded(address):
    connection = await database.open_connection(url.parse(address))
    try:
        await database.migrate(connection, up_to=RELEASED_MIGRATIONS)
        for name, job in STORED.items():
            for statement in (
                "INSERT INTO gateway.definitions VALUES ('jobs', $1, $2::text::json, '{}')",
                "INSERT INTO dependencies.definitions (name, position, job) VALUES ($1, 1, $2::text::jsonb)",
            ):
                await connection.execute(statement, name, json.dumps(job))
        await database.migrate(connection)
        return [
            {name: json.loads(text) for name, text in await connection.fetch(f"SELECT name, {source}")}
            for source in ("body::text FROM gateway.definitions", "job::text FROM dependencies.definitions")
        ]
    finally:
        connection.terminate()


def test_that_reason_goes_and_all_else_stays(server):  # noqa: F811
    gateway, dependencies = asyncio.run(upgraded(server))
    assert gateway == dependencies == {"only": JOB, "also": JOB | {"unsupported": ["blobs"]}}
    assert list(gateway["only"]["env"]) == ["ZZ", "A"]
