"""Says which parts a change of rows concerns."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from nightrun import topics
from nightrun.messages.commands import Deferrable, OnGlobal, Remark
from nightrun.model.status import FAILED, MARKED, Status
from nightrun.tables import Change, Changes
from nightrun_dependencies.rules.state.rows import Order
from nightrun_locks.rules.ledger import Ledger
from nightrun_locks.rules.rows import Agent
from nightrun_simulator.forecast.plans import Forecast
from nightrun_simulator.forecast.slices import NO_JOB, OF_BOARDS, OWNERS

_BOOKKEEPING = {
    "timers",
    "counters",
    "requests",
    "recollections",
    "silent_agents",
    "bridges",
    "timelines",
    "openings",
    "questions",
}
"""These follow from other rows, or from the time."""
_PROGRESS = {"runs", "items", "claims", "schedules", "orders", "standing_orders", "ordered_files", "deadlines"}
_SURPRISES = FAILED | MARKED | {Status.RESTART, Status.UNKNOWN, Status.OVERDUE}


def concerned(forecast: Forecast, ledger: Ledger, changes: Mapping[str, Changes]) -> Iterator[tuple[str, bool]]:
    """Each part, with whether the change is news: more than a job's going ahead as planned, at another time."""
    names: set[str] = set()
    for service, tables in changes.items():
        for table, rows in tables.items():
            if table == "foreign_jobs":
                changed = {(new or old).name for old, new in rows if not (old and new and new.is_like(old))}
                yield from ((part, True) for part, named in forecast.parts.foreign.items() if named & changed)
            elif column := OWNERS[service].get(table):
                for change in rows:
                    if part := forecast.parts.find(getattr(change.row, column)):
                        yield part, _is_news(forecast, service, table, change)
                    elif table == "deferred" and change.row.job == NO_JOB:
                        yield from ((part, True) for part in _reached_by(forecast, change.row.action))
            elif column := OF_BOARDS.get(table):
                users = (forecast.parts.of_board.get(getattr(change.row, column)) for change in rows)
                yield from ((part, True) for part in users if part)
            elif table == "globals":
                set_anew = (
                    change.row.name
                    for change in rows
                    if not (change.old and change.new and change.old.value == change.new.value)
                )
                yield from ((part, True) for name in set_anew for part in forecast.parts.by_global.get(name, ()))
            elif service == topics.LOCKS and table in ("locks", "queues", "resources"):
                names.update(change.row.name for change in rows)
            elif table == "kept":
                names.update(
                    share.semaphore.name for change in rows for row in filter(None, change) for share in row.shares
                )
            elif table == "agents" and all(_answers_as_before(*change) for change in rows):
                names.update(
                    _machines_of(forecast, ledger, (new for old, new in rows if replace(old, turn=new.turn) != new))
                )
            elif table not in _BOOKKEEPING:
                yield from ((part, True) for part in forecast.parts.members)
    if folded := set(map(str.casefold, names)):
        yield from ((part, True) for part, plan in forecast.plans.items() if not folded.isdisjoint(plan.needs))


def _reached_by(forecast: Forecast, action: Deferrable) -> Iterable[str]:
    if isinstance(action, OnGlobal):
        return forecast.parts.by_global.get(action.name, ())
    return () if isinstance(action, Remark) else forecast.parts.members


def _is_news(forecast: Forecast, service: str, table: str, change: Change) -> bool:
    old, new = change
    if table == "jobs" and old and new:
        is_unforeseen = new.run != old.run and not forecast.runs_of(new.name)
        is_steered = (old.override, old.held, old.noexec) != (
            new.override,
            new.held,
            new.noexec,
        ) or new.raises > old.raises
        return (
            is_unforeseen
            or is_steered
            or (old.status != new.status and not _SURPRISES.isdisjoint((old.status, new.status)))
        )
    if table == "orders" and service == topics.DEPENDENCIES:
        return not old or bool(new and (old.suspended != new.suspended or _asks(old) != _asks(new)))
    return table not in _PROGRESS


def _asks(order: Order) -> bool:
    return bool(order.wait and order.wait.is_question)


def _answers_as_before(old: Agent | None, new: Agent | None) -> bool:
    return bool(old and new and (old.generation is None, old.answers_to) == (new.generation is None, new.answers_to))


def _machines_of(forecast: Forecast, ledger: Ledger, agents: Iterable[Agent]) -> set[str]:
    if not (names := {agent.name for agent in agents}):
        return names
    asked_for = set[str]().union(*(plan.needs for plan in forecast.plans.values()))
    return names | {machine for machine in asked_for if machine and ledger.agent_for(machine) in names}
