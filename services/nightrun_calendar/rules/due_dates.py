"""Works out, for a backfill, the business dates on which a job would have been due."""

from collections.abc import Iterator
from datetime import date, timedelta
from zoneinfo import ZoneInfo

from nightrun import topics
from nightrun.messages.services import CheckDates, DatesChecked, DueDates
from nightrun.model.deadlines import BusinessDays
from nightrun.schedules.terms import first_from
from nightrun_calendar.rules.schedules import unskipped
from nightrun_calendar.rules.state import Calendar, Scheduled
from nightrun_calendar.rules.substitutes import terms_of

_DAY = timedelta(days=1)


def check_dates(state: Calendar, question: CheckDates) -> None:
    dates = {question.first + _DAY * later for later in range((question.last - question.first).days + 1)}
    for name in question.jobs:
        if (scheduled := state.schedules.get(name)) and not question.every_day:
            dates.intersection_update(_due(state, scheduled, question))
        elif skipper := state.skippers.get(name):
            dates.difference_update(_among(state, skipper.calendar, dates))
    holidays = {name: _among(state, name, dates) for name in question.calendars}
    found = DueDates(dates=tuple(sorted(dates)), holidays=holidays)
    state.send(topics.DEPENDENCIES, DatesChecked(request=question.request, found=found))


def _among(state: Calendar, calendar: str, dates: set[date]) -> tuple[date, ...]:
    """One that is not defined has none. A run that needs it fails, and says so."""
    calendars = state.calendar_set
    return tuple(day for day in sorted(dates) if calendars.has(calendar, day)) if calendars.knows(calendar) else ()


def _due(state: Calendar, scheduled: Scheduled, question: CheckDates) -> Iterator[date]:
    days, terms = BusinessDays(ZoneInfo(question.zone), question.rollover), terms_of(state, scheduled)
    day = question.first
    while day <= question.last and (start := unskipped(state, scheduled, first_from(terms, days.beginning(day)))):
        yield (day := max(day, days.date_at(start)))
        day += _DAY
