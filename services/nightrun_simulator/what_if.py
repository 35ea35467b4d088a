"""Plays the live state forward with and without an action, and tells the two apart."""

import pickle
from collections import defaultdict
from datetime import datetime, timedelta

from nightrun.messages.commands import Action, Resume
from nightrun.messages.events import Notification
from nightrun.messages.replies import Reply
from nightrun.messages.services import Answer
from nightrun.messages.spans import WINDOWS_REVISION
from nightrun.model.estate import Revision
from nightrun.reports.forecast import Missed, Moved, WhatIf
from nightrun_dependencies.rules.state.rows import Run
from nightrun_simulator.forecast import Outlook, play_until, resume
from nightrun_simulator.world import World

_DEADLINES = ("must_start", "must_complete", "overdue", "skipped")
_WORTH_TELLING = timedelta(minutes=1)


def what_if(outlook: Outlook, action: Action, until: datetime) -> WhatIf:
    """It uses the outlook up."""
    without, with_it = resume(pickle.loads(pickle.dumps(outlook))), resume(outlook)
    now, begun = with_it.now, {(run.id, run.try_number) for run in with_it.runs.values() if _has_begun(run)}
    running = {run.id for run in with_it.runs.values() if _has_begun(run) and run.ended_at is None}
    reply = _perform(with_it, action)
    if not reply.accepted:
        return WhatIf(accepted=False, message=reply.message, until=until)
    runs = with_it.runs.values()
    at_once = [run.job for run in runs if _has_begun(run) and (run.id, run.try_number) not in begun]
    ended = [run.job for run in runs if run.id in running and run.ended_at]
    # A pause that lasted all day would hide what the action does, until it is too late to think again.
    once_resumed = until > now and bool(without.night.pause and with_it.night.pause)
    for world in (without, with_it):
        if once_resumed:
            _perform(world, Resume())
        play_until(world, until)
    before, after = _starts(without, now), _starts(with_it, now)
    moved = [
        Moved(job=job, was=times[0], becomes=after[job][0])
        for job, times in before.items()
        if job in after and abs(after[job][0] - times[0]) >= _WORTH_TELLING and job not in at_once
    ]
    blocked = tuple(job for job, times in before.items() if len(after.get(job, ())) < len(times))
    undone = {*ended, *blocked}
    return WhatIf(
        accepted=True,
        message=reply.message,
        until=until,
        starts=tuple(dict.fromkeys(at_once)),
        ends=tuple(dict.fromkeys(ended)),
        once_resumed=once_resumed,
        blocked=blocked,
        released=tuple(
            job for job, times in after.items() if len(before.get(job, ())) < len(times) and job not in at_once
        ),
        moved=tuple(moved),
        missed=_only_in(with_it, without),
        saved=tuple(saved for saved in _only_in(without, with_it) if saved.job not in undone),
    )


def rehearse(outlook: Outlook, revision: Revision) -> Answer:
    """What a change of definitions would be answered with now. It uses the outlook up."""
    world = resume(outlook)
    reply = world.propose(revision, world.calendar.counted(WINDOWS_REVISION) + 1)
    return Answer(reply=reply, effects=world.effects)


def _perform(world: World, action: Action) -> Reply:
    """After a restore, a `resume` is taken to be confirmed. The code is of this world only, and is never shown."""
    if not isinstance(action, Resume) or (restore := world.night.restore) is None:
        return world.perform(action)
    world.perform(Resume(skip=action.skip))
    return world.perform(Resume(skip=action.skip, confirm=restore.code))


def _has_begun(run: Run) -> bool:
    return bool(run.started_at if run.definition.is_box else run.try_started_at)


def _starts(world: World, since: datetime) -> dict[str, list[datetime]]:
    """Of boxes and processes: a job that noexec bypasses does not start."""
    starts: defaultdict[str, list[datetime]] = defaultdict(list)
    for run in world.runs.values():
        if run.started_at and run.started_at >= since and _has_begun(run):
            starts[run.job].append(run.started_at)
    return {job: sorted(times) for job, times in sorted(starts.items(), key=lambda item: min(item[1]))}


def _only_in(world: World, other: World) -> tuple[Missed, ...]:
    def key(notification: Notification) -> tuple[str, str, datetime]:
        return notification.job, notification.reason, notification.time

    known = set(map(key, other.notifications))
    missed = [found for found in world.notifications if found.reason in _DEADLINES and key(found) not in known]
    return tuple(Missed(job=each.job, reason=each.reason, time=each.time, message=each.message) for each in missed)
