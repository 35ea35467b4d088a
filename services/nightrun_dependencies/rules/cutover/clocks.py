"""Another scheduler's clock."""

from collections.abc import Iterable
from datetime import datetime

from nightrun.errors import Refused
from nightrun.messages.reported import MOST_AHEAD
from nightrun_dependencies.rules.jobs.obstacles import clock
from nightrun_dependencies.rules.state.night import Night

Times = Iterable[tuple[str, datetime | None]]


def in_the_future(state: Night, times: Times) -> dict[str, str]:
    """What is wrong, by name."""
    return {
        name: f"the time of {name}, {clock(state, time)}, is in the future: check the report's time zone"
        for name, time in times
        if time and time > state.now + MOST_AHEAD
    }


def refuse_the_future(state: Night, times: Times) -> None:
    for fault in in_the_future(state, times).values():
        raise Refused(f"{fault}. Nothing was changed")
