"""When a <run_time> lets something run, as opposed to when it starts it."""

from dataclasses import dataclass, field
from typing import Any

from nightrun.model.times.schedule import DAY, parse_time_of_day

WHOLE_DAY = {"from": "00:00:00", "to": "24:00:00"}


@dataclass(slots=True)
class Permits:
    zone: str | None
    holidays: list[str]
    periods: list[dict[str, Any]] = field(default_factory=list)
    single_starts: list[dict[str, Any]] = field(default_factory=list)
    """Keys of `Days`, and `at`."""
    on_holidays: set[str] = field(default_factory=set)
    """The `when_holiday` of each period."""
    has_bare_limit: bool = False
    """A period leaves out some days or hours, and starts nothing."""

    def window(self, *, serves_orders: bool) -> dict[str, Any] | None:
        """None if nothing is held back. An order job has no starts, so each of its periods is a limit."""
        if not (serves_orders or self.has_bare_limit):
            return None
        periods = [*self.periods, *(_around(start, serves_orders) for start in self.single_starts)]
        holidays = [] if self.on_holidays == {"ignore"} or not periods else self.holidays
        if WHOLE_DAY in periods and not holidays:
            return None
        return {"zone": self.zone, "open": periods, "except": holidays}

    @property
    def moves_on_holidays(self) -> bool:
        """A window treats all its periods alike, and moves none."""
        return bool(self.holidays) and self.on_holidays not in ({"suppress"}, {"ignore"})


def _around(start: dict[str, Any], whole_day: bool) -> dict[str, Any]:
    days = {key: value for key, value in start.items() if key != "at"}
    opens = parse_time_of_day(start["at"]) % DAY
    return days | (WHOLE_DAY if whole_day else {"from": opens, "to": (opens + DAY / 1440) % DAY})
