"""Which jobs use a global or a calendar."""

from pydantic import AwareDatetime

from nightrun.model.values import Frozen
from nightrun.reports.access import ReadOnly


class Users(Frozen):
    total: int
    names: list[str]
    """The first of them."""


class GlobalUse(Frozen):
    name: str
    value: str | None
    """None if jobs use it, but it is not set."""
    set_at: AwareDatetime | None
    set_by: str | None
    jobs: Users
    read_only: ReadOnly = False


class GlobalPage(Frozen):
    total: int
    globals: list[GlobalUse]


class CalendarUse(Frozen):
    name: str
    jobs: Users
    orders: Users
    """Standing orders."""
