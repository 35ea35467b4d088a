"""Reads one job's runs and tries page by page, and its runbook."""

from datetime import date

from nightrun.model.status import FAILURES
from nightrun.reports.history import HistoryLine, HistoryPage, Runbook
from nightrun.runtime.postgres.database import Pool
from nightrun_queries.jobs import unknown_job
from nightrun_queries.sql import one_of

_FITS = "job = $1 AND ($2::date IS NULL OR date = $2) AND ($3::bigint IS NULL OR $3 IN (run, whole))"
_OF_RUN = 'run, date, status, start, "end", exit_code, message, whole'
_CURSOR = """coalesce((SELECT "end" FROM dependencies.all_runs_view WHERE run = $4), 'infinity')"""
# In two halves, as each has its index. The run at the cursor may have no try left, hence one more.
_PAGE = f"""
    SELECT *, status IN {one_of(FAILURES)} AS has_failed FROM (
        SELECT run, try, r.date, coalesce(t.status, r.status) AS status, agent, r.whole,
               coalesce(t.item, i.item) AS item, coalesce(t.item_number, i.item_number) AS item_number,
               t.start IS NOT NULL AND agent IS NOT NULL AS has_log,
               CASE WHEN try IS NULL THEN r.start ELSE t.start END AS start,
               CASE WHEN try IS NULL THEN r."end" ELSE t."end" END AS "end",
               CASE WHEN try IS NULL THEN r.exit_code ELSE t.exit_code END AS exit_code,
               CASE WHEN try IS NULL THEN r.message ELSE t.message END AS message
        FROM (
            SELECT {_OF_RUN} FROM dependencies.all_runs_view WHERE {_FITS} AND "end" IS NULL
            UNION ALL (
                SELECT {_OF_RUN} FROM dependencies.all_runs_view
                WHERE {_FITS} AND "end" <= {_CURSOR} AND ("end", run) <= ({_CURSOR}, $4)
                ORDER BY "end" DESC, run DESC LIMIT $6 + 1
            )
        ) r LEFT JOIN dependencies.tries_view t USING (run) LEFT JOIN dependencies.items_view i USING (run)
        WHERE (coalesce(r."end", 'infinity'), run, coalesce(try, 0)) < ({_CURSOR}, $4, $5::bigint)
        ORDER BY r."end" DESC NULLS FIRST, run DESC, try DESC LIMIT $6
    ) page
"""
_RUNBOOK = "SELECT runbook, runbook_from, notes, notes_from FROM dependencies.runbooks_view WHERE job = $1"


async def read_history(
    pool: Pool, job: str, *, day: date | None, run: int | None, before: tuple[int, int], limit: int
) -> HistoryPage:
    """`before` is the run and try of the last line of the page before."""
    rows = await pool.fetch(_PAGE, job, day, run, *before, limit + 1)
    return HistoryPage(lines=[HistoryLine(**row) for row in rows[:limit]], has_more=len(rows) > limit)


async def read_runbook(pool: Pool, job: str) -> Runbook:
    if row := await pool.fetchrow(_RUNBOOK, job):
        return Runbook(**row)
    raise await unknown_job(pool, job)
