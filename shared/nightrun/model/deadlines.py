"""When a job that was due must have started, or ended."""

from datetime import datetime, time, timedelta
from zoneinfo import ZoneInfo

from nightrun.clock import instant, wall_time
from nightrun.model.job import Job


def deadline(
    job: Job, after: timedelta | dict[timedelta, timedelta] | None, due: datetime, default_zone: str
) -> datetime | None:
    """One for a given time of day goes by the clock on the wall, as AutoSys's absolute times do."""
    if not isinstance(after, dict):
        return None if after is None else due + after
    zone = ZoneInfo((job.schedule.zone if job.schedule else None) or job.zone or default_zone)
    wall = wall_time(due, zone)
    midnight = datetime.combine(wall, time())
    # A start that a clock change has skipped comes later than its time of day.
    slot = max((slot for slot in after if midnight + slot <= wall), default=None)
    if slot is None:
        return None
    passes = (instant(midnight + slot + after[slot], zone, repeated) for repeated in ("first", "second"))
    return next((moment for moment in passes if moment >= due), due)
