"""Asks the rules which verbs a job or an order allows now."""

from collections.abc import Sequence
from functools import partial
from typing import TypeVar

from nightrun.model.chain import order_name
from nightrun.reports.jobs import OrderReport
from nightrun.reports.shift import StoppedOrder
from nightrun_dependencies.rules.commands import allowed, reruns
from nightrun_dependencies.rules.state.night import Night
from nightrun_queries.live_snapshot import Snapshots
from nightrun_queries.snapshot import Snapshot

Listed = TypeVar("Listed", OrderReport, StoppedOrder)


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
    return [order.model_copy(update={"actions": _for_order(snapshot.night, order)}) for order in orders]


def _for_order(night: Night, order: OrderReport | StoppedOrder) -> list[str]:
    if isinstance(order, StoppedOrder):
        number = night.orders.by_name.get(order_name(order.chain, order.branch or order.id))
    else:
        number = order.number
    return allowed.for_order(night, night.orders[number]) if number and number in night.orders else []
