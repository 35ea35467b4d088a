"""A snapshot that is brought up to date for each question, at the cost of what has changed."""

from collections.abc import Callable
from datetime import UTC, datetime
from typing import Protocol, TypeVar

from nightrun.runtime.postgres import mirror
from nightrun.runtime.postgres.database import Connection
from nightrun.runtime.postgres.mirror import Moment
from nightrun.tables import Changes
from nightrun_calendar.rules.state import Calendar
from nightrun_dependencies.rules.state.night import Night
from nightrun_locks.rules.state import LocksState
from nightrun_queries.snapshot import Snapshot

Answer = TypeVar("Answer")
_TIMED = {"schedules", "orders"}


class Snapshots(Protocol):
    async def ask(self, question: Callable[[Snapshot], Answer]) -> Answer:
        """The question must not change the snapshot. It goes to another process, so it cannot be a lambda."""


class LiveSnapshot:
    def __init__(self, zone: str, generation: int) -> None:
        self._snapshot = Snapshot(Night(zone, generation), LocksState(zone, generation), Calendar(zone, generation))
        self._unindexed = {Calendar.service}
        self.seen: Moment | None = None

    @property
    def night(self) -> Night:
        return self._snapshot.night

    @property
    def locks(self) -> LocksState:
        """Without the indexes of its claims, unless `current` has just been called."""
        return self._snapshot.locks

    async def update(self, connection: Connection) -> dict[str, Changes]:
        """Gives the changes, by service. It makes them all at once, after it has read them in one transaction."""
        states = (self.night, self.locks, self._snapshot.calendar)
        if (moment := await mirror.moment_of(connection)) == self.seen:
            # Nothing has been committed since, and a look would pass over every row to find that out.
            return {state.service: {} for state in states}
        found = {state.service: await mirror.look(connection, state, self.seen) for state in states}
        _follow(self.night, found[Night.service])
        for state in states[1:]:
            mirror.take_over(state, found[state.service])
        if found[LocksState.service]:
            self._unindexed.add(LocksState.service)
        if _is_redefined(found[Calendar.service]):
            self._unindexed.add(Calendar.service)
        self.seen = moment
        return found

    def current(self) -> Snapshot:
        """As of the last update, at the present time."""
        snapshot = self._snapshot
        if LocksState.service in self._unindexed:
            snapshot.locks.build_indexes()
        if Calendar.service in self._unindexed:
            snapshot.calendar = snapshot.calendar.renewed({})
        self._unindexed.clear()
        snapshot.night.now = snapshot.locks.now = snapshot.calendar.now = datetime.now(UTC)
        return snapshot


def _follow(night: Night, changes: Changes) -> None:
    """Keeps the indexes true, without a pass over all jobs or runs."""
    jobs, runs, bookings, items = (changes.get(name, []) for name in ("jobs", "runs", "bookings", "items"))
    redefined = {change.row.name for change in changes.get("definitions", ())}
    redefined.update(new.name for old, new in jobs if old and new and old.override != new.override)
    for name in redefined & night.definitions.rows.keys():
        night.unindex(name)
    for table, rows in ((night.runs, runs), (night.bookings, bookings), (night.items, items)):
        for old in (change.old for change in rows if change.old):
            table.unindex(old)
    mirror.take_over(night, changes)
    for change in changes.get("definitions", ()):
        if change.new:
            change.new.job.share_equal_parts()
    for name in night.in_order(redefined & night.definitions.rows.keys()):
        night.index(name)
    for run in (change.new for change in runs if change.new):
        night.runs.index(run)
    for booking in (change.new for change in bookings if change.new):
        night.bookings.index(booking)
    for item in (change.new for change in items if change.new):
        night.items.index(item)
    for name in {*(change.row.name for change in jobs), *(change.row.job for change in runs)} & night.jobs.rows.keys():
        night.boxes.tally(night.jobs[name])
        night.note_withdrawn(name)
    if "chains" in changes:
        night.chains.index_all()
    if "orders" in changes:
        night.orders.index_all()
    night.index_requests()


def _is_redefined(calendar: Changes) -> bool:
    """Whether more has changed than the next times."""
    timed = (change for name in _TIMED for change in calendar.get(name, ()))
    return bool(calendar.keys() - _TIMED - {"timers"}) or any(
        not (old and new and old.schedule == new.schedule) for old, new in timed
    )
