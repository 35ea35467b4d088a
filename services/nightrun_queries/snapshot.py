"""The services' states, as they stood at one instant."""

from dataclasses import dataclass
from datetime import UTC, datetime

from nightrun.runtime.postgres.database import Connection
from nightrun.runtime.postgres.store import load_state
from nightrun_calendar.rules.state import Calendar
from nightrun_dependencies.rules.state.night import Night
from nightrun_locks.rules.state import Arbiter


@dataclass
class Snapshot:
    night: Night
    arbiter: Arbiter
    calendar: Calendar


async def read_snapshot(connection: Connection, zone: str) -> Snapshot:
    night = await load_state(connection, Night, zone)
    arbiter = await load_state(connection, Arbiter, zone)
    calendar = await load_state(connection, Calendar, zone)
    night.now = arbiter.now = calendar.now = datetime.now(UTC)
    return Snapshot(night, arbiter, calendar)
