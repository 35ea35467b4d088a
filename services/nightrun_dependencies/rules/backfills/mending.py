"""How the date at which a backfill has stopped can be mended without repeating what has succeeded."""

from nightrun.model.status import FAILED, Status
from nightrun_dependencies.rules.backfills.lookup import backfill_of
from nightrun_dependencies.rules.state.backfills import Backfill
from nightrun_dependencies.rules.state.night import Night
from nightrun_dependencies.rules.state.rows import JobState


def note_what_is_left(state: Night, job: JobState) -> None:
    """At the end of a run for an earlier date, while the jobs still have that date's results."""
    backfill = backfill_of(state, job.name)
    if backfill is None or job.date != backfill.dates[backfill.done] or job.phase is Status.SUCCESS:
        return
    members = [state.jobs[name] for name in state.boxes.contents(job.name) if not state.job(name).is_box]
    left = [each for each in members if each.phase is not Status.SUCCESS and not (each.iced or each.sits_out)]
    if not state.job(job.name).is_box and not state.job(job.name).box:
        left = [job]
    first = min(left, key=lambda each: each.phase not in FAILED, default=None)
    state.backfills.put(backfill).has_failed_items = bool(first and first.leftover)
    saves_work = backfill.has_failed_items or any(each.phase is Status.SUCCESS for each in members)
    backfill.mend_from = first.name if first and saves_work else None


def cure_of(state: Night, backfill: Backfill) -> tuple[str, ...]:
    """The words of the command, for a backfill that has stopped. There are none while the rerun would be refused."""
    name, first = backfill.job, backfill.mend_from
    is_there = first is not None and first in state.jobs and name in (first, *state.boxes.around(first))
    if backfill.is_mended or backfill.run or not (first and is_there):
        return "resume-backfill", name
    concerned = (name, *state.boxes.around(name), *state.boxes.contents(name))
    if state.jobs[name].held or state.jobs[name].iced or any(map(state.unfinished_run, concerned)):
        return ()
    part = ("--from", first) * (first != name) + ("--failed-items",) * backfill.has_failed_items
    return "rerun", name, *part, "--date", str(backfill.dates[backfill.done])
