"""Accepts or refuses a change of definitions, whole."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cache

from nightrun import topics
from nightrun.errors import Refused
from nightrun.messages.services import Propose, Revised
from nightrun.model.estate import Revision
from nightrun.model.job import Job
from nightrun.model.retry import Retry
from nightrun.model.status import FINAL, Cause, Status
from nightrun.schedules.timing import same_times
from nightrun_dependencies.rules.backfills import progress as backfills
from nightrun_dependencies.rules.boxes import moves, turns
from nightrun_dependencies.rules.commands import bookings, deferring
from nightrun_dependencies.rules.commands.actions import Done
from nightrun_dependencies.rules.definitions import boards, chains, renames
from nightrun_dependencies.rules.definitions.additions import Additions
from nightrun_dependencies.rules.definitions.enabled import follow_enabled
from nightrun_dependencies.rules.jobs import deadlines, dropped, due, triggers
from nightrun_dependencies.rules.state.night import Night, is_indexed_alike
from nightrun_dependencies.rules.state.rows import Default, JobState, Mark


def accept(state: Night, proposal: Propose, prepared: object = None) -> Done:
    revision = proposal.content
    _refuse_if_in_use(state, revision)
    chains.refuse_if_in_use(state, revision)
    for old_name, new_name in revision.renamed.items():
        deadlines.deleted(state, old_name)
        renames.carry_over(state, old_name, new_name)
        deferring.job_renamed(state, old_name, new_name)
    removed = [name for name in revision.removed.get("jobs", ()) if name not in revision.renamed]
    redefined = moves.redefined(state, revision)
    before = {name: state.definitions[name] for name in (*removed, *(row.name for row in redefined))}
    timings = deadlines.timings(state, [row.name for row in redefined])
    for name in revision.renamed.values():
        timings.pop(name, None)  # It has no deadlines yet under that name.
    timed_part = revision.timed_part({name: row.job for name, row in before.items()})
    for service in (topics.CALENDAR, topics.LOCKS):
        state.send(service, Revised(revision=proposal.revision, content=timed_part))
    for name in removed:
        _warn_if_its_box_loses_it(state, state.jobs[name])
        deadlines.deleted(state, name)
    deferring.jobs_deleted(state, set(removed))
    reindexed = dict.fromkeys(row.name for row in redefined if not is_indexed_alike(row, before[row.name]))
    for name in (*removed, *reindexed):
        state.unindex(name)
    for name in removed:
        dropped.forget_all(state, state.jobs[name], Cause.DELETED, "it has been deleted")
        for booking in state.bookings.of_job(name):
            bookings.drop(state, booking, Cause.DELETED, "the job has been deleted")
        backfills.job_deleted(state, name)
        state.definitions.delete(name)
        state.jobs.delete(name)
    for row in redefined:
        state.definitions.put(row)
        if row.name in reindexed:
            state.index(row.name)
    added = {name: job for name, job in revision.put.jobs.items() if name not in before}
    _add(state, added, prepared, Mark(proposal.by, state.now))
    for row in redefined:
        moves.move_if_free(state, row.name)
        _redefine(state, state.jobs[row.name], before[row.name].job)
        if row.move:
            state.agenda.boxes.turns[row.name] = None  # Its new box may have had to move first.
    for old in before.values():
        if old.name not in state.jobs or old.move != state.definitions[old.name].move:
            for box in (box for box in old.boxes if box in state.jobs and state.boxes.is_running(box)):
                state.agenda.boxes.running[box] = None
    for name in revision.removed.get("installation", ()):
        state.defaults.delete(name)
    for name, setting in revision.put.installation.items():
        state.defaults.put(
            Default(name, setting) if isinstance(setting, Retry) else Default(name, grants=setting.commands)
        )
    deadlines.redefined(state, [*revision.put.jobs, *revision.renamed.values()], timings, set(added))
    chains.revise(state, revision)
    boards.revise(state, revision)
    return Done(f"revision {proposal.revision}")


def _refuse_if_in_use(state: Night, revision: Revision) -> None:
    for name in revision.removed.get("jobs", ()):
        if run := state.unfinished_run(name):
            raise Refused(f"{name} cannot be deleted: its run {run.id} is unfinished")
    removed = set(revision.removed.get("jobs", ()))
    for name in revision.removed.get("jobs", ()):
        for other in state.triggers.job_tests.get(name, ()):
            if other not in removed and "condition" in state.jobs[other].override:
                undo = f"give `override_job: {other} delete` to `jil` first"
                raise Refused(f"{name} cannot be deleted: the condition in the override of {other} names it; {undo}")
    for name in revision.renamed:
        if run := next(filter(None, map(state.unfinished_run, state.boxes.around(name))), None):
            raise Refused(f"{name} cannot be renamed while it is in run {run.id} of box {run.job}")
    for name, job in revision.put.jobs.items():
        if name in state.jobs and job.type != state.job(name).type and (run := state.unfinished_run(name)):
            raise Refused(f"{name} cannot change its type: its run {run.id} is unfinished")


def _warn_if_its_box_loses_it(state: Night, job: JobState) -> None:
    box = state.job(job.name).box or ""
    members = state.boxes.members.get(box)
    if members and state.boxes.is_live(box) and (job.name in members.open or job.name in members.failed):
        message = f"it was {job.status} when it was deleted, and box {box} goes on without it"
        dropped.warn(state, job, Cause.DELETED, message)


def _add(state: Night, added: Mapping[str, Job], prepared: object, mark: Mark) -> None:
    if not added:
        return
    if isinstance(prepared, Additions) and prepared.are(state, added):
        additions = prepared
    else:
        additions = Additions(state)
        for name, job in added.items():
            additions.add(name, job)

    @cache
    def hands_down(box: str) -> bool:
        return bool(state.jobs[box].iced or state.jobs[box].noexec or state.boxes.is_live(box))

    # Outer boxes come first, as members inherit from them.
    for name, box in additions.join(state):
        if name in additions.unusual or (box and hands_down(box)):
            _introduce(state, state.jobs[name], added[name], mark)


def _introduce(state: Night, job: JobState, definition: Job, mark: Mark) -> None:
    """Its first status is no occurrence: it releases nothing."""
    status = definition.initial_status
    job.held = mark if status is Status.ON_HOLD else None
    job.iced = mark if status is Status.ON_ICE else None
    job.noexec = mark if status is Status.ON_NOEXEC else None
    if definition.box:
        box = state.jobs[definition.box]
        job.iced = job.iced or (box.iced and replace(box.iced, through=box.iced.through or box.name))
        job.noexec = job.noexec or (box.noexec and replace(box.noexec, through=box.noexec.through or box.name))
    if status in FINAL:
        job.phase, job.ended_at = status, state.now
    job.status = job.shown_status()
    state.boxes.tally(job)
    triggers.note_foreign(state, job, None)
    if status not in FINAL and state.boxes.is_live(definition.box):
        turns.activate(state, job.name)  # A job that is added to a running box takes part in that run.


def _redefine(state: Night, job: JobState, old: Job) -> None:
    follow_enabled(state, job, old)
    new = state.job(job.name)
    is_retimed = new.zone != old.zone or not same_times(new.schedule, old.schedule)
    if is_retimed:
        due.reschedule(state, "jobs", state.jobs.put(job))
    if new.on_event != old.on_event:
        dropped.forget_raises(state, job, Cause.DEFINED, "its on_event has been changed")
    if new.schedule or new.on_event or new.box or not new.condition:
        dropped.forget_condition(state, job, Cause.DEFINED, "its condition alone no longer starts it")
    if new.condition != old.condition:
        triggers.note_foreign(state, job, old.condition)
    if is_retimed or (new.condition, new.on_event, new.box) != (old.condition, old.on_event, old.box):
        if job.phase is Status.ACTIVATED:
            state.agenda.jobs.setdefault(job.name, Cause.BOX)
        elif job.due or job.raises or job.condition_came:
            state.agenda.jobs.setdefault(job.name, Cause.CONDITION)


def later_moves(state: Night, revision: Revision) -> list[str]:
    """The jobs of an accepted revision that are not yet part of the run of the box that it names."""
    return [
        name
        for name, job in revision.put.jobs.items()
        if name in state.boxes.moving or (state.jobs.rows[name].sits_out and state.boxes.is_live(job.box))
    ]
