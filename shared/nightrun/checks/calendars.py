"""Rules that span calendars and what names them."""

from collections.abc import Iterator, Mapping
from datetime import date
from typing import Literal

from nightrun.calendars.calendar_set import MAX_DEPTH, built_on, is_too_deep
from nightrun.calendars.expiry import notice_of
from nightrun.calendars.public import fault_in_codes
from nightrun.errors import did_you_mean
from nightrun.model.estate import Definitions, Origin, Problem
from nightrun.model.job import Job
from nightrun.model.times.calendar import Calendar
from nightrun.model.times.calendar_condition import parse_days

_MOST_SUGGESTIONS = 100
_Finding = tuple[Literal["error", "warning"], str, str]


def check_calendars(
    definitions: Definitions,
    origins: Mapping[str, Mapping[str, Origin]],
    special: Mapping[str, Job],
    *,
    whole: bool,
    today: date,
) -> Iterator[Problem]:
    check = _Check(definitions.calendars, origins.get("calendars", {}), whole, today)
    for kind in ("calendars", "jobs", "orders", "schedules"):
        defined = definitions.of_kind(kind)
        for name in special if kind == "jobs" else origins.get(kind, ()):
            if (definition := defined.get(name)) is None:
                continue
            if kind == "calendars":
                findings = check.calendar(name, definition)
            else:
                schedule = definition if kind == "schedules" else definition.schedule
                skip_on = definition.skip_on if kind == "jobs" else None
                findings = check.user(schedule.calendars if schedule else (), skip_on)
            for severity, code, message in findings:
                at, message = origins[kind][name], f"{kind.removesuffix('s')} {name}: {message}"
                yield Problem(file=at.file, line=at.line, severity=severity, code=code, message=message)


class _Check:
    def __init__(
        self, calendars: Mapping[str, Calendar], loaded: Mapping[str, Origin], whole: bool, today: date
    ) -> None:
        self.calendars, self.loaded, self.whole, self.today = calendars, loaded, whole, today
        self.looked_at = set(loaded)
        """So that a calendar that runs out is reported once, and not for each of its jobs."""
        self.hints: dict[str, str] = {}

    def calendar(self, name: str, calendar: Calendar) -> Iterator[_Finding]:
        if fault := fault_in_codes(calendar):
            yield "error", "bad-value", fault
            return
        if is_too_deep(name, self.calendars):
            yield "error", "calendar-cycle", f"its holidays lead round in a circle, or through {MAX_DEPTH} calendars"
        if (cycle := self.calendars.get(calendar.cycle or "")) and not cycle.periods:
            yield "error", "bad-value", f"its cycle {calendar.cycle} has no periods"
        if calendar.condition and parse_days(calendar.condition).is_ambiguous:
            yield "warning", "mixed-operators", "its condition is read from left to right: add brackets to be sure"
        if notice := notice_of(calendar, self.today):
            yield "warning", "calendar-runs-out", f"it {notice}"
        for other in filter(None, (*calendar.names, calendar.cycle)):
            yield from self._named(other, "nothing that uses it starts by itself")

    def user(self, in_schedule: tuple[str, ...], skip_on: str | None) -> Iterator[_Finding]:
        for name in in_schedule:
            yield from self._named(name, "it is never due")
        if skip_on:
            yield from self._named(skip_on, "it fails unless it is started by hand")

    def _named(self, name: str, consequence: str) -> Iterator[_Finding]:
        for each in () if name in self.loaded else built_on(name, self.calendars):
            if each not in self.calendars and each not in self.loaded:
                yield (
                    "warning",
                    "undefined-calendar",
                    f"without the calendar {each} {consequence}; {self._absent(each)}",
                )
            elif each not in self.looked_at:
                self.looked_at.add(each)
                if notice := notice_of(self.calendars[each], self.today):
                    yield "warning", "calendar-runs-out", f"the calendar {each} {notice}"

    def _absent(self, name: str) -> str:
        if name not in self.hints and len(self.hints) < _MOST_SUGGESTIONS:
            self.hints[name] = did_you_mean(name, self.calendars)
        absence = "that is not defined" if self.whole else "that is not in these files, so it must be loaded already"
        return absence + self.hints.get(name, "")
