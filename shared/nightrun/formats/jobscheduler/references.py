"""Settles what the files of a live folder say of each other."""

from dataclasses import replace
from typing import Any

from nightrun.formats.common.findings import Findings
from nightrun.formats.jobscheduler.draft import Draft
from nightrun.formats.jobscheduler.nested_chains import NESTED, unfold
from nightrun.formats.jobscheduler.run_time import limit
from nightrun.model.chain import chain_and_id


class Spellings:
    """JobScheduler looks up jobs, chains and schedules without regard to case."""

    def __init__(self, findings: Findings, kind: str) -> None:
        self._findings, self._kind = findings, kind
        self._by_folded = {name.lower(): name for name in reversed(findings.names(kind))}

    def of(self, name: str) -> str:
        return name if self._findings.place_of(self._kind, name) else self._by_folded.get(name.lower(), name)

    def correct(self, data: dict[str, Any], key: str) -> None:
        if data.get(key):
            data[key] = self.of(data[key])


def settle(findings: Findings, drafts: list[Draft]) -> None:
    jobs, chains, schedules = (Spellings(findings, kind) for kind in ("jobs", "chains", "schedules"))
    orders: dict[str, list[Draft]] = {}
    shared: dict[str, list[Draft]] = {}
    """Each schedule, with its substitutes."""
    for draft in drafts:
        for step in draft.data.get("steps", {}).values():
            jobs.correct(step, "job")
            chains.correct(step, NESTED)
        for sender in (draft.data, *draft.data.get("steps", {}).values()):
            for order in sender.get("on_exit", ()):
                chains.correct(order, "chain")
        if draft.kind == "orders":
            orders.setdefault(chain_and_id(draft.name)[0], []).append(draft)
        if draft.kind == "schedules":
            schedules.correct(draft.data, "replaces")
            for name in filter(None, (draft.name, draft.data.get("replaces"))):
                shared.setdefault(name, []).append(draft)
    for draft in drafts:
        if (schedule := draft.data.get("schedule", {})).get("use"):
            schedules.correct(schedule, "use")
            _inherit(draft, shared.get(schedule["use"], []))
    unfold({draft.name: draft for draft in drafts if draft.kind == "chains"}, orders)


def _inherit(user: Draft, schedules: list[Draft]) -> None:
    for schedule in schedules:
        user.reasons += [f"in schedule {schedule.name}, {reason}" for reason in schedule.reasons]
        permits = schedule.permits
        if permits is None or not permits.window(serves_orders=user.serves_orders):
            continue
        if len(schedules) > 1:
            user.unsupported(f"in schedule {schedule.name}, a limit on when it may run that a substitute changes")
        else:
            limit(user, replace(permits, zone=permits.zone or user.data["schedule"]["zone"]))
    if user.serves_orders:
        name = user.data.pop("schedule")["use"]
        if not user.findings.place_of("schedules", name):
            user.unsupported(f"running only within schedule {name}, which these files do not define,")
