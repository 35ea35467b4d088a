"""Reports on the calendar's windows."""

import asyncio
from collections.abc import Iterator

from nightrun.errors import Refused, did_you_mean
from nightrun.model.times.window import without_partition
from nightrun.reports.windows import WindowReport
from nightrun.runtime.postgres.database import Pool
from nightrun.windows.algebra import Unusable
from nightrun.windows.common import Use, next_opening
from nightrun_calendar.rules.spans import windows_of
from nightrun_calendar.rules.state import Calendar
from nightrun_queries.snapshot import load_windows
from nightrun_queries.sql import one_moment


async def read_windows(pool: Pool, zone: str, name: str | None) -> list[WindowReport]:
    async with one_moment(pool) as connection:
        calendar = await load_windows(connection, zone)
    return await asyncio.to_thread(list, reports(calendar, name))


def reports(calendar: Calendar, name: str | None = None) -> Iterator[WindowReport]:
    if name is not None and (name := without_partition(name)) not in calendar.windows:
        raise Refused(f"there is no window named {name}{did_you_mean(name, calendar.windows)}")
    for each in [name] if name else sorted(calendar.windows):
        windows, ways, window = windows_of(calendar), [[Use(each)]], calendar.windows[each].window
        report = WindowReport(window=each, zone=window.zone or calendar.zone, description=window.description)
        try:
            opens, closes = next_opening(windows, ways, calendar.now) or (None, None)
            if is_open := opens == calendar.now:
                opens = following[0] if closes and (following := next_opening(windows, ways, closes)) else None
            yield report.model_copy(update={"open": is_open, "next_opening": opens, "next_closing": closes})
        except Unusable as fault:
            yield report.model_copy(update={"problem": str(fault)})
