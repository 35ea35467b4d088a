"""Keeps one timer for each scheduled job and standing order."""

from datetime import datetime
from functools import partial
from zoneinfo import ZoneInfo

from nightrun import topics
from nightrun.messages.services import CheckDue, Due, DueChecked, Finished
from nightrun.model.estate import Revision
from nightrun.model.times.schedule import Schedule
from nightrun.schedules.starts import next_after_pause, next_start
from nightrun.schedules.terms import excluded_until, first_in, first_kept, first_opening
from nightrun.schedules.timing import has_time, same_starts, same_times
from nightrun_calendar.rules import calendars, zones
from nightrun_calendar.rules.state import Calendar, Key, Scheduled, Shared, TimeHasCome
from nightrun_calendar.rules.substitutes import terms_of

_TIMES_IN_A_MESSAGE = 500


def revise(state: Calendar, revision: Revision) -> None:
    for kind in ("jobs", "orders"):
        for name in (*revision.put.of_kind(kind), *revision.removed.get(kind, ())):
            if old := state.of_kind(kind).get(name):
                announce_what_has_come(state, old)  # So that it is not lost to the edit.
    skip_on = {name: state.skippers.get(name) for name in revision.put.jobs}
    edited = calendars.revise(state, revision)
    stale = zones.revise(state, revision)
    changed: set[str] = set()
    for name in revision.removed.get("schedules", ()):
        changed |= _share(state, name, None)
    for name, shared in revision.put.schedules.items():
        changed |= _share(state, name, shared)
    for name, row in state.shared.items() if edited else ():
        if edited.intersection(row.schedule.calendars):
            changed |= {name, row.schedule.replaces or name}
    stale.update(*(state.users[name] for name in changed), *(state.calendar_users[name] for name in edited))
    defined: dict[Key, Scheduled | None] = {("jobs", name): None for name in revision.removed.get("jobs", ())}
    defined |= {("orders", name): None for name in revision.removed.get("orders", ())}
    for name, job in revision.put.jobs.items():
        defined["jobs", name] = Scheduled("jobs", name, job.schedule, job.zone, job.box) if job.schedule else None
    for name, order in revision.put.orders.items():
        defined["orders", name] = Scheduled("orders", name, order.schedule) if order.schedule else None
    renamed = {("jobs", new): state.schedules.get(old) for old, new in revision.renamed.items()}
    for key, new in defined.items():
        if _define(state, key, new, renamed.get(key)):
            stale.discard(key)
    for kind, name in sorted(stale):
        _replan(state, state.of_kind(kind)[name])
    skipping = {name for name, old in skip_on.items() if old != state.skippers.get(name)}
    for name in sorted(skipping.union(*(state.skipping[calendar] for calendar in edited))):
        if scheduled := state.schedules.get(name):
            _plan(state, scheduled)


def announce_what_has_come(state: Calendar, scheduled: Scheduled) -> None:
    """Times whose timer is yet to be served."""
    while scheduled.next and scheduled.next <= state.now:
        announce(state, scheduled)


def announce(state: Calendar, scheduled: Scheduled, *, by_change: bool = False) -> None:
    terms = terms_of(state, scheduled)
    times: list[datetime] = []
    while scheduled.fixed is not None and scheduled.fixed <= state.now and len(times) < _TIMES_IN_A_MESSAGE:
        times.append(scheduled.fixed)
        scheduled.fixed = first_in(terms, scheduled.past(scheduled.fixed), next_start)
    if_idle = not times
    if scheduled.again is not None and scheduled.again <= state.now:
        times = times or [scheduled.again]
        # In case this start makes no run, whose end would set the next.
        scheduled.again = first_in(terms, state.now, next_after_pause)
    scheduled.last = scheduled.past(times[-1])
    due = Due(
        kind=scheduled.kind,
        job=scheduled.job,
        times=tuple(times),
        missed=times[-1] < state.booted_at,
        next=scheduled.next,
        if_idle=if_idle,
        by_change=by_change,
    )
    state.send(topics.DEPENDENCIES, due)
    _plan(state, scheduled)


def finished(state: Calendar, end: Finished) -> None:
    if scheduled := state.of_kind(end.kind).get(end.job):
        again = first_in(terms_of(state, scheduled), scheduled.past(end.at), next_after_pause)
        if again != scheduled.again:
            scheduled.again = again
            _plan(state, scheduled)


def check_due(state: Calendar, question: CheckDue) -> None:
    scheduled = state.of_kind(question.kind).get(question.job)
    terms = terms_of(state, scheduled) if scheduled else []
    is_ever_due = scheduled and _has_once(state, scheduled)  # Its time was whenever it was defined.
    kept = tuple(time for time in question.times if is_ever_due or has_time(terms, time))
    state.send(topics.DEPENDENCIES, DueChecked(question=question, kept=kept))


def unskipped(state: Calendar, scheduled: Scheduled, start: datetime | None) -> datetime | None:
    """This start or, if `skip_on` has its day, the first after it that will make a run."""
    skipper = state.skippers.get(scheduled.job) if scheduled.kind == "jobs" else None
    if skipper is None or not state.calendar_set.knows(skipper.calendar):
        return start
    zone = ZoneInfo(zones.zone_of(state, scheduled))
    return first_kept(
        terms_of(state, scheduled), start, partial(excluded_until, state.calendar_set, skipper.calendar, zone)
    )


def _share(state: Calendar, name: str, schedule: Schedule | None) -> set[str]:
    """Returns the shared schedules whose times this changes."""
    old = state.shared[name].schedule if name in state.shared else None
    if schedule == old:
        return set()
    if old and old.replaces:
        state.substitutes[old.replaces].discard(name)
    if schedule is None:
        state.shared.delete(name)
    else:
        state.shared.put(Shared(name, schedule))
        if schedule.replaces:
            state.substitutes[schedule.replaces].add(name)
    if same_times(old, schedule):
        return set()
    return {name, *(version.replaces for version in (old, schedule) if version and version.replaces)}


def _define(state: Calendar, key: Key, new: Scheduled | None, under_old_name: Scheduled | None) -> bool:
    """Whether anything changed."""
    table = state.of_kind(key[0])
    old = table.get(key[1])
    if (old and (old.schedule, old.zone, old.box)) == (new and (new.schedule, new.zone, new.box)):
        return False
    for users in state.indexes_of(old.schedule) if old else ():
        users.discard(key)
    if new is None:
        table.delete(key[1])
        state.timers.delete(timer_of(*key))
        return True
    for users in state.indexes_of(new.schedule):
        users.add(key)
    if old and same_times(old.schedule, new.schedule):
        is_moved = zones.zone_of(state, old) != zones.zone_of(state, new)
        old.schedule, old.zone, old.box = new.schedule, new.zone, new.box
        if is_moved:
            _replan(state, old)
        table.put(old)
        return is_moved
    old = old or under_old_name
    new.last = old.last if old else None
    if _has_once(state, new) and not (
        old and _has_once(state, old) and same_starts(terms_of(state, old), terms_of(state, new), state.now)
    ):
        new.fixed = state.now
    _replan(state, new)
    if new.fixed == state.now:
        announce(state, new, by_change=True)  # Now, so that the reply to the change can name what it starts.
    return True


def _has_once(state: Calendar, scheduled: Scheduled) -> bool:
    shared = state.shared.get(scheduled.schedule.use or "")
    return scheduled.schedule.once or bool(shared and shared.schedule.once)


def _replan(state: Calendar, scheduled: Scheduled) -> None:
    terms, after = terms_of(state, scheduled), scheduled.past(state.now)
    # A time that has come, and whose timer is yet to be served, is not lost to an edit.
    if scheduled.fixed is None or scheduled.fixed > state.now:
        scheduled.fixed = first_in(terms, after, next_start)
    scheduled.again = first_in(terms, after, first_opening)
    _plan(state, scheduled)


def _plan(state: Calendar, scheduled: Scheduled) -> None:
    scheduled.next_run = unskipped(state, scheduled, scheduled.next)
    state.of_kind(scheduled.kind).put(scheduled)
    timer = timer_of(scheduled.kind, scheduled.job)
    if scheduled.next is None:
        state.timers.delete(timer)
    else:
        state.set_timer(timer, scheduled.next, TimeHasCome(kind=scheduled.kind, job=scheduled.job))


def timer_of(kind: str, name: str) -> str:
    return f"{kind} {name}"
