"""What a report says. Every time is in UTC, and every record knows its file and line."""

from dataclasses import dataclass, field
from datetime import datetime

from nightrun.errors import NightrunError
from nightrun.formats.common.source import Place
from nightrun.model.status import Status


class BadLine(NightrunError):
    def __init__(self, place: Place, cause: str) -> None:
        super().__init__(f"{place}: {cause}")
        self.place = place


@dataclass(slots=True)
class EventRow:
    """A line of `autorep -d`."""

    place: Place
    name: str
    """In capitals and without brackets, such as RUNNING, FORCE_STARTJOB or ALARM."""
    status: Status | None
    """The status that the job took, unless the line is an event in square brackets."""
    at: datetime
    try_number: int
    processed: bool
    machine: str
    in_repeated_hour: bool
    notes: list[str] = field(default_factory=list)


@dataclass(slots=True)
class JobRow:
    """A job's line in a summary, or a row of CSV. The times are those of its last run, whatever its status is now."""

    place: Place
    job: str
    status: Status
    start: datetime | None
    end: datetime | None
    """Never before the start: a job that is running again has none."""
    exit_code: int | None = None
    noexec: bool = False
    run: int | None = None
    """The other scheduler's number for the run. CSV has none."""
    tries: int = 0
    depth: int = 0
    in_repeated_hour: bool = False
    """The clocks showed the start or the end twice, and the row does not tell which is meant. The first is given."""
    events: list[EventRow] | None = None
    """None unless the report was made with -d."""
    heading: int | None = None
    """The line of the heading above it in a report of autorep, or 0 if there is none. None in CSV."""


@dataclass(slots=True)
class GlobalRow:
    place: Place
    name: str
    value: str
    set_at: datetime | None


Record = JobRow | GlobalRow
