"""The services' states, as they stood at one instant."""

from dataclasses import dataclass
from datetime import UTC, datetime

from nightrun.runtime.postgres.database import Connection, Pool
from nightrun.runtime.postgres.store import empty_state, load_state, load_tables
from nightrun_calendar.rules.state import Calendar
from nightrun_dependencies.rules.state.night import Night
from nightrun_locks.rules.state import LocksState
from nightrun_queries.sql import one_moment


@dataclass
class Snapshot:
    night: Night
    locks: LocksState
    calendar: Calendar


async def read_snapshot(connection: Connection, zone: str) -> Snapshot:
    night = await load_state(connection, Night, zone)
    ledger = await load_state(connection, LocksState, zone)
    calendar = await load_state(connection, Calendar, zone)
    night.now = ledger.now = calendar.now = datetime.now(UTC)
    return Snapshot(night, ledger, calendar)


async def load_windows(connection: Connection, zone: str) -> Calendar:
    """With the calendars that they may name, and without the schedules, which are as many as the jobs."""
    calendar = await empty_state(connection, Calendar, zone)
    await load_tables(connection, calendar.service, [calendar.windows, calendar.named_days])
    calendar.index_calendars()
    calendar.now = datetime.now(UTC)
    return calendar


async def read_locks_state(pool: Pool, zone: str) -> LocksState:
    async with one_moment(pool) as connection:
        return await load_state(connection, LocksState, zone)
