import asyncio
from datetime import timedelta

import asyncpg

from live.waiting import until
from nightrun.messages.restores import UNCONFIRMED_RESTORE
from nightrun.runtime.postgres.pruning import prune

SERVICES = ("calendar", "locks", "dependencies", "notifier", "gateway")
HEARD = "SELECT value FROM notifier.counters WHERE name = 'event'"


def after_pruning(nightrun, keep, queries, first="SELECT"):
    """On trial: other tests need the history."""

    async def ask():
        connection = await asyncpg.connect(nightrun.home.config().database_url)
        try:
            await connection.execute(f"BEGIN; {first}")
            for service in SERVICES:
                await prune(connection, service, keep)
            return {name: await connection.fetchval(query) for name, query in queries.items()}
        finally:
            await connection.close()

    return asyncio.run(ask())


def test_old_history_goes_but_not_a_latest_run_an_unfinished_one_or_a_change_of_definitions(nightrun, jobs):
    jobs.define(load="exit 1", long="'@GATE'")
    for _ in range(3):
        latest = nightrun.do("start", jobs.load)["run"]
        nightrun.topics.wait("nightrun.notifications", run=latest)
    running = nightrun.do("start", jobs.long)["run"]
    until(lambda: nightrun.status(jobs.long) == "RUNNING")
    until(lambda: not nightrun.sql(f"SELECT FROM dependencies.events WHERE id > ({HEARD})"))
    own = f"LIKE '{jobs['%']}'"
    queries = {
        "runs": f"SELECT array_agg(id ORDER BY id) FROM dependencies.runs WHERE job {own}",
        "tries": f"SELECT array_agg(run ORDER BY run) FROM dependencies.tries WHERE job {own}",
        "events": f"SELECT count(*) > 0 FROM dependencies.events WHERE job {own}",
        "notifications": f"SELECT count(*) FROM notifier.notifications WHERE job {own}",
        "commands": f"""
            SELECT array_agg(DISTINCT command ->> 'command')
            FROM gateway.commands, gateway.names_in(command, reply) name WHERE name {own}""",
    }
    kept = after_pruning(nightrun, timedelta(days=1), queries)
    assert (len(kept["runs"]), len(kept["tries"]), kept["events"], kept["notifications"]) == (4, 4, True, 3)
    assert kept["commands"] == ["apply", "start"]
    unconfirmed = f"INSERT INTO locks.counters VALUES ('{UNCONFIRMED_RESTORE}', 1)"
    assert after_pruning(nightrun, timedelta(0), queries, first=unconfirmed) == kept
    unheard = "UPDATE notifier.counters SET value = 0 WHERE name = 'event'"
    assert after_pruning(nightrun, timedelta(0), queries, first=unheard) == kept
    assert after_pruning(nightrun, timedelta(0), queries) == {
        "runs": [latest, running],
        "tries": [latest, running],
        "events": False,
        "notifications": 0,
        "commands": ["apply"],
    }
