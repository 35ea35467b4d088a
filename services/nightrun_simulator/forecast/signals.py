"""Lets stand-ins change as their jobs did in the plans of other parts, at the same point within the same instant."""

from collections.abc import Collection, Iterator
from datetime import datetime, timedelta
from itertools import groupby
from operator import attrgetter

from nightrun.messages.base import Message
from nightrun.model.status import FINAL, Cause, Status
from nightrun_dependencies.rules.jobs import deadlines
from nightrun_dependencies.rules.jobs.statuses import change, conclude
from nightrun_dependencies.rules.settling import settle
from nightrun_dependencies.rules.state.night import Night
from nightrun_dependencies.rules.state.rows import Ending, Mark
from nightrun_simulator.forecast.plans import Forecast, Plan, Signal

_SAME_END = timedelta(seconds=5)
"""A plan may have foreseen an end that the services recorded a moment later."""
_OVERDUE = timedelta(seconds=1)
_when = attrgetter("at", "rank")


class Signalled(Message):
    number: int


def signals_for(night: Night, forecast: Forecast, stand_ins: Collection[str]) -> list[list[Signal]]:
    """Those that have one cause are together."""
    sources = sorted({forecast.parts.of[job] for job in stand_ins})
    found = (signal for part in sources for signal in _to_come(night, forecast.plans[part], stand_ins))
    return [list(together) for _, together in groupby(sorted(found, key=_when), _when)]


def _to_come(night: Night, plan: Plan, stand_ins: Collection[str]) -> Iterator[Signal]:
    """While jobs run, a plan is seconds old. A result that has come early is left out, and a late one comes now."""
    has_ended = {job for job, last in plan.last_ends.items() if job in stand_ins and _is_later(night, job, last)}
    for signal in (signal for signal in plan.signals if signal.job in stand_ins):
        if signal.status and signal.job in has_ended:
            if signal.status in FINAL:
                has_ended.remove(signal.job)
        elif signal.at > night.now:
            yield signal
        elif signal.status:
            yield signal._replace(at=night.now + _OVERDUE, rank=(0, signal.at, signal.job))


def _is_later(night: Night, job: str, last: datetime | None) -> bool:
    ended_at = night.jobs[job].ended_at
    return ended_at is not None and (last is None or ended_at > last + _SAME_END)


def take(night: Night, together: list[Signal]) -> None:
    ended: set[str] = set()
    for signal in together:
        job = night.jobs[signal.job]
        if signal.job in ended:
            settle(night)  # A result releases its dependants before the job goes on.
            ended.clear()
        if signal.is_skip:
            deadlines.skipped(night, job.name)
        elif signal.status is None:
            deadlines.origin_came_due(night, job.name, signal.at)
        elif signal.status is Status.ON_HOLD:
            job.held = Mark("forecast", night.now)
            change(night, job, job.phase, Cause.HOLD)
        elif signal.status in FINAL:
            job.held = None
            ended.add(job.name)
            conclude(night, job, Ending(signal.status, Cause.SET_STATUS, exit_code=signal.exit_code))
        else:
            job.held = None
            change(night, job, signal.status, Cause.BOX)
    settle(night)
