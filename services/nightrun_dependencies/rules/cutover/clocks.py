"""Another scheduler's clock."""

from collections.abc import Iterable
from datetime import datetime, timedelta

from nightrun.errors import Refused
from nightrun_dependencies.rules.jobs.obstacles import clock
from nightrun_dependencies.rules.state.night import Night

MOST_AHEAD = timedelta(minutes=5)


def refuse_the_future(state: Night, times: Iterable[tuple[str, datetime | None]]) -> None:
    """Such a time is in the wrong zone, and would make every true one after it look old."""
    for name, time in times:
        if time and time > state.now + MOST_AHEAD:
            cure = "check the report's time zone. Nothing was changed"
            raise Refused(f"the time of {name}, {clock(state, time)}, is in the future: {cure}")
