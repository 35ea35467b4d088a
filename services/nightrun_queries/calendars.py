"""What the gateway may know of other services' rules."""

from datetime import UTC, datetime

from nightrun.runtime.postgres.database import Connection
from nightrun.runtime.postgres.store import load_state
from nightrun_calendar.rules.months import MAX_MONTHS, listing, months_of
from nightrun_calendar.rules.spans import windows_of
from nightrun_calendar.rules.state import Calendar
from nightrun_locks.rules.state import LocksState

__all__ = ["MAX_MONTHS", "LocksState", "listing", "load_calendar", "months_of", "windows_of"]


async def load_calendar(connection: Connection, zone: str) -> Calendar:
    calendar = await load_state(connection, Calendar, zone)
    calendar.now = datetime.now(UTC)
    return calendar
