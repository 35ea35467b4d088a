"""What is kept of a box's run once the box has gone on to another date, so that `rerun --date` can reopen it."""

from dataclasses import dataclass, field
from datetime import date as Day
from datetime import datetime

from nightrun.model.status import Status


@dataclass(frozen=True, slots=True)
class Leftover:
    """What `rerun --failed-items` needs of a run through a list that did not succeed."""

    items: tuple[str | None, ...]
    """None for one that has succeeded."""
    values: dict[int, dict[str, str]]
    """What those wrote, by their numbers."""
    params: dict[str, str]
    is_wanted: bool = False
    """A rerun has given the job a turn in its box, for these items."""

    @property
    def count(self) -> int:
        return len(self.items) - self.items.count(None)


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
    leftover: Leftover | None = field(default=None, kw_only=True)
    given: dict[str, str] | None = field(default=None, kw_only=True)
    wrote: dict[str, str] | None = field(default=None, kw_only=True)


@dataclass(frozen=True, slots=True)
class PastRun:
    run: int
    box: str
    date: Day
    results: dict[str, Result]
    """Of the box and of all that was in it."""
