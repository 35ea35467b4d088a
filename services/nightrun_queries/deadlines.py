"""Reads the deadlines as the standing forecast last stored them. That is cheap, and never waits for the forecast."""

from collections.abc import Collection
from typing import get_args

from nightrun.reports.deadlines import DeadlineReport
from nightrun.reports.tonight import DeadlinePage, DeadlineState
from nightrun.runtime.postgres.database import Pool

# What is filtered and sorted by is aged here, as `DeadlineReport.at` ages the rows that are kept.
_AGED = """
    SELECT *,
        CASE WHEN deadline < now() THEN 'missed' WHEN state = 'on_time' AND clear_by <= now() THEN 'at_risk'
             ELSE state END AS state_now,
        CASE WHEN slack_seconds IS NOT NULL THEN least(slack_seconds, date_part('epoch', clear_by - now()))
             WHEN state = 'on_time' THEN 'Infinity' ELSE '-Infinity' END AS slack_now
    FROM gateway.deadlines_view
"""
JOBS_AT_RISK = f"SELECT job FROM ({_AGED}) aged WHERE state_now = 'at_risk'"

_IS_SAFE = "state_now = 'on_time' AND blocked_by IS NULL AND coalesce(pessimistic <= deadline, true)"
_URGENCY = f"state_now <> 'at_risk', state_now <> 'missed', {_IS_SAFE}, slack_now, deadline, job, kind"
_FOUND = f"SELECT * FROM ({_AGED}) aged WHERE ($1::text[] IS NULL OR job = ANY($1)) AND strpos(lower(job), $2) > 0"
_WORST_OF_EACH_KIND = f"SELECT DISTINCT ON (job, kind) * FROM found ORDER BY job, kind, {_URGENCY}"


def _page(rows: str) -> str:
    return f"""
        WITH found AS ({_FOUND}), page AS (
            SELECT * FROM ({rows}) chosen WHERE $3::text IS NULL OR state_now = $3
            ORDER BY {_URGENCY} LIMIT $4 OFFSET $5
        )
        SELECT now(),
            (SELECT jsonb_object_agg(state_now, n) FROM (SELECT state_now, count(*) AS n FROM found GROUP BY 1) c),
            (SELECT jsonb_agg(to_jsonb(page) - 'state_now' - 'slack_now' ORDER BY {_URGENCY}) FROM page)
    """


async def read_deadlines(
    pool: Pool,
    jobs: Collection[str] | None = None,
    *,
    search: str = "",
    state: DeadlineState | None = None,
    worst_of_each_kind: bool = False,
    limit: int | None = None,
    offset: int = 0,
) -> DeadlinePage:
    """`search` is a part of a job's name, in any case."""
    query = _page(_WORST_OF_EACH_KIND if worst_of_each_kind else "TABLE found")
    names = None if jobs is None else list(jobs)
    [(now, counts, rows)] = await pool.fetch(query, names, search.lower(), state, limit, offset)
    return DeadlinePage(
        counts=dict.fromkeys(get_args(DeadlineState), 0) | (counts or {}),
        deadlines=[DeadlineReport(**row).at(now) for row in rows or ()],
    )


async def read_most_urgent(pool: Pool, jobs: Collection[str]) -> dict[str, DeadlineReport]:
    """One for each of the jobs that has any, the most urgent first."""
    urgent: dict[str, DeadlineReport] = {}
    for report in (await read_deadlines(pool, jobs, worst_of_each_kind=True)).deadlines:
        urgent.setdefault(report.job, report)
    return urgent
