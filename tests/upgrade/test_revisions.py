"""The release's revisions have jobs of an older form, and say nothing of where a removed job was."""

import asyncio
import json
from datetime import UTC, datetime, timedelta

from pydantic import SecretStr

from nightrun.changes.plans import plan_change
from nightrun.messages.commands import Rollback
from nightrun.model.estate import Definitions
from nightrun.runtime.postgres import database, url
from nightrun.settings import ServiceSettings
from nightrun_queries.revisions import read_past, read_revisions
from upgrade.test_other_instances import JOB, REASON
from upgrade.test_pending_deadlines import RELEASED_MIGRATIONS, server  # noqa: F401

JOBS = {
    "waits": JOB | {"unsupported": [REASON]},
    "timed": {"command": "work", "labels": {"avg_runtime": "90", "group": "ledger"}},
    "labelled": {"command": "work", "labels": {"avg_runtime": "90"}},
}
ORIGINS = {name: {"file": "/defs/a.yaml" if name == "labelled" else "/defs/a.jil", "line": 1} for name in JOBS}
REVISIONS = [
    ({"put": {"jobs": JOBS}, "removed": {}}, {"jobs": ORIGINS}, "added", {"load": {"paths": ["/defs"]}}),
    ({"put": {"jobs": {}}, "removed": {"jobs": list(JOBS)}}, {}, "removed", {"comment": "tidy"}),
]


async def upgraded_and_pruned(address):
    connection = await database.open_connection(url.parse(address))
    try:
        await database.migrate(connection, up_to=RELEASED_MIGRATIONS)
        for number, (content, origins, change, command) in enumerate(REVISIONS, 1):
            changes = [{"kind": "jobs", "name": name, "change": change, "keys": []} for name in JOBS]
            await connection.execute(
                "INSERT INTO gateway.revisions VALUES ($1, now(), $2::text::json, '{}', $3::text::jsonb, "
                "$4::text::jsonb, '[]', true)",
                *(number, *map(json.dumps, (content, origins, changes))),
            )
            await connection.execute(
                "INSERT INTO gateway.commands VALUES ($1, $2, now(), 'ann', $3::text::jsonb, $1, '{}')",
                *(number, str(number), json.dumps(command)),
            )
        await database.migrate(connection)
        await connection.execute("SELECT gateway.prune(now() + interval '1 day', 100)")
    finally:
        connection.terminate()
    async with database.readers(ServiceSettings.model_construct(database_url=SecretStr(address)), 2) as pool:
        return await read_revisions(pool), await read_past(pool, 1)


def test_a_rollback_to_the_releases_revision_gives_todays_jobs_in_their_files(server):  # noqa: F811
    listed, past = asyncio.run(upgraded_and_pruned(server))
    assert [(row.actor, row.source, row.comment) for row in listed] == [("ann", "/defs", None), ("ann", None, "tidy")]
    rollback = Rollback(revision=1, source="/defs")
    plan = plan_change(Definitions(), {}, rollback, now=datetime.now(UTC), zone="UTC", past=past)
    jobs = plan.revision.put.jobs
    assert (plan.refusal, list(jobs)) == (None, list(JOBS))
    assert (jobs["waits"].unsupported, list(jobs["waits"].env)) == ((), ["ZZ", "A"])
    assert (jobs["timed"].expected_duration, jobs["timed"].labels) == (timedelta(minutes=90), {"group": "ledger"})
    assert jobs["labelled"].labels == {"avg_runtime": "90"}
    assert plan.origins["jobs"]["timed"].file == "/defs/a.jil"
