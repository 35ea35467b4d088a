"""The windows that together decide when a run may start."""

from collections.abc import Callable, Iterator, Sequence
from datetime import datetime, timedelta
from functools import reduce
from typing import NamedTuple

from nightrun.model.capacity import Queue, Site
from nightrun.model.times.window import WindowReference
from nightrun.windows.algebra import Windows
from nightrun.windows.spans import Span, intersection, leaving, union

DAYS_CHECKED = 400
YEARS_SEARCHED = 9
"""The next 29 February can be eight years away."""
_REACHES = (8, DAYS_CHECKED, 366 * YEARS_SEARCHED)
"""In days. Most searches end with the first."""


class Use(NamedTuple):
    """A window, as a job, chain, queue or provider uses it."""

    window: WindowReference
    zone: str | None = None
    min_open: timedelta = timedelta(0)
    owner: str = ""
    """Empty for the job's own."""

    def __str__(self) -> str:
        if isinstance(self.window, str):
            return f"window {self.window}" + (f" of {self.owner}" if self.owner else "")
        return f"the window of {self.owner}" if self.owner else "its window"


Way = Sequence[Use]
"""Windows that must be open together. A run has one way for each machine that it may go to."""


def of_queue(name: str, queue: Queue | None) -> Iterator[Use]:
    if queue and queue.window:
        yield Use(queue.window, queue.zone, owner=f"queue {name}")


def of_provider(name: str, queue: Queue, machine: str) -> Iterator[Use]:
    if (provider := queue.providers[machine]).window:
        yield Use(provider.window, provider.zone or queue.zone, owner=f"provider {machine} of queue {name}")


def of_site(site: Site, queue_named: Callable[[str], Queue | None]) -> Iterator[Use]:
    for name, machine in site.providers:
        if queue := queue_named(name):
            yield from of_queue(name, queue)
            yield from of_provider(name, queue, machine)


def opens_within(windows: Windows, ways: Sequence[Way], now: datetime, days: int) -> bool:
    reaches = (_REACHES[0], days)
    return any(_common(windows, way, (now, now + timedelta(days=reach))) for reach in reaches for way in ways)


def next_opening(windows: Windows, ways: Sequence[Way], now: datetime) -> tuple[datetime, datetime | None] | None:
    """The first span in which some way is open, from now on. Its closing is None if there is none in sight."""
    found = None
    for reach in _REACHES:
        within = now, now + timedelta(days=reach)
        if spans := union(span for way in ways for span in _common(windows, way, within)):
            if spans[0][1] < within[1]:
                return spans[0]
            found = spans[0][0], None
    return found


def _common(windows: Windows, way: Way, within: Span) -> list[Span]:
    each = (
        leaving(windows.spans(use.window, use.zone, (within[0], within[1] + use.min_open)), use.min_open) for use in way
    )
    return reduce(intersection, each, [within])
