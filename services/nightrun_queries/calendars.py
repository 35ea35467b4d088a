"""Works out the days of calendars, jobs and standing orders."""

import asyncio
from collections import defaultdict
from datetime import UTC, date, datetime
from typing import Any

from pydantic_core import from_json

from nightrun.model.estate import Definitions
from nightrun.reports.calendars import CalendarReport, MonthsReport
from nightrun.runtime.postgres.database import Pool
from nightrun_calendar.rules.months import MAX_MONTHS, listing, months_of

__all__ = ["MAX_MONTHS", "read_calendars", "read_months"]

_NEEDED = """
WITH RECURSIVE outwards (name) AS (
    SELECT $1::text UNION SELECT body ->> 'box' FROM gateway.definitions JOIN outwards USING (name) WHERE kind = 'jobs'
)
SELECT kind, name, body::text FROM gateway.definitions
WHERE kind IN ('calendars', 'schedules') OR kind IN ('jobs', 'orders') AND name IN (SELECT name FROM outwards)"""


async def read_calendars(pool: Pool, zone: str) -> list[CalendarReport]:
    rows = await pool.fetch(_NEEDED, None)
    return await asyncio.to_thread(lambda: listing(_parsed(rows).calendars, zone, datetime.now(UTC)))


async def read_months(pool: Pool, zone: str, name: str, first: date | None, months: int) -> MonthsReport:
    rows = await pool.fetch(_NEEDED, name)
    return await asyncio.to_thread(lambda: months_of(name, _parsed(rows), zone, datetime.now(UTC), first, months))


def _parsed(rows: list[Any]) -> Definitions:
    kinds: defaultdict[str, dict[str, Any]] = defaultdict(dict)
    for kind, name, body in rows:
        kinds[kind][name] = from_json(body)
    return Definitions.model_validate(kinds)
