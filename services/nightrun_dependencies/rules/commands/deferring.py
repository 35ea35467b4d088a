"""Commands that are kept for a later time. The gateway then takes each as if its sender had just given it."""

from collections.abc import Collection

from nightrun import rel, topics
from nightrun.errors import NotFound, Unable
from nightrun.messages.commands import Defer, Delete, jobs_named
from nightrun.messages.services import DeferredIsDue, DeferredRefused, Sender
from nightrun.model.patterns import no_such_job
from nightrun.model.status import Cause
from nightrun_dependencies.rules.commands.actions import Done
from nightrun_dependencies.rules.jobs.events import record_notice
from nightrun_dependencies.rules.jobs.obstacles import clock, has_passed
from nightrun_dependencies.rules.runs import expressions
from nightrun_dependencies.rules.state.night import Night
from nightrun_dependencies.rules.state.rows import Deferred, DeferredTimeCame, Mark

MOST = 10_000


def defer(state: Night, command: Defer, mark: Mark, sender: Sender | None) -> Done:
    """A what-if and a simulation have no sender."""
    job = next(iter(jobs_named(command.action)), "")
    if job and job not in state.jobs:
        raise no_such_job(job, state.jobs)
    if len(state.deferred) >= MOST:
        raise Unable(f"{MOST:,} commands are deferred, which is the most: cancel some")
    wanted = expressions.start_time(command.at, rel.Context(state.now, state.zone, {}, 0))[0]
    at = max(wanted, state.now)
    action = command.action.model_copy(update={"comment": command.action.comment or command.comment})
    sender = sender or Sender(role="admin", at=state.now)
    row = state.deferred.put(Deferred(state.count("deferred"), job, at, mark, sender, action))
    state.set_timer(_timer_of(row), at, DeferredTimeCame(deferred=row.id))
    note = f"; {clock(state, wanted)} has passed, so it is given now" if has_passed(state, wanted) else ""
    return Done(f"deferred {in_words(state, row)}{note}")


def cancel(state: Night, number: int) -> Done:
    if (row := state.deferred.get(number)) is None:
        raise NotFound(f"no deferred command has the number {number}: see `nightrun deferred`")
    _remove(state, row)
    return Done(f"canceled {in_words(state, row)}")


def time_came(state: Night, row: Deferred) -> None:
    if state.restore:
        _drop(state, row, "it fell due before a restore was confirmed, and may have acted since the backup")
    else:
        _remove(state, row)
        state.send(topics.GATEWAY, DeferredIsDue(number=row.id, by=row.mark.by, sender=row.sender, action=row.action))


def refused(state: Night, message: DeferredRefused) -> None:
    text = f"The {message.verb} that {message.by} deferred did nothing: {message.reason}"
    record_notice(state, "deferred", message.job, Cause.DEFER, text)


def jobs_deleted(state: Night, names: Collection[str]) -> None:
    """Or else their commands could act on new jobs of the same names."""
    for row in [row for row in state.deferred.values() if row.job in names]:
        _drop(state, row, "the job has been deleted")


def job_renamed(state: Night, old: str, new: str) -> None:
    for row in state.deferred.values():
        if row.job == old:
            named = {"jobs": (new,)} if isinstance(row.action, Delete) else {"job": new}
            state.deferred.put(row).job, row.action = new, row.action.model_copy(update=named)
        if row.sender.job == old:
            state.deferred.put(row).sender = row.sender.model_copy(update={"job": new})


def in_words(state: Night, row: Deferred) -> str:
    return f"{row.action.command}{f' of {row.job}' if row.job else ''} for {clock(state, row.at)}, number {row.id}"


def _drop(state: Night, row: Deferred, reason: str) -> None:
    _remove(state, row)
    refused(state, DeferredRefused(job=row.job, verb=row.action.command, by=row.mark.by, reason=reason))


def _remove(state: Night, row: Deferred) -> None:
    state.deferred.delete(row.id)
    state.timers.delete(_timer_of(row))


def _timer_of(row: Deferred) -> str:
    """Those for one instant fire in the order of their names."""
    return f"deferred {row.id:019}"
