"""What `nightrun calendar` shows."""

import datetime
from typing import Literal

from pydantic import AwareDatetime

from nightrun.model.values import Frozen


class CalendarReport(Frozen):
    name: str
    description: str | None
    next_day: datetime.date | None
    """Within ten years."""
    runs_out: datetime.date | None
    """Or a calendar that it builds on does."""
    warnings: list[str]


class DayReport(Frozen):
    date: datetime.date
    runs: bool
    """For a calendar, whether it has the day."""
    first_start: AwareDatetime | None
    holiday: bool
    clock_change: int
    """Minutes by which the clocks go forward."""


class MonthsReport(Frozen):
    name: str
    kind: Literal["calendar", "job", "order"]
    zone: str
    days: list[DayReport]
    warnings: list[str]
