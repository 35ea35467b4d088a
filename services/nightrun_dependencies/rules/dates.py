"""Business dates and parameters, and how a run for an earlier date is kept from tonight's."""

from datetime import date, datetime, timedelta
from zoneinfo import ZoneInfo

from nightrun.errors import Refused
from nightrun.model.clock import wall_time
from nightrun.model.job import Job
from nightrun.model.status import Status
from nightrun_dependencies.rules.rows import JobState, Ordinary
from nightrun_dependencies.rules.state import Night

MAX_DAYS_AHEAD = 7


def business_date(state: Night, job: Job, moment: datetime) -> date:
    zone = (job.schedule.zone if job.schedule else None) or job.zone or state.zone
    return (wall_time(moment, ZoneInfo(zone)) - (job.rollover or timedelta(0))).date()


def refuse_if_far_ahead(day: date, current: date) -> None:
    """Such a date is a slip of the hand, and its run would pass for tonight's."""
    if (day - current).days > MAX_DAYS_AHEAD:
        raise Refused(f"{day} is more than a week after the current business date, {current}")


def boxes_it_belongs_to(state: Night, name: str) -> list[JobState]:
    """Outermost first, those whose run a member's would be part of: under way, or ended badly and being mended."""
    boxes = [state.jobs[box] for box in state.boxes_around(name)]
    is_current = [box.run in state.runs or box.phase in (Status.FAILURE, Status.TERMINATED) for box in boxes]
    return [box for box, counts in zip(boxes, is_current, strict=True) if counts and box.date][::-1]


def inherited_params(state: Night, name: str) -> dict[str, str]:
    return {key: value for box in boxes_it_belongs_to(state, name) for key, value in box.params.items()}


def backdate(state: Night, name: str, scope: str) -> None:
    """Sets aside the results of a job and its contents, for conditions outside `scope` to go on seeing."""
    for job in (state.jobs[each] for each in (name, *state.contents(name))):
        kept = job.ordinary or Ordinary(scope, job.phase, job.ended_at, job.ended_in, job.exit_code)
        state.jobs.put(job).ordinary = Ordinary(scope, kept.phase, kept.ended_at, kept.ended_in, kept.exit_code)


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
        and job.ordinary.scope not in state.boxes_around(dependant)
        and not (dependant == job.ordinary.scope and state.is_running_box(dependant))
    )
