"""Compares schedules by when they are due, whatever their wording."""

from datetime import datetime, timedelta

from nightrun.model.times.schedule import Schedule
from nightrun.schedules.starts import next_after_pause
from nightrun.schedules.terms import TICK, Term, first_from, first_in

_WORDING = {"description": None, "missed": "latest"}
_STARTS_COMPARED = 100


def same_times(one: Schedule | None, other: Schedule | None) -> bool:
    """Whether they differ only in what has no bearing on when they are due."""
    if one is None or other is None:
        return one is other
    return one == other or one.model_copy(update=_WORDING) == other.model_copy(update=_WORDING)


def same_starts(one: list[Term], other: list[Term], since: datetime) -> bool:
    """Whether their coming starts are the same, however they are spelled."""
    moment: datetime | None = since
    for _ in range(_STARTS_COMPARED):
        if moment is None:
            break
        if (following := first_from(one, moment + TICK)) != first_from(other, moment + TICK):
            return False
        moment = following
    return _pauses(one) == _pauses(other)


def has_time(terms: list[Term], moment: datetime) -> bool:
    """A start that follows a pause has no fixed place, so any moment in such a period counts."""
    return first_from(terms, moment) == moment or any(
        first_in(terms, moment - pause, next_after_pause) == moment for pause in _pauses(terms)
    )


def _pauses(terms: list[Term]) -> set[timedelta]:
    return {times.pause for term in terms for times in term.schedule.times or () if times.pause}
