"""Arms a job's deadlines, and calls them off. The notifier sees whether they are met.

One that is a duration is armed when the job is due. One that is a time of day is armed once, on each day on which the
job is expected: when one of its origins comes due or, if it has none, as the business date begins.
"""

from collections.abc import Iterable, Iterator, Mapping
from datetime import date, datetime, timedelta

from nightrun.messages.reported import MOST_SKEW
from nightrun.model.deadlines import BusinessDays, deadline
from nightrun.model.job import Job
from nightrun.model.status import Cause, Status
from nightrun.model.warnings import DeadlineKind, DeadlineTime, FixedTime
from nightrun_dependencies.rules.jobs.events import FixedDeadlines, record_call_off, record_due
from nightrun_dependencies.rules.jobs.skips import excluded_day
from nightrun_dependencies.rules.state.night import Night
from nightrun_dependencies.rules.state.rows import DateBegins, JobState

_EVENING_BEFORE = timedelta(hours=18)
"""Without a rollover, a night lies on two dates. A run this long before a deadline is not a late one for the last."""

_Times = dict[DeadlineKind, datetime]
Timing = tuple[dict[DeadlineKind, DeadlineTime], BusinessDays]
"""All that a job's deadlines are worked out from."""


def came_due(state: Night, name: str, due: datetime) -> None:
    """For the deadlines that count from a time that the job has taken up."""
    if times := _counted_from(state, name, due):
        record_due(state, name, Cause.SCHEDULE, due, times)


def taken_over(state: Night, name: str, since: datetime, *, counts_from_it: bool) -> None:
    """For a job that has been due or running in another scheduler. A deadline that has passed there is not armed."""
    earliest = since - MOST_SKEW
    if counts_from_it and (times := _ahead(state, _unmet(state, name, earliest, _counted_from(state, name, since)))):
        record_due(state, name, Cause.SCHEDULE, since, times)
    for each in _timed_within(state, [name]):
        if state.origins.of(each) and not _is_excluded(state, each, since):
            times = _unmet(state, each, earliest, _after(state, each, since))
            _arm(state, each, Cause.SCHEDULE, since, _ahead(state, times))


def is_late_to_complete(state: Night, name: str, start: datetime) -> bool:
    day = _days(state, name).date_at(start)
    fixed = _after(state, name, start) if _fixed(state, name) and state.origins.of(name) else _on(state, name, day)
    at = (fixed | _counted_from(state, name, start)).get("must_complete")
    return at is not None and at <= state.now


def _unmet(state: Night, name: str, since: datetime, times: _Times) -> _Times:
    met = _met_since(state.jobs[name], since)
    return {kind: at for kind, at in times.items() if kind not in met}


def _counted_from(state: Night, name: str, due: datetime) -> _Times:
    job = state.job(name)
    return {
        kind: at
        for kind, after in _deadlines(job).items()
        if not isinstance(after, FixedTime)
        and (at := deadline(job, after, due, state.boxes.zone_of(name) or state.zone))
    }


def origin_came_due(state: Night, origin: str, due: datetime) -> None:
    """Of the origin, it reads only its state, and its definition's schedule, zone and skip_on."""
    awaiting = state.origins.awaiting(origin)
    if not awaiting or state.jobs[origin].iced or excluded_day(state, origin, due):
        return
    for name in awaiting:
        if _other_schedule_agrees(state, name, origin) and not _is_excluded(state, name, due):
            _arm(state, name, Cause.SCHEDULE, due, _after(state, name, due))


def date_begins(state: Night, message: DateBegins) -> None:
    name = message.job
    if name not in state.origins.timed:
        return
    if not state.origins.of(name):
        # After an outage, the date may be over already.
        for day in sorted({message.date, max(message.date, _days(state, name).date_at(state.now))}):
            _arm_for_date(state, name, day, _on(state, name, day))
    _await_next_date(state, name)


def started_by_hand(state: Night, name: str) -> None:
    job = state.jobs[name]
    if not state.origins.timed or job.ordinary or not job.date or job.date < _days(state, name).date_at(state.now):
        return
    for each in _timed_within(state, [name]):
        today = _days(state, each).date_at(state.now)
        _arm(state, each, Cause.START, state.now, _ahead(state, _on(state, each, today)))


def no_longer_expected(state: Night, job: JobState, cause: Cause) -> None:
    """If it is expected again in time, the same deadline is armed again."""
    if job.armed and (ahead := _ahead(state, job.armed)):
        _call_off(state, job, cause, {kind: time for kind, time in _fixed(state, job.name).items() if kind in ahead})


def skipped(state: Night, name: str) -> None:
    """On a day of its `skip_on`. What only it could have started is not expected either."""
    for each in state.origins.behind(name):
        if not state.unfinished_run(each):
            no_longer_expected(state, state.jobs[each], Cause.CALENDAR)


def deleted(state: Night, name: str) -> None:
    """Also for the name that a job loses by being renamed."""
    _call_off(state, state.jobs[name], Cause.DELETED, _deadlines(state.job(name)))
    state.timers.delete(_timer_of(name))


def timings(state: Night, names: list[str]) -> dict[str, Timing]:
    """Before a change of these jobs, for `redefined`. Members take their zone and rollover from their boxes."""
    affected = {*(name for name in names if state.job(name).warn), *_timed_within(state, names)}
    return {name: (_deadlines(state.job(name)), _days(state, name)) for name in affected}


def redefined(state: Night, names: Iterable[str], before: Mapping[str, Timing], added: set[str]) -> None:
    for name in state.in_order({*before, *(name for name in names if name in state.origins.timed)} & state.jobs.keys()):
        new, days = _deadlines(state.job(name)), _days(state, name)
        old, old_days = before.get(name, ({}, days))
        kept = {kind for kind in old.keys() & new.keys() if _still_stands(old[kind], new[kind], days == old_days)}
        _call_off(state, state.jobs[name], Cause.DEFINED, {kind: old[kind] for kind in old if kind not in kept})
        if name not in state.origins.timed:
            state.timers.delete(_timer_of(name))
        elif kinds := _fixed(state, name).keys() - kept:
            _arm_at_once(state, name, kinds, is_new=name in added)
            _await_next_date(state, name)


def _still_stands(old: DeadlineTime, new: DeadlineTime, has_same_days: bool) -> bool:
    """A new duration counts from the next due time."""
    return (old == new and has_same_days) if FixedTime in (type(old), type(new)) else True


def _arm_at_once(state: Night, name: str, kinds: set[DeadlineKind], *, is_new: bool) -> None:
    """A new job has no part in what has ended before it was defined."""

    def wanted(times: _Times) -> _Times:
        return {kind: at for kind, at in _ahead(state, times).items() if kind in kinds}

    today = _days(state, name).date_at(state.now)
    if not state.origins.of(name):
        for day in (today - timedelta(days=back) for back in ((0,) if is_new else (2, 1, 0))):
            _arm_for_date(state, name, day, wanted(_on(state, name, day)))
    elif due := max(_latest_times(state, name, unfinished_only=is_new), default=None):
        _arm(state, name, Cause.DEFINED, due, _unmet(state, name, due, wanted(_after(state, name, due))))


def _latest_times(state: Night, name: str, *, unfinished_only: bool) -> Iterator[datetime]:
    """When each origin last came due or, as that is not kept, when it was submitted."""
    for origin in (state.jobs[each] for each in _scheduled(state, name)[:1] or state.origins.of(name)):
        run, last = state.unfinished_run(origin.name), origin.ordinary or origin
        if origin.due and _other_schedule_agrees(state, name, origin.name):
            due: datetime | None = origin.due[-1]
        elif run and not origin.ordinary:
            due = run.submitted_at
        else:
            due = None if unfinished_only else last.started_at or last.ended_at
        if due and not origin.iced and not _is_excluded(state, name, due):
            yield due


def _arm_for_date(state: Night, name: str, day: date, times: _Times) -> None:
    days = _days(state, name)
    begins = days.beginning(day)
    if _is_excluded(state, name, begins):
        return
    since = {kind: begins if days.rollover else min(begins, at - _EVENING_BEFORE) for kind, at in times.items()}
    met = {kind: at for kind in times if (at := _met_since(state.jobs[name], since[kind]).get(kind))}
    _arm(state, name, Cause.DATE, min(since.values(), default=begins), times, met)


def _met_since(job: JobState, since: datetime) -> _Times:
    last = job.ordinary or job
    found: dict[DeadlineKind, datetime | None] = {
        "must_start": last.started_at,
        "must_complete": last.ended_at if last.phase is Status.SUCCESS else None,
    }
    return {kind: at for kind, at in found.items() if at and at >= since}


def _arm(state: Night, name: str, cause: Cause, due: datetime, times: _Times, met: _Times | None = None) -> None:
    job = state.jobs[name]
    armed, met = job.armed or {}, met or {}
    if job.iced or not (times := {kind: at for kind, at in times.items() if kind not in armed or armed[kind] < at}):
        return
    state.jobs.put(job).armed = armed | times
    # A member's run has the date of its box, whose zone or rollover may be another.
    earliest = min(_days(state, each).date_at(due) for each in (name, *state.boxes.around(name)))
    fixed = FixedDeadlines(warn=state.job(name).warn, business_date=earliest)
    fixed["started_at"], fixed["ended_at"] = met.get("must_start"), met.get("must_complete")
    record_due(state, name, cause, due, times, fixed)


def _call_off(state: Night, job: JobState, cause: Cause, deadlines: Mapping[DeadlineKind, DeadlineTime]) -> None:
    record_call_off(state, job.name, cause, deadlines)
    if job.armed and deadlines:
        state.jobs.put(job).armed = {kind: at for kind, at in job.armed.items() if kind not in deadlines} or None


def _other_schedule_agrees(state: Night, name: str, origin: str) -> bool:
    """A job with a schedule in a box with a schedule is expected only once both are due."""
    if len(scheduled := _scheduled(state, name)) < 2:
        return True
    inner, outer = state.jobs[scheduled[0]], state.jobs[scheduled[-1]]
    if origin == outer.name:
        return bool(inner.due)
    is_yet_to_open = outer.due or (state.unfinished_run(outer.name) and not state.boxes.is_running(outer.name))
    return bool(is_yet_to_open) or inner.phase is Status.ACTIVATED or bool(state.unfinished_run(inner.name))


def _scheduled(state: Night, name: str) -> list[str]:
    return [each for each in (name, *state.boxes.around(name)) if state.job(each).schedule]


def _is_excluded(state: Night, name: str, moment: datetime) -> bool:
    return any(excluded_day(state, each, moment) for each in (name, *state.boxes.around(name)))


def _await_next_date(state: Night, name: str) -> None:
    """Also for a job that has origins, since a change of another job may take them away."""
    days = _days(state, name)
    day = days.date_at(state.now)
    while days.beginning(day) <= state.now:
        day += timedelta(days=1)
    state.set_timer(_timer_of(name), days.beginning(day), DateBegins(job=name, date=day))


def _timed_within(state: Night, names: list[str]) -> list[str]:
    timed = state.origins.timed
    return [each for name in (names if timed else ()) for each in (name, *state.boxes.contents(name)) if each in timed]


def _on(state: Night, name: str, day: date) -> _Times:
    days = _days(state, name)
    return {kind: days.deadline_on(day, time) for kind, time in _fixed(state, name).items()}


def _after(state: Night, name: str, due: datetime) -> _Times:
    days = _days(state, name)
    return {kind: days.deadline_after(due, time) for kind, time in _fixed(state, name).items()}


def _ahead(state: Night, times: _Times) -> _Times:
    return {kind: at for kind, at in times.items() if at > state.now}


def _days(state: Night, name: str) -> BusinessDays:
    return BusinessDays.of(state.job(name), state.zone, map(state.job, state.boxes.around(name)))


def _deadlines(job: Job) -> dict[DeadlineKind, DeadlineTime]:
    return job.warn.deadlines if job.warn else {}


def _fixed(state: Night, name: str) -> dict[DeadlineKind, FixedTime]:
    return warn.fixed_times if (warn := state.job(name).warn) else {}


def _timer_of(name: str) -> str:
    return f"date {name}"
