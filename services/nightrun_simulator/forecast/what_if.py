"""Says what an action would do: at once, on the whole state, and later, in the parts that it reaches."""

from collections.abc import Collection, Iterable, Iterator
from copy import copy
from datetime import datetime, timedelta
from functools import partial
from math import inf
from typing import NamedTuple

from nightrun.messages.commands import Action, OnGlobal, Preview, Resume, SetGlobal
from nightrun.messages.services import Answer
from nightrun.messages.spans import WINDOWS_REVISION
from nightrun.model.estate import Revision
from nightrun.reports.forecast import GlobalChange, Missed, Moved, WhatIf
from nightrun.tables import Change, Changes
from nightrun_dependencies.rules.state.night import Night
from nightrun_dependencies.rules.state.rows import Stage
from nightrun_notifier.rules.deadlines import missed_text
from nightrun_simulator.forecast.changes import concerned
from nightrun_simulator.forecast.outlook import Outlook, Resumed
from nightrun_simulator.forecast.plans import Forecast, Plans
from nightrun_simulator.forecast.play import Play, has_begun
from nightrun_simulator.forecast.replay import FEW_RIVALS, replay, sources
from nightrun_simulator.forecast.ripples import contrast

_WORTH_TELLING = timedelta(minutes=1)


class AtOnce(NamedTuple):
    action: Action
    by: str
    answer: WhatIf
    changed: set[str]
    """Parts."""
    stays_paused: bool = False


def at_once(outlook: Outlook, forecast: Forecast | None, action: Action, by: str) -> AtOnce:
    """It uses the outlook up. Without a forecast, it names no parts."""
    world = Resumed(outlook)
    world.resume()
    world.operator = by
    night, states = world.night, (world.night, world.locks, world.calendar, world.notifier)
    begun = {(run.id, run.try_number) for run in night.runs.values() if has_begun(run)}
    running, was_paused = {number for number, _ in begun}, night.pause is not None
    agents = {name: copy(agent) for name, agent in world.locks.agents.items()}
    for table in (table for state in states for table in state.tables()):
        table.mark_stored()
    in_line = {run.id for run in night.runs.values() if run.stage is Stage.IN_LINE}
    waiting = {run.id for run in night.runs.values() if not has_begun(run)}
    turns = {job.name: job.run for job in night.jobs.values() if job.awaits_turn}
    global_change = _global_change(night, action)
    previews: list[Preview] = []
    night.previews = previews
    if not (reply := world.perform(action)).accepted:
        return AtOnce(action, by, WhatIf(accepted=False, message=reply.message, until=world.now), set())
    runs = [run for _, run in sorted(night.runs.written.items()) if not run.whole]
    starts = dict.fromkeys(run.job for run in runs if has_begun(run) and (run.id, run.try_number) not in begun)
    ends = dict.fromkeys(run.job for run in runs if run.id in running and run.ended_at)
    queued = dict.fromkeys(run.job for run in runs if run.stage is Stage.IN_LINE and run.id not in in_line)
    dropped = {
        *(name for name, last_run in turns.items() if night.jobs[name].has_lost_turn(last_run)),
        *(run.job for run in runs if run.id in waiting and run.ended_at and not has_begun(run)),
        *(booking.job for booking in night.bookings.written.values() if booking.ended_at and not booking.run),
    }
    changes: dict[str, Changes] = {state.service: {} for state in states}
    for state in states:
        for table in (
            table for table in state.tables() if table.loaded != "false" and (table.written or table.deleted)
        ):
            rows = (table.written | table.deleted).items()
            changes[state.service][table.name] = [
                Change(agents.get(key) if table is world.locks.agents else None, row) for key, row in rows
            ]
    return AtOnce(
        action.model_copy(update={"expect": None}),
        by,
        WhatIf(
            accepted=True,
            message=reply.message,
            until=world.now,
            starts=tuple(starts),
            ends=tuple(ends),
            queued=tuple(queued),
            dropped=tuple(night.in_order(dropped)),
            global_change=global_change,
            expect=previews[-1],
        ),
        {part for part, _ in concerned(forecast, world.locks, changes)} if forecast else set(),
        was_paused and night.pause is not None,
    )


def _global_change(night: Night, action: Action) -> GlobalChange | None:
    if not isinstance(action, OnGlobal):
        return None
    old = night.globals.get(action.name)
    return GlobalChange(
        name=action.name,
        was=old.value if old else None,
        set_by=old.set_by if old else None,
        becomes=action.value if isinstance(action, SetGlobal) else None,
    )


def look_ahead(
    outlook: Outlook, forecast: Forecast, stale: Collection[str], first: AtOnce, until: datetime, *, exact: bool = False
) -> WhatIf:
    """The outlook must be settled. `stale` are the parts whose plans are out of date."""
    # A pause that lasted all day would hide what the action does, until it is too late to think again.
    then, most_rivals = [Resume()] if first.stays_paused else [], inf if exact else FEW_RIVALS
    changed = set(forecast.parts.members) if then else first.changed
    acting = partial(_Acting, by=first.by)
    with_it, without = contrast(outlook, forecast, changed, partial(acting, actions=[first.action, *then]), most_rivals)
    is_stale = False
    if without is None:
        is_due = bool(then) or not forecast.plans.keys() >= with_it.keys()
        is_stale = is_due or (bool(stale) and not sources(forecast, with_it).isdisjoint(stale))
        if is_stale and (is_due or exact or forecast.size(with_it) <= 2 * FEW_RIVALS):
            plans = replay(outlook, forecast, with_it, partial(acting, actions=then), most_rivals)
            forecast, is_stale = forecast.with_plans(plans), False
        without = {part: forecast.plans[part] for part in with_it}
    until = min([until, *(plan.until for plans in (without, with_it) for plan in plans.values())])
    before, after = (_starts(plans, outlook.now, until) for plans in (without, with_it))
    missed, missed_anyway = (dict(_misses(outlook, plans, until)) for plans in (with_it, without))
    now = set(first.answer.starts)
    blocked = tuple(job for job, times in before.items() if len(after.get(job, ())) < len(times))
    undone = {*first.answer.ends, *blocked}
    return first.answer.model_copy(
        update={
            "until": until,
            "once_resumed": bool(then),
            "approximate": is_stale or any(plan.is_rough for plan in with_it.values()),
            "blocked": blocked,
            "released": tuple(
                job for job, times in after.items() if len(before.get(job, ())) < len(times) and job not in now
            ),
            "moved": tuple(
                Moved(job=job, was=times[0], becomes=after[job][0])
                for job, times in before.items()
                if job in after and abs(after[job][0] - times[0]) >= _WORTH_TELLING and job not in now
            ),
            "missed": tuple(missed[key] for key in sorted(missed.keys() - missed_anyway.keys())),
            "worsened": tuple(missed[key] for key in sorted(missed.keys() & _later(with_it, without))),
            "saved": tuple(
                missed_anyway[key]
                for key in sorted(missed_anyway.keys() - missed.keys())
                if key[1] not in undone and (key[2] != "skipped" or key[1] in after)
            ),
        }
    )


def rehearse(outlook: Outlook, revision: Revision, by: str) -> Answer:
    """What a change of definitions would be answered with now. It uses the outlook up."""
    world = Resumed(outlook)
    world.resume()
    world.operator = by
    reply = world.propose(revision, world.calendar.counted(WINDOWS_REVISION) + 1)
    return Answer(reply=reply, effects=world.effects)


class _Acting(Play):
    def __init__(
        self, whole: Outlook, forecast: Forecast, chosen: Collection[str], actions: Iterable[Action], by: str
    ) -> None:
        super().__init__(whole, forecast, chosen)
        self._actions, self.operator = actions, by

    def begin(self) -> None:
        super().begin()
        for action in self._actions:
            self.perform(action)


def _starts(plans: Plans, since: datetime, until: datetime) -> dict[str, list[datetime]]:
    starts = {
        job: sorted(run.start for run in runs if run.start and since <= run.start <= until and not run.is_bypassed)
        for plan in plans.values()
        for job, runs in plan.runs.items()
    }
    return {job: times for times, job in sorted((times, job) for job, times in starts.items() if times)}


def _later(plans: Plans, than: Plans) -> set[tuple[datetime, str, str]]:
    """The deadlines that are missed in both, and by more in the first."""
    late = {
        goal[:3]: goal.met_at for plan in than.values() for goal in plan.goals if goal.met_at and goal.met_at > goal.at
    }
    return {
        (goal.at, goal.job, goal.kind)
        for plan in plans.values()
        for goal in plan.goals
        if (was := late.get(goal[:3])) and (goal.met_at is None or goal.met_at - was >= _WORTH_TELLING)
    }


def _misses(outlook: Outlook, plans: Plans, until: datetime) -> Iterator[tuple[tuple[datetime, str, str], Missed]]:
    for plan in plans.values():
        late = (goal for goal in plan.goals if goal.met_at is None or goal.met_at > goal.at)
        zone = outlook.snapshot.night.zone
        missed = [
            Missed(job=goal.job, reason=goal.kind, time=goal.at, message=missed_text(goal.kind, goal.at, zone))
            for goal in late
        ]
        yield from (
            ((each.time, each.job, each.reason), each)
            for each in (*missed, *plan.skips)
            if outlook.now <= each.time <= until
        )
