"""A box's results, by member and business date."""

import datetime
from typing import Literal

from pydantic import AwareDatetime

from nightrun.model.status import Status
from nightrun.model.values import Frozen

Source = Literal["run", "bypassed", "set-status", "members", "skipped", "now"]
"""`members` is an idle box's result that changed with a member's. `now` is a member whose box is under way."""


class GridResult(Frozen):
    source: Source
    status: Status | None
    """None for a skipped start."""
    run: int | None = None
    tries: int = 0
    at: AwareDatetime | None = None
    """When the run started, or the status was set."""
    message: str | None = None


class GridCell(Frozen):
    latest: GridResult
    run: int | None
    """The date's latest run, which a status set by hand may have overruled."""
    runs: int
    has_more_runs: bool
    """Only the latest runs of a date are counted."""
    earlier_failures: int
    """Among the runs that `latest` has replaced."""


class GridRow(Frozen):
    job: str
    depth: int
    is_box: bool
    cells: list[GridCell | None]
    """One for each date."""


class Grid(Frozen):
    box: str
    dates: list[datetime.date]
    earlier: datetime.date | None
    """The `until` of the page before. It passes over dates on which none of these jobs ran."""
    later: datetime.date | None
    total: int
    """Of rows, on all pages."""
    rows: list[GridRow]
