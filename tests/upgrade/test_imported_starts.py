"""Reports show a start that was imported, although no run here has it."""

import asyncio

from nightrun.runtime.postgres import database, url
from upgrade.test_pending_deadlines import server  # noqa: F401

# The phase, who holds it, whether it has ended, and the event of its last end. Each was imported in event 5.
JOBS = {
    "held": ("INACTIVE", "import-state", True, 5),
    "inactive": ("INACTIVE", None, True, 5),
    "running_there": ("ACTIVATED", "import-state", False, 5),
    "awaits_its_turn": ("ACTIVATED", None, True, 5),
    "set_by_hand_since": ("SUCCESS", None, True, 6),
}
JOB = """
INSERT INTO dependencies.jobs (name, status, phase, held, started_at, ended_at, ended_in, began_in, imported_in,
                               due, failed_tries, raises, params, condition_came, override)
VALUES ($1, $2, $2, CASE WHEN $3::text IS NOT NULL THEN jsonb_build_object('by', $3::text) END, now(),
        CASE WHEN $4 THEN now() END, $5, 5, 5, '[]', '[]', 0, '{}', false, '{}')
"""


async def with_a_start(address):
    connection = await database.open_connection(url.parse(address))
    try:
        await database.migrate(connection)
        for name, row in JOBS.items():
            await connection.execute("INSERT INTO dependencies.definitions VALUES ($1, 1, '{}')", name)
            await connection.execute(JOB, name, *row)
        return {job for (job,) in await connection.fetch("SELECT job FROM dependencies.jobs_view WHERE start <= now()")}
    finally:
        connection.terminate()


def test_an_imported_start_is_shown_until_the_status_is_no_longer_of_that_run(server):  # noqa: F811
    assert asyncio.run(with_a_start(server)) == {"held", "inactive", "running_there"}
