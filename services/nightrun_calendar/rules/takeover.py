"""Compares another scheduler's last starts with the jobs' schedules."""

from datetime import datetime, timedelta

from nightrun import topics
from nightrun.messages.reported import MOST_SKEW
from nightrun.messages.services import CheckStarts, Served, StartsChecked
from nightrun.schedules.starts import next_start
from nightrun.schedules.terms import TICK, Term, first_in
from nightrun_calendar.rules.schedules import announce_what_has_come
from nightrun_calendar.rules.state import Calendar, Scheduled
from nightrun_calendar.rules.substitutes import terms_of

_LOOKED_BACK = timedelta(hours=25)
"""The longest day."""


def check_starts(state: Calendar, question: CheckStarts) -> None:
    served = {
        name: _served(state, state.schedules[name], start)
        for name, start in question.starts.items()
        if name in state.schedules
    }
    state.send(topics.DEPENDENCIES, StartsChecked(request=question.request, served=served))


def _served(state: Calendar, scheduled: Scheduled, start: datetime | None) -> Served:
    announce_what_has_come(state, scheduled)
    terms = terms_of(state, scheduled)
    until = start and _allowing_for_skew(terms, start)
    since = max(filter(None, (state.now - _LOOKED_BACK, until, scheduled.last)))
    return Served(until=until, unserved=_last_between(terms, since, state.now))


def _allowing_for_skew(terms: list[Term], start: datetime) -> datetime:
    """A start just before a time is for that time, unless it is as near to the time before."""
    following = first_in(terms, start, next_start)
    if following is None or following - start > MOST_SKEW:
        return start
    previous = _last_between(terms, start - (following - start) - TICK, start)
    return start if previous else following


def _last_between(terms: list[Term], after: datetime, until: datetime) -> datetime | None:
    """It halves the span, so that a job that is due each minute costs little more than another."""
    found = None
    while (time := first_in(terms, after, next_start)) and time <= until:
        found, middle = time, time + (until - time) / 2
        later = first_in(terms, middle, next_start)
        after, until = (middle, until) if later and later <= until else (time, middle)
    return found
