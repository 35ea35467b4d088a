"""How far a backfill has come."""

from datetime import date as Day

from pydantic import AwareDatetime

from nightrun.model.status import OrderStatus
from nightrun.model.values import Frozen


class BackfillReport(Frozen):
    number: int
    job: str
    status: OrderStatus
    first: Day
    last: Day
    total: int
    """How many dates it has."""
    done: int
    """How many of them are behind it, with the `skipped`."""
    skipped: int
    date: Day | None
    """The one that it is at."""
    run: int | None
    """The unfinished run for that date."""
    message: str | None
    """Why it waits, or has stopped."""
    by: str
    start: AwareDatetime
    end: AwareDatetime | None
    """None also for one that has failed and can be resumed."""
