"""The start times that the other scheduler has served, and those that it still owes. The calendar works them out."""

from datetime import datetime

from nightrun import topics
from nightrun.messages.commands import ImportState
from nightrun.messages.reported import ReportedJob
from nightrun.messages.services import CheckStarts, StartsChecked
from nightrun.model.status import RUNNING
from nightrun_dependencies.rules.jobs import deadlines
from nightrun_dependencies.rules.jobs.obstacles import obstacles
from nightrun_dependencies.rules.jobs.skips import excluded_day
from nightrun_dependencies.rules.state.night import Night

_JOBS_IN_A_MESSAGE = 2000


def ask(state: Night, request: str, command: ImportState) -> None:
    starts = [
        (each.job, each.start or each.end)
        for each in command.jobs
        if each.job in state.jobs and state.job(each.job).schedule
    ]
    for first in range(0, len(starts), _JOBS_IN_A_MESSAGE):
        some = dict(starts[first : first + _JOBS_IN_A_MESSAGE])
        state.send(topics.CALENDAR, CheckStarts(request=request, starts=some))


def checked(state: Night, answer: StartsChecked) -> None:
    if (request := state.requests.get(answer.request)) and (perform := request.perform):
        served = (perform.served or {}) | answer.served
        state.requests.put(request).perform = perform.model_copy(update={"served": served})


def is_unserved(state: Night, reported: ReportedJob, time: datetime) -> bool:
    """Whether the job was to start at a time for which the other scheduler shows no start."""
    job = state.jobs[reported.job]
    has_started = reported.status in RUNNING or (job.started_at is not None and job.started_at >= time)
    return not (job.iced or has_started or excluded_day(state, job.name, time))


def take_over(state: Night, name: str, time: datetime) -> bool:
    """Returns whether the job now owes this time. If nothing keeps it back it must not, or `resume` would start it.

    A member always does: its box keeps it back, or else it is put on hold.
    """
    job, definition = state.jobs.put(state.jobs[name]), state.job(name)
    was_running_then = job.ended_at is not None and job.ended_at > time
    awaits_event = definition.on_event and not job.raises
    if was_running_then or not (definition.box or awaits_event or next(obstacles(state, name), None)):
        job.due = []
    elif job.due != [time]:
        job.due = [time]
        deadlines.taken_over(state, name, time, counts_from_it=True)
    return bool(job.due)
