"""Accepts or refuses a change of definitions, whole."""

from dataclasses import replace

from nightrun import topics
from nightrun.errors import Refused
from nightrun.messages.services import Propose, Revised
from nightrun.model.estate import Revision
from nightrun.model.job import Job
from nightrun.model.retry import Retry
from nightrun.model.status import FINAL, Cause, Status
from nightrun_dependencies.rules import boxes, chain_revisions
from nightrun_dependencies.rules.actions import Done
from nightrun_dependencies.rules.events import record_skip
from nightrun_dependencies.rules.rows import Default, Definition, JobState, Mark
from nightrun_dependencies.rules.source_holds import follow_enabled
from nightrun_dependencies.rules.state import Night
from nightrun_dependencies.rules.statuses import change, deactivate_contents


def accept(state: Night, proposal: Propose) -> Done:
    revision = proposal.content
    _refuse_if_in_use(state, revision)
    chain_revisions.refuse_if_in_use(state, revision)
    removed = revision.removed.get("jobs", ())
    before = {name: state.job(name) for name in (*removed, *revision.put.jobs) if name in state.jobs}
    revised = Revised(revision=proposal.revision, content=revision.timed_part(before))
    for service in (topics.CALENDAR, topics.LOCKS):
        state.send(service, revised)
    for name in before:
        state.unindex(name)
    for name in removed:
        if state.jobs[name].due:
            record_skip(state, name, state.jobs[name].status, Cause.DELETED, "it was due, but has been deleted")
        state.definitions.delete(name)
        state.jobs.delete(name)
    for name, job in revision.put.jobs.items():
        position = state.definitions[name].position if name in before else state.count("position")
        state.definitions.put(Definition(name, position, job))
        if name not in before:
            state.jobs.put(JobState(name))
        state.index(name)
    # Outer boxes come first, as members inherit from them.
    for name in sorted(revision.put.jobs, key=lambda name: sum(1 for _ in state.boxes_around(name))):
        if name in before:
            _redefine(state, state.jobs[name], before[name])
        else:
            _introduce(state, state.jobs[name], Mark(proposal.by, state.now))
    for name, old in before.items():
        left_its_box = name not in state.jobs or state.job(name).box != old.box
        if old.box and left_its_box and old.box in state.jobs and state.is_running_box(old.box):
            state.agenda.boxes[old.box] = None
    for name in revision.removed.get("installation", ()):
        state.defaults.delete(name)
    for name, setting in revision.put.installation.items():
        state.defaults.put(
            Default(name, setting) if isinstance(setting, Retry) else Default(name, grants=setting.commands)
        )
    chain_revisions.revise(state, revision)
    return Done(f"revision {proposal.revision}")


def _refuse_if_in_use(state: Night, revision: Revision) -> None:
    for name in revision.removed.get("jobs", ()):
        if run := state.unfinished_run(name):
            raise Refused(f"{name} cannot be deleted: its run {run.id} is unfinished")
    for name, job in revision.put.jobs.items():
        if name in state.jobs and job.type != state.job(name).type and (run := state.unfinished_run(name)):
            raise Refused(f"{name} cannot change its type: its run {run.id} is unfinished")


def _introduce(state: Night, job: JobState, mark: Mark) -> None:
    """Its first status is no occurrence: it releases nothing."""
    definition = state.job(job.name)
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
    state.tally(job)
    if status not in FINAL:
        _join_box(state, job)


def _redefine(state: Night, job: JobState, old: Job) -> None:
    follow_enabled(state, job, old)
    new = state.job(job.name)
    if (new.schedule, new.zone) != (old.schedule, old.zone):
        state.jobs.put(job).due.clear()
    if new.on_event != old.on_event:
        state.jobs.put(job).raises = 0
    if state.unfinished_run(job.name):
        return
    if new.box != old.box:
        if job.phase is Status.ACTIVATED:
            change(state, job, Status.INACTIVE, Cause.DEFINED)
            deactivate_contents(state, job.name)
        _join_box(state, job)
    elif job.phase is Status.ACTIVATED and (new.condition, new.schedule) != (old.condition, old.schedule):
        state.agenda.jobs.setdefault(job.name, Cause.BOX)


def _join_box(state: Night, job: JobState) -> None:
    """A job that is added to a running box takes part in that run."""
    if state.is_live_box(state.job(job.name).box):
        for name in (job.name, *state.contents(job.name, into_running=False)):
            if not state.unfinished_run(name):
                boxes.activate(state, name)
