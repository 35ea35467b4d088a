"""What is kept of a box's run once the box has gone on to another date, so that `rerun --date` can reopen it."""

from dataclasses import dataclass
from datetime import date as Day
from datetime import datetime

from nightrun.model.status import Status


@dataclass(frozen=True, slots=True)
class Result:
    """The part of a job's state that belongs to one business date."""

    phase: Status
    run: int | None
    try_number: int | None
    started_at: datetime | None
    began_in: int
    ended_at: datetime | None
    ended_in: int
    exit_code: int | None
    message: str | None
    date: Day | None
    params: dict[str, str]
    sits_out: bool


@dataclass(frozen=True, slots=True)
class PastRun:
    run: int
    box: str
    date: Day
    results: dict[str, Result]
    """Of the box and of all that was in it."""
