"""When a job must have started, or ended."""

from collections.abc import Iterable
from datetime import date, datetime, time, timedelta
from itertools import count
from typing import NamedTuple, Self
from zoneinfo import ZoneInfo

from nightrun.clock import instant, wall_time
from nightrun.model.job import Job
from nightrun.model.warnings import DeadlineTime, FixedTime

_DAY = timedelta(days=1)
_PASSES = ("first", "second")


class BusinessDays(NamedTuple):
    """How a job's business dates lie on the clock."""

    zone: ZoneInfo
    rollover: timedelta

    @classmethod
    def of(cls, job: Job, default_zone: str, boxes: Iterable[Job] = ()) -> Self:
        """`boxes` are those around it, from the innermost, unless the job has their keys already."""
        zone, rollover = (job.schedule.zone if job.schedule else None) or job.zone, job.rollover
        for box in boxes:
            zone, rollover = zone or box.zone, box.rollover if rollover is None else rollover
        return cls(ZoneInfo(zone or default_zone), rollover or timedelta(0))

    def date_at(self, moment: datetime) -> date:
        return (wall_time(moment, self.zone) - self.rollover).date()

    def beginning(self, day: date) -> datetime:
        return self.deadline_on(day, FixedTime(self.rollover))

    def deadline_on(self, day: date, fixed: FixedTime, repeated: str = "first") -> datetime:
        midnight = datetime.combine(day + _DAY if fixed.clock < self.rollover else day, time())
        return instant(midnight + fixed.clock, self.zone, repeated)

    def deadline_after(self, due: datetime, fixed: FixedTime) -> datetime:
        """That of the due time's business date, or the next if that one is not after the due time."""
        days = (self.date_at(due) + _DAY * later for later in count())
        return next(at for day in days for repeated in _PASSES if (at := self.deadline_on(day, fixed, repeated)) > due)


def deadline(job: Job, after: DeadlineTime | None, due: datetime, default_zone: str) -> datetime | None:
    """One for a given start time goes by the clock on the wall, as AutoSys's absolute times do."""
    if after is None or isinstance(after, timedelta):
        return None if after is None else due + after
    days = BusinessDays.of(job, default_zone)
    if isinstance(after, FixedTime):
        return days.deadline_after(due, after)
    wall = wall_time(due, days.zone)
    midnight = datetime.combine(wall, time())
    # A start that a clock change has skipped comes later than its time of day.
    slot = max((slot for slot in after if midnight + slot <= wall), default=None)
    if slot is None:
        return None
    passes = (instant(midnight + slot + after[slot], days.zone, repeated) for repeated in _PASSES)
    return next((moment for moment in passes if moment >= due), due)
