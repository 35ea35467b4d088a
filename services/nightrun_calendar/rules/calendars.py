"""Keeps the calendars, and tells dependencies the days on which jobs are skipped."""

from collections.abc import Iterable
from datetime import timedelta

from nightrun import topics
from nightrun.calendars.calendar_set import built_on
from nightrun.calendars.expiry import notice_of
from nightrun.messages.services import CalendarDays, CalendarRunsOut
from nightrun.model.estate import Revision
from nightrun.model.times.schedule import DAY
from nightrun_calendar.rules.state import Calendar, DayHasPassed, NamedDays, Skipper

_SENT_AHEAD = timedelta(days=800)
_REVIEW = "review calendars"


def revise(state: Calendar, revision: Revision) -> set[str]:
    """Returns the calendars whose days may have changed."""
    changed = _edit(state, revision)
    fresh: set[str] = set()
    for job in revision.removed.get("jobs", ()):
        _skip_on(state, job, None)
    for job, definition in revision.put.jobs.items():
        if definition.skip_on and not state.skipping[definition.skip_on]:
            fresh.add(definition.skip_on)
        _skip_on(state, job, definition.skip_on)
    _send(state, fresh | changed)
    _plan_review(state)
    return changed


def review(state: Calendar) -> None:
    _send(state, state.skipping)
    named = [name for users in (state.calendar_users, state.skipping) for name, jobs in users.items() if jobs]
    named += [name for row in state.shared.values() if state.users[row.name] for name in row.schedule.calendars]
    in_use = {each for name in named for each in built_on(name, state.calendars)}
    for row in state.named_days.values():
        if notice := notice_of(row.calendar, state.now.date()):
            state.named_days.put(row).notice = notice
            if row.name in in_use and row.told != notice:
                row.told = notice
                state.send(topics.DEPENDENCIES, CalendarRunsOut(notice=f"Calendar {row.name} {notice}"))
    _plan_review(state)


def _plan_review(state: Calendar) -> None:
    if state.calendars and _REVIEW not in state.timers:
        state.set_timer(_REVIEW, state.now + DAY, DayHasPassed())


def _edit(state: Calendar, revision: Revision) -> set[str]:
    edited = {*revision.removed.get("calendars", ()), *revision.put.calendars}
    if not edited:
        return edited
    for name in revision.removed.get("calendars", ()):
        state.named_days.delete(name)
    for name, calendar in revision.put.calendars.items():
        state.named_days.put(NamedDays(name, calendar))
    state.index_calendars()
    return edited | {name for name in state.calendars if edited.intersection(built_on(name, state.calendars))}


def _skip_on(state: Calendar, job: str, calendar: str | None) -> None:
    if old := state.skippers.get(job):
        if old.calendar == calendar:
            return
        state.skipping[old.calendar].discard(job)
        state.skippers.delete(job)
    if calendar:
        state.skipping[calendar].add(job)
        state.skippers.put(Skipper(job, calendar))


def _send(state: Calendar, names: Iterable[str]) -> None:
    # Yesterday in the westernmost zone may be two days ago in UTC.
    first, last = (state.now - 2 * DAY).date(), (state.now + _SENT_AHEAD).date()
    for name in sorted(name for name in names if state.skipping.get(name)):
        days = tuple(sorted(state.calendar_set.between(name, first, last))) if state.calendar_set.knows(name) else None
        state.send(topics.DEPENDENCIES, CalendarDays(name=name, days=days))
