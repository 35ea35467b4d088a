"""Combines periods, calendars and other windows."""

from collections.abc import Callable, Mapping
from zoneinfo import ZoneInfo

from nightrun.calendars import days_of
from nightrun.model.times.calendar import Calendar
from nightrun.model.times.window import MAX_WINDOW_DEPTH, Window, WindowReference
from nightrun.windows import periods
from nightrun.windows.spans import Span, complement, intersection, union


class Unusable(Exception):
    """The window cannot be worked out, and so counts as closed."""


class Circular(Unusable):
    pass


class Windows:
    """One set of definitions. It remembers what it has worked out, so it must not outlive a change to them."""

    def __init__(
        self, window_named: Callable[[str], Window | None], calendars: Mapping[str, Calendar], zone: str
    ) -> None:
        self._window_named, self._calendars, self._zone = window_named, calendars, zone
        self._known: dict[tuple[WindowReference, str, Span], list[Span]] = {}
        self.names_read: set[str] = set()
        self.has_read_a_calendar = False

    def spans(self, window: WindowReference, zone: str | None, within: Span) -> list[Span]:
        """`zone` is for a window that has none. Spans are cut off at both ends of `within`."""
        return self._spans(window, zone or self._zone, within, ())

    def _spans(self, reference: WindowReference, zone: str, within: Span, trail: tuple[str, ...]) -> list[Span]:
        if not isinstance(reference, str):
            window = reference
        elif found := self._look_up(reference, trail):
            window, trail = found, (*trail, reference)
        else:
            return self._of_calendar(reference, zone, within)
        key = reference, window.zone or zone, within
        if key not in self._known:
            self._known[key] = self._of_window(window, window.zone or zone, within, trail)
        return self._known[key]

    def _look_up(self, name: str, trail: tuple[str, ...]) -> Window | None:
        """None for a calendar. A window may bear the name of a calendar that it uses."""
        self.names_read.add(name)
        window = self._window_named(name)
        if name in self._calendars and (window is None or trail[-1:] == (name,)):
            return None
        if window is None:
            raise Unusable(f"no window or calendar is named {name}")
        if name in trail:
            raise Circular(f"window {name} depends on itself")
        if len(trail) >= MAX_WINDOW_DEPTH:
            raise Circular(f"windows are nested more than {MAX_WINDOW_DEPTH} deep")
        return window

    def _of_window(self, window: Window, zone: str, within: Span, trail: tuple[str, ...]) -> list[Span]:
        def named(names: tuple[str, ...]) -> list[Span]:
            return [span for name in names for span in self._spans(name, zone, within, trail)]

        if window.open or window.include:
            spans = union([*periods.of_periods(window, ZoneInfo(zone), within), *named(window.include)])
        else:
            spans = [within] if window.only or window.excluded else []
        for name in window.only:
            spans = intersection(spans, named((name,)))
        return intersection(spans, complement(union(named(window.excluded)), within))

    def _of_calendar(self, name: str, zone: str, within: Span) -> list[Span]:
        self.has_read_a_calendar = True
        clocks = ZoneInfo(zone)
        try:
            days = days_of(name, self._calendars, *periods.days_around(within, clocks))
        except KeyError as missing:
            raise Unusable(f"calendar {name} builds on {missing.args[0]}, which is not defined") from None
        return intersection(union(periods.of_day(day, clocks) for day in days), [within])
