"""`pause` and `resume`. The locks service keeps back the runs that are in line; times, events and retries wait here."""

from collections.abc import Callable
from fnmatch import fnmatchcase

from nightrun import topics
from nightrun.errors import Refused
from nightrun.messages.locks import Paused
from nightrun.messages.restores import Confirmed
from nightrun.model.patterns import is_pattern
from nightrun.model.status import Cause, Status
from nightrun_dependencies.rules.commands.actions import Done
from nightrun_dependencies.rules.jobs import due
from nightrun_dependencies.rules.jobs.events import record_skip
from nightrun_dependencies.rules.jobs.statuses import finish, timer_of
from nightrun_dependencies.rules.restore import recovery, review
from nightrun_dependencies.rules.runs import retries
from nightrun_dependencies.rules.settling import settle
from nightrun_dependencies.rules.state.night import Night
from nightrun_dependencies.rules.state.rows import Ending, Mark, Pause, Run, Stage


def pause(state: Night, mark: Mark) -> Done:
    if state.pause:
        return Done(f"the scheduler is paused already, {state.pause}")
    state.pauses.put(Pause("scheduler", mark))
    state.send(topics.LOCKS, Paused(paused=True))
    running = sum(run.stage is Stage.GRANTED for run in state.runs.values())
    return Done(f"paused; {running} running {'job goes' if running == 1 else 'jobs go'} on")


def resume(state: Night, skip: tuple[str, ...], code: str | None) -> Done:
    if (mark := state.pause) is None:
        # An `up --paused` that failed half-way may have paused the locks service alone.
        state.send(topics.LOCKS, Paused(paused=False))
        raise Refused("the scheduler is not paused")
    skipped, runs, restore = [], runs_to_skip(state, skip), state.restore
    is_skipped = _matcher(skip)
    if restore:
        review.check(state, restore, code, runs, is_skipped)
    elif code is not None:
        raise Refused("there is no restore to confirm: this is an ordinary pause")
    reason = "it was waiting after a restore" if restore else "its condition came true in the pause"
    for run in runs:
        record_skip(state, run.job, run.status, Cause.RESUME, f"{reason}, and it is skipped", alarm=True)
        finish(state, run, Ending(Status.CANCELED, Cause.RESUME, "skipped on resume"), phase=Status.INACTIVE)
        skipped.append(run.job)
    if restore:
        recovery.confirm(state, restore)
    state.pauses.delete("scheduler")
    for kind, name in [
        *(("jobs", name) for name in state.in_order(list(state.jobs))),
        *(("orders", name) for name in state.standing),
    ]:
        if due.catch_up(state, kind, name, since=mark.at, drop=is_skipped(name)):
            skipped.append(name)
    for run in list(state.runs.values()):
        if run.stage is Stage.RESTING and timer_of(run) not in state.timers:
            retries.try_again(state, run)
    state.agenda.orders.woken.update({number: None for number in sorted(state.orders) if state.orders[number].wait})
    settle(state)
    # Last, so that all that waited is in line and goes by priority.
    state.send(topics.LOCKS, Paused(paused=False))
    if restore:
        state.send(topics.LOCKS, Confirmed(generation=state.generation))
    more = f" and {len(skipped) - 20} more" if len(skipped) > 20 else ""
    return Done("resumed" + (f"; skipped {', '.join(skipped[:20]) or 'nothing'}{more}" if skip else ""))


def runs_to_skip(state: Night, skip: tuple[str, ...]) -> list[Run]:
    """Those that a condition submitted during the pause or, after a restore, all that wait and are not held.

    A member is not among them: its box would count it as done. Nor is an order's step, or an item.
    """
    if not skip or (mark := state.pause) is None:
        return []
    is_skipped = _matcher(skip)
    return [
        run
        for run in state.runs.values()
        if (run.cause is Cause.CONDITION and run.submitted_at >= mark.at)
        or (state.restore and not run.order and not state.jobs[run.job].held)
        if run.stage in (Stage.IN_LINE, Stage.PARKED) and not (run.definition.box or run.whole) and is_skipped(run.job)
    ]


def _matcher(skip: tuple[str, ...]) -> Callable[[str], bool]:
    """Plain names are looked up in a set, as an operator may paste thousands of them."""
    patterns = [text for text in skip if is_pattern(text)]
    names = set(skip) - set(patterns)
    return lambda name: name in names or any(fnmatchcase(name, pattern) for pattern in patterns)
