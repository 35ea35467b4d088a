"""Takes a backfill from one date to the next. It has its turn only when nothing else can start."""

from collections.abc import Iterator
from itertools import chain

from nightrun.model.conditions import tests
from nightrun.model.status import Cause, OrderStatus, Status
from nightrun_dependencies.rules.backfills.lookup import backfill_of
from nightrun_dependencies.rules.commands import bookings
from nightrun_dependencies.rules.jobs import starting
from nightrun_dependencies.rules.jobs.conditions import is_guard, is_true
from nightrun_dependencies.rules.jobs.events import record_skip
from nightrun_dependencies.rules.state.backfills import Backfill
from nightrun_dependencies.rules.state.night import Night
from nightrun_dependencies.rules.state.rows import Run, Submission

_Obstacle = tuple[str | None, str]
"""The job that is in the way, if it is one, and what to say of it."""


def start_next(state: Night) -> bool:
    """Returns whether a backfill has submitted a run."""
    for backfill in state.backfills.values():
        if backfill.status is not OrderStatus.WAITING:
            continue
        if (obstacle := next(_obstacles(state, backfill), None)) is None:
            _submit(state, backfill)
            return True
        if obstacle != (backfill.kept_by, backfill.message):
            state.backfills.put(backfill).kept_by, backfill.message = obstacle
    return False


def _submit(state: Night, backfill: Backfill) -> None:
    given = Submission(params=backfill.params, date=backfill.dates[backfill.done], backdated=True)
    state.backfills.put(backfill).status = OrderStatus.RUNNING
    backfill.kept_by = backfill.message = None
    backfill.run = starting.submit(state, backfill.job, Cause.BACKFILL, given).id


def _obstacles(state: Night, backfill: Backfill) -> Iterator[_Obstacle]:
    """The cheap ones come first, as a backfill that waits is looked at after each message."""
    name, last = backfill.job, backfill.kept_by
    if state.pause:
        yield None, "the scheduler is paused"
    for box in state.boxes.around(name):
        if state.unfinished_run(box):
            yield box, f"its box {box} has an unfinished run"
        elif state.jobs[box].held:
            yield box, f"its box {box} is on hold"
    if state.jobs[name].iced:
        yield name, f"{name} is on ice"
    if state.jobs[name].noexec:
        yield name, f"{name} is on noexec"
    if bookings.overdue(state, name):
        yield name, f"a booked start of {name} goes first"
    condition = state.triggers.conditions.get(name)
    # Its other tests speak of tonight, but `n` keeps jobs apart on any date.
    if condition and not is_true(state, condition, name, lambda test: None if is_guard(test) else True):
        guards = (test for test in tests(condition) if is_guard(test) and not is_true(state, test, name))
        yield None, f"its condition keeps it apart from {', '.join(getattr(test, 'job', '') for test in guards)}"
    likeliest = [last] if last and last in state.jobs and name in state.boxes.around(last) else []
    for job in map(state.jobs.__getitem__, chain([name], likeliest, state.boxes.contents(name))):
        if state.runs.by_job.get(job.name):
            yield job.name, f"{job.name} has an unfinished run"
        elif job.held:
            yield job.name, f"{job.name} is on hold"
        elif job.override:
            yield job.name, f"{job.name} has an override, which is kept for its next ordinary run"


def run_ended(state: Night, run: Run) -> None:
    backfill = backfill_of(state, run.job)
    if backfill is None:
        return
    if backfill.run != run.id:
        _other_run_ended(state, backfill, run)
        return
    state.backfills.put(backfill).run = None
    bookings.wake_overdue(state, run.job)
    if run.status is Status.SUCCESS:
        advance(state, backfill)
    if backfill.ended_at:
        return
    if backfill.canceled:
        end(state, backfill, OrderStatus.CANCELED, f"canceled {backfill.canceled}")
    elif run.status is not Status.SUCCESS:
        _stop(backfill, run)
        warn(state, backfill, f"has stopped at {backfill.place}, as {backfill.message}")


def _stop(backfill: Backfill, run: Run) -> None:
    backfill.status, backfill.is_mended = OrderStatus.FAILURE, False
    backfill.message = f"run {run.id} ended as {run.status}" + (f": {run.message}" if run.message else "")


def _other_run_ended(state: Night, backfill: Backfill, run: Run) -> None:
    """An operator may have mended the date that it has come to."""
    if run.date != backfill.dates[backfill.done] or run.submitted_at <= backfill.mark.at or run.order or backfill.run:
        return
    bookings.wake_overdue(state, run.job)
    if run.status is not Status.SUCCESS:
        if backfill.status is OrderStatus.FAILURE or backfill.is_mended:
            _stop(state.backfills.put(backfill), run)
    elif backfill.is_stopped and backfill.done + 1 < len(backfill.dates):
        # It stays at this date, so that `--skip-date` cannot pass over the next.
        state.backfills.put(backfill).status, backfill.is_mended = OrderStatus.SUSPENDED, True
        backfill.message = f"that date has since succeeded, in run {run.id}, and the rest waits for resume-backfill"
    else:
        advance(state, backfill)


def advance(state: Night, backfill: Backfill) -> None:
    state.backfills.put(backfill).done += 1
    backfill.mend_from, backfill.has_failed_items, backfill.is_mended = None, False, False
    if backfill.done == len(backfill.dates):
        end(state, backfill, OrderStatus.SUCCESS, None)
    elif not backfill.is_stopped:
        backfill.status = OrderStatus.WAITING


def end(state: Night, backfill: Backfill, status: OrderStatus, message: str | None) -> None:
    backfill.status, backfill.message, backfill.ended_at = status, message, state.now
    state.backfills.archive(backfill)
    state.jobs.put(state.jobs[backfill.job]).backfill = None


def job_deleted(state: Night, name: str) -> None:
    if backfill := backfill_of(state, name):
        warn(state, backfill, f"has ended at {backfill.place}, as the job has been deleted")
        end(state, backfill, OrderStatus.CANCELED, "the job has been deleted")


def restored(state: Night) -> None:
    """Each may have gone on since the backup, and would run those dates again."""
    for backfill in state.backfills.values():
        state.backfills.put(backfill).status = OrderStatus.SUSPENDED
        backfill.mend_from = None
        backfill.message = "the scheduler was restored from a backup, and this date and later ones may have run since"
        warn(state, backfill, f"has stopped at {backfill.place}, as {backfill.message}")


def warn(state: Night, backfill: Backfill, what: str) -> None:
    status = state.jobs[backfill.job].status
    record_skip(state, backfill.job, status, Cause.BACKFILL, f"Backfill {backfill.id} {what}", alarm=True)
