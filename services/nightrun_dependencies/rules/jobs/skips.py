"""AutoSys's `run_window` and `exclude_calendar`, which skip a job rather than make it wait."""

from datetime import date, datetime
from typing import NamedTuple
from zoneinfo import ZoneInfo

from nightrun.clock import wall_time
from nightrun.messages.services import CalendarDays
from nightrun.model.job import Job
from nightrun.model.times.window import Window
from nightrun.windows.run_window import late_until, window_of
from nightrun_dependencies.rules.backfills.lookup import borrower_of
from nightrun_dependencies.rules.jobs.dates import boxes_it_belongs_to
from nightrun_dependencies.rules.state.night import Night
from nightrun_dependencies.rules.state.rows import SkippedDays


class Skip(NamedTuple):
    reason: str
    is_late: bool = False
    """Whether work is lost by it. On an excluded day there is none to do."""


def reason_to_skip(state: Night, name: str) -> Skip | None:
    """In a rerun, or a run for an earlier date, the day is the box's."""
    if (backfill := borrower_of(state, name)) and state.jobs[name].excused:
        # It is never late, as a date that left a member out would pass for done.
        day, calendar = backfill.dates[backfill.done], state.job(name).skip_on or ""
        return Skip(f"{day} is in the calendar {calendar}") if day in backfill.holidays.get(calendar, ()) else None
    boxes = boxes_it_belongs_to(state, name) if state.jobs[name].excused else None
    if reason := _excluded(state, name, boxes[-1].date) if boxes else excluded_day(state, name, state.now):
        return Skip(reason)
    return Skip(late, is_late=True) if (late := outside_run_window(state, name)) else None


def excluded_day(state: Night, name: str, moment: datetime) -> str | None:
    return _excluded(state, name, wall_time(moment, _zone(state, name)).date()) if state.job(name).skip_on else None


def _excluded(state: Night, name: str, day: date | None) -> str | None:
    calendar = state.calendars.get(state.job(name).skip_on or "")
    return f"{day} is in the calendar {calendar.name}" if calendar and day in calendar.days else None


def calendar_changed(state: Night, message: CalendarDays) -> None:
    if message.days is None:
        state.calendars.delete(message.name)
    else:
        state.calendars.put(SkippedDays(message.name, frozenset(message.days)))


def outside_run_window(state: Night, name: str) -> str | None:
    """Only where the last closing is nearer than the next opening. Otherwise the run waits for that."""
    window = state.job(name).run_window
    is_late = window and late_until(window, _zone(state, name), state.now)
    return f"it is past its run_window {window}" if is_late else None


def as_window(job: Job) -> Window | None:
    return window_of(job.run_window) if job.run_window else None


def _zone(state: Night, name: str) -> ZoneInfo:
    return ZoneInfo(state.boxes.zone_of(name) or state.zone)
