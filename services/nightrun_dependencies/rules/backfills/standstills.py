"""Ends a date's run of a box that cannot go on. An ordinary run would stay open, but this one keeps tonight's out."""

from collections.abc import Iterator
from itertools import chain

from nightrun.model.status import FAILED, Cause, OrderStatus, Status
from nightrun.reports.jobs import Reason
from nightrun_dependencies.rules.backfills import progress
from nightrun_dependencies.rules.boxes import results
from nightrun_dependencies.rules.commands import bookings
from nightrun_dependencies.rules.jobs.conditions import is_true
from nightrun_dependencies.rules.jobs.dropped import BETWEEN_WARNINGS
from nightrun_dependencies.rules.jobs.obstacles import obstacles
from nightrun_dependencies.rules.state.backfills import Backfill
from nightrun_dependencies.rules.state.night import Night
from nightrun_dependencies.rules.state.rows import Ending, Run, Stage


def review(state: Night) -> bool:
    """When nothing more can start. Returns whether it has ended a run."""
    for backfill in state.backfills.values():
        if (run := run_of_its_date(state, backfill)) is None:
            continue
        remark = None
        if run.stage is Stage.OPEN and not _goes_on(state, backfill):
            waits = list(_waits(state, run.job))
            passing = next((reason for reason in waits if _will_pass(state, run.job, reason)), None)
            if passing is None or backfill.canceled or keeps_tonight_waiting(state, run.job):
                _close(state, run, _account(state, run.job, passing or next(iter(waits), None)))
                return True
            remark = _said(passing)
        if backfill.status is OrderStatus.RUNNING and not backfill.canceled and remark != backfill.message:
            state.backfills.put(backfill).message = remark
        is_news = backfill.delay_told_at is None or state.now - backfill.delay_told_at >= BETWEEN_WARNINGS
        if is_news and keeps_tonight_waiting(state, run.job):
            state.backfills.put(backfill).delay_told_at = state.now
            progress.warn(state, backfill, f"keeps tonight's start waiting until run {run.id}, for {run.date}, ends")
    return False


def run_of_its_date(state: Night, backfill: Backfill) -> Run | None:
    """The backfill's own, or one that mends the date."""
    run, ordinary = state.unfinished_run(backfill.job), state.jobs[backfill.job].ordinary
    is_apart = ordinary is not None and ordinary.scope == backfill.job
    return run if run and is_apart and not run.order and run.date == backfill.dates[backfill.done] else None


def keeps_tonight_waiting(state: Night, name: str) -> bool:
    """Whether the job would start, but for its run."""
    job, definition = state.jobs[name], state.job(name)
    if job.owed_by or bookings.overdue(state, name):
        return True
    needed = [came for key, came in ((definition.schedule, job.due), (definition.on_event, job.raises)) if key]
    if definition.box or not all(needed or [job.condition_came]):
        return False
    condition = state.triggers.conditions.get(name)
    return condition is None or is_true(state, condition, name)


def _open_in(state: Night, box: str) -> Iterator[str]:
    for name in state.boxes.members[box].open:
        yield name
        if state.job(name).is_box:
            yield from _open_in(state, name)


def _goes_on(state: Night, backfill: Backfill) -> bool:
    """The likeliest members come first, as this is asked after each message."""
    hints = (name for name in (backfill.kept_by, *state.agenda.submitted) if name and name in state.jobs)
    likeliest = (name for name in hints if backfill.job in state.boxes.around(name))
    busy = next((name for name in chain(likeliest, _open_in(state, backfill.job)) if _is_busy(state, name)), None)
    if busy != backfill.kept_by and backfill.run:
        state.backfills.put(backfill).kept_by = busy
    return busy is not None


def _is_busy(state: Night, name: str) -> bool:
    def needs_an_operator(run: Run) -> bool:
        return run.stage is Stage.PARKED and (bool(state.jobs[name].held) or run.status is Status.OVERDUE)

    return any(run.stage is not Stage.OPEN and not needs_an_operator(run) for run in state.runs.of_job(name))


def _waits(state: Night, box: str) -> Iterator[Reason]:
    """Those that lead out of the box come first, as the others follow from them."""
    inside = state.in_order(set(_open_in(state, box)))
    found = [reason for name in inside for reason in obstacles(state, name) if reason.kind != "box"]
    told = (each for each in found if each.kind != "run" or not state.boxes.is_running(each.job))
    return iter(sorted(told, key=lambda reason: any(box in state.boxes.around(job) for job in reason.waits_for)))


def _will_pass(state: Night, box: str, reason: Reason) -> bool:
    """A hold that comes with each run is there to be released, and a run outside the box will end."""
    if reason.kind == "hold":
        return state.job(reason.job).auto_hold or state.job(reason.job).hold_on_run
    outside = (job for job in reason.waits_for if job != box and box not in state.boxes.around(job))
    return any(state.unfinished_run(job) for job in outside)


def _said(wait: Reason) -> str:
    """Without what a condition has found, as that may be another team's status or global."""
    return wait.message.partition(", but ")[0] if wait.kind == "condition" else wait.message


def _account(state: Night, box: str, wait: Reason | None) -> str:
    members = (name for name in state.boxes.contents(box) if not state.job(name).is_box)
    failed = next((name for name in members if state.jobs[name].status in FAILED), None)
    facts = [f"{failed} did not succeed"] if failed else []
    facts.append(_said(wait) if wait else "no member is left to run, and no box_success or box_failure holds")
    return f"it could not go on, as {', and '.join(facts)}"


def _close(state: Night, run: Run, message: str) -> None:
    inner = (state.unfinished_run(name) for name in reversed(list(state.boxes.contents(run.job))))
    for each in chain(inner, [run]):
        if each and each.stage is Stage.OPEN:
            results.close_box(state, each, Ending(Status.FAILURE, Cause.BACKFILL, message))
