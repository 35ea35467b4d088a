"""Reads the installation's vital signs. The work follows what is unfinished or recent, not the size of the history."""

from typing import Any

from nightrun.model.status import ON_AGENT
from nightrun.reports.vitals import Vitals
from nightrun.runtime.postgres.database import Pool
from nightrun.runtime.postgres.takeover import BEATING
from nightrun_queries.sql import one_of

RECENT_EVENTS = 10_000
MOST_AWAITED = 100

_SERVICES = """
    SELECT service,
        (SELECT count(*) FROM sessions WHERE name = 'nightrun.' || service) AS active,
        EXISTS (SELECT FROM sessions WHERE name = 'nightrun.' || service AND NOT beats) AS frozen,
        (SELECT count(*) FROM sessions WHERE name = 'nightrun.' || service || ' standby') AS standbys,
        coalesce(timers, 0) AS overdue_timers, coalesce(extract(epoch FROM now() - oldest), 0) AS timer_seconds,
        coalesce(letters, 0) AS dead_letters
    FROM nightrun.epochs
    LEFT JOIN (
        SELECT service, count(*) AS timers, min(at) AS oldest FROM nightrun.timers_view
        WHERE at < now() GROUP BY service
    ) overdue USING (service)
    LEFT JOIN (
        SELECT service, count(*) AS letters FROM nightrun.dead_letters_view
        WHERE at > now() - interval '1 day' GROUP BY service
    ) dead USING (service)
    ORDER BY service
"""
# An agent keeps its end of a link on its own disk.
_LINKS = """
    SELECT out.service AS sender, out.peer AS receiver, out.sent,
           greatest(out.sent - coalesce((back.received ->> 1)::bigint, 0), 0) AS unacknowledged
    FROM nightrun.links_view out
    LEFT JOIN nightrun.links_view back ON (back.service, back.peer) = (out.peer, out.service)
    WHERE out.peer NOT LIKE 'agent:%' ORDER BY 1, 2
"""
# The news of a start takes a moment, so the quickest of an agent's reports shows its clock best.
_AGENTS = f"""
    SELECT agent, state, version, coalesce(running, 0) AS running, clock_ahead FROM locks.agents_view
    LEFT JOIN (
        SELECT agent, count(*) AS running FROM dependencies.unfinished_view
        WHERE stage = 'granted' AND status IN {one_of(ON_AGENT)} GROUP BY agent
    ) busy USING (agent)
    LEFT JOIN (
        SELECT agent, max(extract(epoch FROM started_at - time)) AS clock_ahead FROM starts GROUP BY agent
    ) clocks USING (agent)
    ORDER BY agent
"""
_DELAYS = """
    SELECT greatest(extract(epoch FROM started_at - (
        SELECT submitted_at FROM dependencies.submissions_view own WHERE own.run = starts.run
    )), 0)::float8 AS delay FROM starts WHERE try = 1
"""
_AWAITED = f"""
    SELECT kind, name, count(DISTINCT run) AS waiters FROM locks.waiters_view
    GROUP BY kind, name ORDER BY waiters DESC, kind, name LIMIT {MOST_AWAITED}
"""
_CHANNELS = """
    SELECT channel, coalesce(delivered, 0) AS delivered, coalesce(rejected, 0) AS rejected,
           coalesce(backlog, 0) AS backlog, coalesce(extract(epoch FROM now() - oldest), 0) AS backlog_seconds,
           coalesce(last_error_at > coalesce(last_success, '-infinity'), false) AS failing
    FROM (SELECT name AS channel FROM gateway.routing_view WHERE kind = 'channels') defined
    LEFT JOIN notifier.channels_view USING (channel) ORDER BY channel
"""


def _rows(query: str) -> str:
    return f"(SELECT coalesce(jsonb_agg(found), '[]') FROM ({query}) found)"


# One statement sees one moment.
_VITALS = f"""
    WITH sessions AS (
        SELECT application_name AS name, pid::oid IN ({BEATING}) AS beats
        FROM pg_stat_activity WHERE datname = current_database()
    ),
    latest AS (SELECT coalesce(max(id), 0) AS id FROM dependencies.events_view),
    notified AS (
        SELECT coalesce(max(value), 0) AS id FROM nightrun.counters_view WHERE service = 'notifier' AND name = 'event'
    ),
    starts AS (
        SELECT run, try, agent, time, started_at FROM dependencies.events_view
        WHERE id > (SELECT id FROM latest) - {RECENT_EVENTS} AND id <= (SELECT id FROM latest)
        AND cause = 'started' AND time > now() - interval '5 minutes'
    )
    SELECT now() AS now, EXISTS (SELECT FROM dependencies.pause_view) AS paused,
        {_rows(_SERVICES)} AS services, {_rows(_LINKS)} AS links, {_rows(_AGENTS)} AS agents,
        {_rows(_AWAITED)} AS awaited, {_rows(_CHANNELS)} AS channels,
        (SELECT coalesce(jsonb_object_agg(status, runs), '{{}}') FROM (
            SELECT status, count(*) AS runs FROM dependencies.unfinished_view
            WHERE stage NOT IN ('open', 'items') GROUP BY status
        ) counted) AS runs,
        (SELECT percentile_disc(ARRAY[0, 0.5, 0.95, 1]) WITHIN GROUP (ORDER BY delay)
         FROM ({_DELAYS}) delays) AS start_delay,
        (SELECT id FROM latest) AS events,
        greatest((SELECT id FROM latest) - (SELECT id FROM notified), 0) AS unnotified,
        coalesce((
            SELECT extract(epoch FROM now() - time) FROM dependencies.events_view
            WHERE id > (SELECT id FROM notified) ORDER BY id LIMIT 1
        ), 0) AS unnotified_seconds,
        (SELECT count(*) FROM gateway.junk WHERE letter IS NULL AND time > now() - interval '1 day') AS junk_commands,
        (SELECT coalesce(extract(epoch FROM now() - min(at)), 0) FROM (
            SELECT at FROM gateway.commands WHERE reply IS NULL UNION ALL SELECT at FROM gateway.relayed
        ) unanswered) AS command_seconds
"""


async def read_vitals(pool: Pool) -> Vitals:
    row: Any = await pool.fetchrow(_VITALS)
    return Vitals.model_validate(dict(row))
