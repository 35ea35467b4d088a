"""Business dates and parameters, and how a run for an earlier date is kept from tonight's."""

from dataclasses import fields, replace
from datetime import date, datetime
from typing import Any

from nightrun.errors import Refused
from nightrun.messages.past_runs import PastRun, Result
from nightrun.model.deadlines import BusinessDays
from nightrun.model.job import Job
from nightrun.model.status import FAILED, FAILURES, FINAL, Status
from nightrun_dependencies.rules.state.night import Night
from nightrun_dependencies.rules.state.rows import JobState, Ordinary

MAX_DAYS_AHEAD = 7
_OF_ONE_DATE = [each.name for each in fields(Result)]


def business_date(state: Night, job: Job, moment: datetime) -> date:
    return BusinessDays.of(job, state.zone).date_at(moment)


def refuse_if_far_ahead(day: date, current: date) -> None:
    """Such a date is a slip of the hand, and its run would pass for tonight's."""
    if (day - current).days > MAX_DAYS_AHEAD:
        raise Refused(f"{day} is more than a week after the current business date, {current}")


def is_apart_from_tonight(state: Night, job: JobState, definition: Job, day: date, at: datetime) -> bool:
    """Whether a run for this day, asked for now and started then, must leave the job's status and dependants alone."""
    has_failed = job.phase in FAILED and not job.ordinary
    if day < business_date(state, definition, state.now):
        return not (has_failed and day == job.date)  # After midnight, the night that failed is still the one to mend.
    if day <= business_date(state, definition, at) or (has_failed and day == job.date):
        return False
    # A job may be run ahead as a matter of course, but not over a failure or a start that it still owes.
    was_run_ahead = job.date and job.ended_at and job.date > business_date(state, definition, job.ended_at)
    return (has_failed and not was_run_ahead) or bool(job.due or job.condition_came)


def boxes_it_belongs_to(state: Night, name: str) -> list[JobState]:
    """Outermost first, those whose run a member's would be part of: under way, or ended badly and being mended."""
    boxes = [state.jobs[box] for box in state.boxes.sharing_its_run(name)]
    is_current = [box.run in state.runs or box.phase in FAILURES for box in boxes]
    return [box for box, counts in zip(boxes, is_current, strict=True) if counts and box.date][::-1]


def inherited_params(state: Night, name: str) -> dict[str, str]:
    boxes = boxes_it_belongs_to(state, name)
    # An inner box that has outlived the run around it still has what it began with.
    began_with = run.params if boxes and (run := state.unfinished_run(boxes[0].name)) else {}
    return began_with | {key: value for box in boxes for key, value in box.params.items()}


def result_of(source: JobState | Result) -> dict[str, Any]:
    return {name: getattr(source, name) for name in _OF_ONE_DATE}


def backdate(state: Night, name: str, scope: str) -> None:
    """Sets aside the results of a job and its contents, for conditions outside `scope` to go on seeing."""
    for job in (state.jobs[each] for each in (name, *state.boxes.contents(name))):
        state.jobs.put(job).ordinary = Ordinary(**result_of(job.ordinary or job), scope=scope)


def keep_for_a_rerun(state: Night, box: JobState) -> None:
    """Before the results of its last run give way to those of another date, or its failed items to another run."""
    definition = state.job(box.name)
    can_be_rerun = box.started_at if definition.is_box else definition.for_each and not definition.box
    if can_be_rerun and box.run and box.date and box.phase in FINAL:
        results = {
            name: _result_so_far(state, state.jobs[name]) for name in (box.name, *state.boxes.contents(box.name))
        }
        state.past_runs.archive(PastRun(box.run, box.name, box.date, results))


def _result_so_far(state: Night, job: JobState) -> Result:
    result, run = Result(**result_of(job)), state.unfinished_run(job.name)
    if job.owed_by or job.phase is Status.ACTIVATED or (run and run.leaving and not run.started_at):
        return replace(result, phase=Status.INACTIVE)
    if run:
        # Neither repeated unasked, nor taken for done.
        message = f"its run {run.id} had not ended when its box went on to another date"
        return replace(result, phase=Status.FAILURE, message=message)
    return result


def follow_box(state: Night, name: str) -> None:
    """A member is backdated exactly if the run of its box is."""
    job, boxes = state.jobs[name], boxes_it_belongs_to(state, name)
    if not (boxes and (ordinary := boxes[-1].ordinary)):
        make_ordinary(state, job)
    elif job.ordinary is None or job.ordinary.scope != ordinary.scope:
        backdate(state, name, ordinary.scope)


def make_ordinary(state: Night, job: JobState) -> None:
    if job.ordinary:
        state.jobs.put(job).ended_in, job.ordinary = job.ordinary.ended_in, None


def is_hidden_from(state: Night, job: JobState, dependant: str) -> bool:
    """Whether the job's latest result is a backdated one that this dependant does not see."""
    return (
        job.ordinary is not None
        and job.ordinary.scope not in state.boxes.around(dependant)
        and not (dependant == job.ordinary.scope and state.boxes.is_running(dependant))
    )
