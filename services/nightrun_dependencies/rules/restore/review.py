"""The first `resume` after a restore is refused with a list of what would start, and a code that confirms that list."""

import hmac
from collections.abc import Callable, Iterator
from datetime import timedelta
from typing import NamedTuple

from nightrun.errors import Refused
from nightrun.messages.agent import run_number
from nightrun.model.status import Status
from nightrun_dependencies.rules.jobs.obstacles import clock
from nightrun_dependencies.rules.state.night import Night
from nightrun_dependencies.rules.state.rows import JobState, Restore, Run, Stage, Standing

CODE_LASTS = timedelta(minutes=15)
_LISTED = 200
_AGAIN = "HAS RUN since the backup"

_DUE = "Due, and would start once their conditions allow"
_WAITING = "Waiting runs, which would start"
_UNKNOWN = "Outcome unknown; these stay as they are"
_RUNNING = "Running now"
_RAN = "Have run since the backup, as their agents say"
_SILENT = "Agents that have not said what they ran since the backup"


class _Item(NamedTuple):
    part: str
    key: str
    line: str
    is_ordinary: bool = False
    """A time that came after the review, as times go on doing. Else a busy night could never be confirmed."""


def check(state: Night, restore: Restore, code: str | None, skipped: list[Run], skips: Callable[[str], bool]) -> None:
    """Raises Refused, unless the code is that of a recent review which showed all that there is to see now."""
    if not restore.caught_up or restore.asked is None:
        raise Refused("the calendar and locks services have yet to catch up with the restore: try again in a moment")
    runs = _runs(state, restore, {run.id for run in skipped})
    items = [*_times(state, restore, skips), *runs, *_of_agents(state, restore)]
    shown = set(restore.shown)
    if code is None:
        reason = "Nothing was resumed."
    elif code != restore.code or restore.shown_at is None:
        reason = "That is not the code of the latest review, so nothing was resumed."
    elif state.now > restore.shown_at + CODE_LASTS:
        reason = "That code has expired, so nothing was resumed."
    elif any(item.key not in shown and not item.is_ordinary for item in items):
        reason = "There is more to see since that review, so nothing was resumed."
    else:
        return
    # Signed, as a code that could be worked out could be given without a look.
    seed = f"review {state.generation} {state.count('review')}"
    state.restores.put(restore).code = hmac.new(state.secret.encode(), seed.encode(), "sha256").hexdigest()[:8]
    restore.shown, restore.shown_at = [item.key for item in items], state.now
    raise Refused("\n".join(_text(state, restore, reason, items)))


def _text(state: Night, restore: Restore, reason: str, items: list[_Item]) -> Iterator[str]:
    yield f"{reason} The scheduler was restored to {clock(state, restore.backup_at)}, and jobs may have run since."
    for part in (_DUE, _WAITING, _UNKNOWN, _RUNNING, _RAN, _SILENT):
        # What would run a second time comes first, so that it is not among those that are only counted.
        lines = sorted((item.line for item in items if item.part == part), key=lambda line: _AGAIN not in line)
        if lines or part in (_DUE, _WAITING, _UNKNOWN):
            yield f"{part}:" + ("" if lines else " none")
        yield from (f"  {line}" for line in lines[:_LISTED])
        if lines[_LISTED:]:
            again = sum(_AGAIN in line for line in lines[_LISTED:])
            yield f"  and {len(lines) - _LISTED:,} more" + f", of which {again:,} HAVE RUN since the backup" * bool(
                again
            )
    yield "Their members and dependants would follow: `nightrun resume --what-if` plays it through."
    yield "To keep something back, use hold, cancel, set-status or `resume --skip PATTERN`."
    yield f"To go ahead, give the same command with --confirm {restore.code}"


def _times(state: Night, restore: Restore, skips: Callable[[str], bool]) -> Iterator[_Item]:
    assert state.pause
    ran = {row.job for row in state.recollections.values()}
    rows: list[JobState | Standing] = [state.jobs[name] for name in state.in_order(list(state.jobs))]
    rows += state.standing.values()
    for row in rows:
        is_job = isinstance(row, JobState)
        if isinstance(row, JobState) and (row.held or row.iced):
            continue
        name, note = row.name if is_job else f"order {row.name}", f"; it {_AGAIN}" * (row.name in ran)
        if due := [time for time in row.due if time < state.pause.at or not skips(row.name)]:
            more = f" and {len(due) - 1:,} times more" if due[1:] else ""
            is_new = restore.shown_at is not None and due[0] > restore.shown_at
            yield _Item(_DUE, f"due {name}", f"{name}, due at {clock(state, due[0])}{more}{note}", is_new)
        if isinstance(row, JobState) and row.raises:
            yield _Item(_DUE, f"event {name}", f"{name}, for its event{note}")


def _runs(state: Night, restore: Restore, skipped: set[int]) -> Iterator[_Item]:
    ran = {row.job for row in state.recollections.values()}
    for run in state.runs.values():
        name = f"{run.job} (run {run.id})"
        if run.stage is Stage.ITEMS:
            if left := len(state.items.tally(run.id).waiting):
                line = f"{name}, with {left:,} more of its items; `kill` ends it"
                yield _Item(_WAITING, f"waits {run.id}", line + f"; the job {_AGAIN}" * (run.job in ran))
        elif run.status is Status.UNKNOWN:
            yield _Item(_UNKNOWN, f"unknown {run.id}", f"{name}, sent to agent {run.agent}; `abandon` ends it")
        elif run.stage is Stage.WAITING:
            yield _Item(_UNKNOWN, f"awaited {run.id}", f"{name}, whose `complete` may have come since the backup")
        elif run.stage is Stage.RESTING:
            yield _Item(_WAITING, f"waits {run.id}", f"{name}, a retry after try {run.try_number}; `kill` ends it")
        elif run.stage in (Stage.IN_LINE, Stage.PARKED) and run.id not in skipped and not state.jobs[run.job].held:
            yield _Item(_WAITING, f"waits {run.id}", name + f"; the job {_AGAIN}" * (run.job in ran))
    for number, job in restore.lost.items():
        yield _Item(_UNKNOWN, f"unknown {number}", f"{job} (run {number}), which has failed as lost")


def _of_agents(state: Night, restore: Restore) -> Iterator[_Item]:
    for row in state.recollections.values():
        name = f"{row.job} (run {run_number(row.id)}{f', {row.item}' if row.item else ''}) on {row.agent}"
        if row.result:
            yield _Item(_RAN, f"try {row.id}", f"{name}: {row.result}")
        else:
            alone = "" if state.runs.of_try(row.id) else "; the backup lacks this run, so it holds no locks"
            yield _Item(_RUNNING, f"try {row.id}", name + alone)
    for agent in sorted(set(restore.asked or ()) - set(restore.answered)):
        yield _Item(_SILENT, f"agent {agent}", agent)
