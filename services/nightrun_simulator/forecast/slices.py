"""Copies the rows of some parts into a small state of their own, with stand-ins for the jobs that they depend on."""

from collections.abc import Collection, Container, Iterable
from dataclasses import replace
from typing import Any

from nightrun import topics
from nightrun.copies import copied
from nightrun.core import S, Timer
from nightrun.model.chain import chain_and_id
from nightrun.tables import Table
from nightrun_calendar.rules.schedules import timer_of
from nightrun_dependencies.rules.state.night import Night
from nightrun_dependencies.rules.state.origins import Origins
from nightrun_dependencies.rules.state.rows import JobState
from nightrun_locks.rules.rows import EdgeHasCome, SpansRunLow
from nightrun_notifier.rules.state import Notifier
from nightrun_queries.snapshot import Snapshot
from nightrun_simulator.forecast.outlook import Outlook
from nightrun_simulator.forecast.parts import Parts

OWNERS = {
    topics.DEPENDENCIES: {
        **dict.fromkeys(("definitions", "jobs", "chains", "standing_orders", "foreign_jobs"), "name"),
        **dict.fromkeys(("runs", "items", "bookings", "backfills", "deferred"), "job"),
        **dict.fromkeys(("orders", "ordered_files"), "chain"),
    },
    topics.LOCKS: {"claims": "job"},
    topics.CALENDAR: {"schedules": "job", "orders": "job", "skippers": "job", "boxes": "name"},
    Notifier.service: {"deadlines": "job"},
}
"""The column that names the job, chain or standing order that a row is about. Other tables are about all of them."""
OF_BOARDS = {"boards": "name", "notices": "board"}
"""The column that names the board that a row is about."""
NO_JOB = ""
"""The owner of a deferred command that names no job. Every slice has those."""


def slice_of(outlook: Outlook, parts: Parts, chosen: Collection[str]) -> Outlook:
    """The outlook must be settled, and is left as it is."""
    whole = outlook.snapshot
    names = {name for part in chosen for name in parts.members[part]}
    names.update(name for name in whole.night.standing if chain_and_id(name)[0] in names)
    names.add(NO_JOB)
    names.update(name for part in chosen for name in parts.foreign.get(part, ()))
    night, locks, calendar = _rows_of(whole.night, names), _rows_of(whole.locks, names), _rows_of(whole.calendar, names)
    boards = {board for board, part in parts.of_board.items() if part in chosen}
    _take(night.boards, (row for row in whole.night.boards.values() if row.name in boards))
    _take(night.notices, (row for row in whole.night.notices.values() if row.board in boards))
    for name in inputs_of(parts, chosen):
        _stand_in(night, whole.night, name)
    timed = (*calendar.schedules.values(), *calendar.orders.values())
    _take(calendar.timers, filter(None, (whole.calendar.timers.get(timer_of(each.kind, each.job)) for each in timed)))
    _take(locks.timers, (t for t in whole.locks.timers.values() if isinstance(t.message, EdgeHasCome | SpansRunLow)))
    _take(night.timers, (timer for timer in whole.night.timers.values() if _is_about(night, names, timer)))
    night.origins = Origins.fixed({name: parts.origins[name] for name in parts.origins.keys() & names}, parts.gates)
    notifier = _rows_of(outlook.notifier, names)
    for state in (night, locks, calendar, notifier):
        state.build_indexes()
    return Outlook(Snapshot(night, locks, calendar), notifier, outlook.histories, past_runs=outlook.past_runs)


def inputs_of(parts: Parts, chosen: Collection[str]) -> list[str]:
    return sorted({job for part in chosen for job in parts.inputs.get(part, ()) if parts.of[job] not in chosen})


def _rows_of(whole: S, names: set[str]) -> S:
    """Without timers."""
    state, owners = type(whole)(whole.zone, whole.generation), OWNERS[whole.service]
    state.now = whole.now
    for table, source in zip(state.tables(), whole.tables(), strict=True):
        if (column := owners.get(table.name)) is None:
            _take(table, () if table is state.timers or table.name in OF_BOARDS else source.rows.values())
        elif table.key_columns == (column,):
            _take(table, (source.rows[name] for name in sorted(source.rows.keys() & names)))
        else:
            _take(table, (row for _, row in sorted(source.rows.items()) if getattr(row, column) in names))
    return state


def _take(table: Table[Any, Any], rows: Iterable[Any]) -> None:
    table.rows.update((table.key_of(row), copied(row)) for row in rows)


def _is_about(night: Night, names: set[str], timer: Timer) -> bool:
    subjects: dict[str, Container[Any]] = {
        "run": night.runs,
        "order": night.orders,
        "booking": night.bookings,
        "deferred": night.deferred,
        "job": names,
        "board": night.boards,
    }
    return any(getattr(timer.message, key, None) in known for key, known in subjects.items())


def _stand_in(night: Night, whole: Night, name: str) -> None:
    """A job that nothing starts, and that has what conditions in other parts see of the real one."""
    row, job = whole.definitions[name], whole.jobs[name]
    alone = {"box": None, "condition": None, "on_event": None, "warn": None, "zone": whole.boxes.zone_of(name)}
    night.definitions.rows[name] = replace(row, job=row.job.model_copy(update=alone), move=None)
    seen = job.ordinary or job
    results = {key: getattr(seen, key) for key in ("phase", "ended_at", "ended_in", "exit_code", "date")}
    stand_in = night.jobs.rows[name] = JobState(
        name, held=job.held, iced=job.iced, imported_in=job.imported_in, **results
    )
    stand_in.status = stand_in.shown_status()
