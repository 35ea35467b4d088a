"""AutoSys's `run_window`, outside which a job waits or is skipped, by the nearer edge."""

from datetime import datetime
from functools import lru_cache
from zoneinfo import ZoneInfo

from nightrun.model.submission import edges_of
from nightrun.model.times.schedule import DAY
from nightrun.model.times.window import Window
from nightrun.windows.periods import of_periods


@lru_cache(maxsize=1024)
def window_of(run_window: str) -> Window:
    opens, length = edges_of(run_window)
    return Window.model_validate({"dialect": "autosys", "open": {"from": opens, "to": (opens + length) % DAY}})


def late_until(run_window: str, zone: ZoneInfo, moment: datetime) -> datetime | None:
    """If the last closing is nearer than the next opening, the moment at which that ends."""
    spans = list(of_periods(window_of(run_window), zone, (moment - 2 * DAY, moment + 2 * DAY)))
    last_closing = max(closing for opening, closing in spans if opening <= moment)
    next_opening = min(opening for opening, _ in spans if opening > moment)
    halfway = last_closing + (next_opening - last_closing) / 2
    return halfway if last_closing <= moment < halfway else None
