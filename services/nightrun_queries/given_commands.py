"""Reads the commands that are deferred, and those that were given around one run of a job."""

from nightrun.model.patterns import matching
from nightrun.reports.jobs import DeferredReport, GivenCommand
from nightrun.runtime.postgres.database import Pool
from nightrun_queries.teams import subjects_of_deferred
from nightrun_queries.visibility.sight import Sight

_MOST = 1000
_DEFERRED = """
    SELECT number, at, by, job, action ->> 'command' AS command,
           coalesce(action ->> 'name', action ->> 'unit', action ->> 'event') AS name,
           coalesce(action ->> 'status', action ->> 'state') AS status,
           coalesce(action ->> 'text', action ->> 'comment') AS comment, action
    FROM dependencies.deferred_view WHERE $1::text IS NULL OR job = $1 ORDER BY at, number
"""
# A remark or a new status belongs to the run that came before it. Any other command belongs to the run that it
# led to or came during. A booked start is shown at the time when it made its run.
_AROUND_A_RUN = r"""
    WITH own AS (SELECT submitted_at, "end" FROM dependencies.box_runs_view WHERE run = $2 AND job = $1),
    bounds AS (
        SELECT own.*,
               coalesce((SELECT max("end") FROM dependencies.box_runs_view
                         WHERE job = $1 AND "end" <= own.submitted_at AND run < $2), '-infinity') AS since,
               (SELECT min(submitted_at) FROM (
                    SELECT submitted_at FROM dependencies.box_runs_view WHERE job = $1 AND "end" IS NULL AND run > $2
                    UNION ALL SELECT submitted_at FROM dependencies.box_runs_view
                    WHERE job = $1 AND "end" >= own."end" AND run > $2
               ) later) AS next
        FROM (SELECT) one LEFT JOIN own ON true
    ),
    given AS (
        SELECT * FROM gateway.commands WHERE command ->> 'job' = $1
        UNION ALL SELECT * FROM gateway.commands
        WHERE (command ->> 'command' = 'each' OR command ->> 'job' ~ '[*?\[]') AND at > (SELECT since FROM bounds)
        AND (command ->> 'command' <> 'each' OR command -> 'jobs' ? $1)
    )
    SELECT CASE WHEN command ? 'at' THEN submitted_at ELSE at END AS at, actor AS by, verb AS command,
           command ->> 'status' AS status, command ->> 'text' AS text, command ->> 'comment' AS comment,
           coalesce(command ->> 'job', $1) AS named
    FROM given, bounds, coalesce(command ->> 'verb', command ->> 'command') verb
    WHERE (reply ->> 'accepted')::boolean AND CASE
        WHEN command ->> 'command' IN ('start', 'force-start', 'rerun') THEN $2 = coalesce(
            (SELECT became FROM dependencies.bookings_view b WHERE b.run = (reply ->> 'run')::bigint),
            (reply ->> 'run')::bigint
        )
        WHEN verb IN ('comment', 'alarm', 'set-status')
        THEN at < coalesce(next, 'infinity') AND (since = '-infinity' OR at >= submitted_at)
        ELSE at > since AND (next IS NULL OR at <= coalesce("end", 'infinity')) END
    ORDER BY position DESC LIMIT $3
"""


async def read_deferred(pool: Pool, job: str | None, sight: Sight) -> list[DeferredReport]:
    found = []
    for row in map(dict, await pool.fetch(_DEFERRED, job)):
        action = row.pop("action")
        if not sight.is_limited or sight.covers(subjects_of_deferred(action)):
            found.append(DeferredReport(**row))
    return found


async def read_commands_around(pool: Pool, job: str, run: int | None) -> list[GivenCommand]:
    """Those that were accepted, oldest first. Without a run, all that the job has had."""
    rows = [dict(row) for row in reversed(await pool.fetch(_AROUND_A_RUN, job, run, _MOST))]
    return [GivenCommand(**row) for row in rows if matching(row.pop("named"), [job])]
