"""Between wall times and instants, across clock changes."""

from bisect import bisect_left
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo


def wall_time(instant: datetime, zone: ZoneInfo) -> datetime:
    return instant.astimezone(zone).replace(tzinfo=None, fold=0)


def _readings(wall: datetime, zone: ZoneInfo) -> tuple[datetime, datetime]:
    return wall.replace(tzinfo=zone, fold=0).astimezone(UTC), wall.replace(tzinfo=zone, fold=1).astimezone(UTC)


def instants(wall: datetime, zone: ZoneInfo) -> list[datetime]:
    """When clocks show this time: never, once or twice."""
    before, after = _readings(wall, zone)
    return [before] if before == after else [before, after] if before < after else []


def end_of_gap(wall: datetime, zone: ZoneInfo) -> datetime:
    """The instant of the clock change that skips this time."""
    late, early = _readings(wall, zone)
    seconds = range(int((late - early).total_seconds()) + 1)
    found = bisect_left(seconds, wall, key=lambda second: wall_time(early + timedelta(seconds=second), zone))
    return early + timedelta(seconds=found)


def instant(wall: datetime, zone: ZoneInfo, repeated: str = "first") -> datetime:
    """When a fixed time of day counts as having come."""
    passes = instants(wall, zone)
    return passes[0 if repeated == "first" else -1] if passes else end_of_gap(wall, zone)
