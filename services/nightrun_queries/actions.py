"""Asks the rules which verbs a job or an order allows now."""

from collections.abc import Sequence
from functools import partial
from typing import TypeVar

from nightrun.model.chain import order_name
from nightrun.model.status import OrderStatus, Status
from nightrun.reports.jobs import OrderReport, PendingStop
from nightrun.reports.shift import StoppedOrder
from nightrun_dependencies.rules.commands import allowed, reruns
from nightrun_dependencies.rules.state.night import Night
from nightrun_dependencies.rules.state.rows import Order
from nightrun_queries.live_snapshot import Snapshots
from nightrun_queries.snapshot import Snapshot

Listed = TypeVar("Listed", OrderReport, StoppedOrder)
_AWAITED = {
    Status.WINDOW_WAIT: "its window to open",
    Status.LOCK_WAIT: "a lock",
    Status.RESWAIT: "a resource",
    Status.QUE_WAIT: "room in a queue or on an agent",
    Status.PEND_MACH: "an agent",
}


def for_job(snapshot: Snapshot, name: str) -> tuple[list[str], str | None]:
    """The verbs, and the box that `rerun` among them would act on."""
    night = snapshot.night
    if name not in night.jobs:
        return [], None
    box = reruns.box_to_rerun(night, name)
    return allowed.for_job(night, night.jobs[name]), box.name if box else None


async def with_actions(snapshot: Snapshots, orders: Sequence[Listed]) -> list[Listed]:
    return await snapshot.ask(partial(_with_actions, orders=orders)) if orders else []


def _with_actions(snapshot: Snapshot, orders: Sequence[Listed]) -> list[Listed]:
    return [order.model_copy(update=_of_order(snapshot.night, order)) for order in orders]


def _of_order(night: Night, listed: OrderReport | StoppedOrder) -> dict[str, object]:
    if isinstance(listed, StoppedOrder):
        number = night.orders.by_name.get(order_name(listed.chain, listed.branch or listed.id))
    else:
        number = listed.number
    if (order := night.orders.get(number or 0)) is None:
        return {"actions": []}
    found: dict[str, object] = {"actions": allowed.for_order(night, order)}
    if isinstance(listed, OrderReport):
        notes = filter(None, (_what_its_run_awaits(night, order), listed.message))
        found |= {"pending": _pending(order), "message": "; ".join(notes) or None}
    return found


def _what_its_run_awaits(night: Night, order: Order) -> str | None:
    if (run := night.runs.get(order.run or 0)) is None or run.status in (Status.STARTING, Status.RUNNING):
        return None
    awaited = f", and waits for {_AWAITED[run.status]}" if run.status in _AWAITED else ""
    return f"{run.job} is {run.status}{awaited}"


def _pending(order: Order) -> PendingStop | None:
    has_stopped = order.status in (OrderStatus.SUSPENDED, OrderStatus.FAILURE)
    if mark := order.canceled or (None if has_stopped else order.suspended):
        return PendingStop(kind="cancel" if order.canceled else "suspend", by=mark.by, at=mark.at, comment=mark.comment)
    return None
