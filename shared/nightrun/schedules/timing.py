"""Compares schedules by when they are due, whatever their wording."""

from collections.abc import Hashable
from datetime import datetime

from cronsim import CronSim

from nightrun.model.schedule import Schedule
from nightrun.schedules.starts import next_after_pause
from nightrun.schedules.terms import Term, first_from, first_in

_NOT_TIMING = {"description": None, "missed": "latest", "cron": (), "times": None, "exclude": ()}


def same_times(one: Schedule | None, other: Schedule | None) -> bool:
    return one == other or (one is not None and other is not None and _timing(one) == _timing(other))


def has_time(terms: list[Term], moment: datetime) -> bool:
    """A start that follows a pause has no fixed place, so any moment in such a period counts."""
    pauses = {times.pause for term in terms for times in term.schedule.times or () if times.pause}
    return first_from(terms, moment) == moment or any(
        first_in(terms, moment - pause, next_after_pause) == moment for pause in pauses
    )


def _timing(schedule: Schedule) -> tuple[object, ...]:
    times = schedule.times and {each.model_copy(update={"at": tuple(sorted(each.at))}) for each in schedule.times}
    return schedule.model_copy(update=_NOT_TIMING), set(map(_fields, schedule.cron)), times, set(schedule.exclude)


def _fields(line: str) -> Hashable:
    cron = CronSim(line, datetime.min)  # noqa: DTZ901 (only the parse matters)
    fields = ("seconds", "minutes", "hours", "days", "months", "weekdays")
    return *(frozenset(getattr(cron, field)) for field in fields), cron.day_and
