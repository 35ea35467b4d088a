"""JobScheduler's `enabled="no"` and `tasks="0"`, which say how a job is now, and not only how it begins."""

from nightrun.model.job import Job
from nightrun.model.status import Cause, Status
from nightrun_dependencies.rules.commands.marks import off_hold
from nightrun_dependencies.rules.jobs.statuses import change
from nightrun_dependencies.rules.state.night import Night
from nightrun_dependencies.rules.state.rows import JobState, Mark


def follow_enabled(state: Night, job: JobState, old: Job) -> None:
    """A run that has been submitted goes on. Starts that were missed while it was disabled are not made up."""
    new = state.job(job.name)
    if new.dialect != "jobscheduler" or new.initial_status == old.initial_status:
        return
    if new.initial_status is Status.ON_HOLD and not (job.held or job.iced):
        job.held = Mark("its definition", state.now)
        change(state, job, job.phase, Cause.HOLD, str(job.held))
    elif old.initial_status is Status.ON_HOLD and new.initial_status is None and job.held:
        off_hold(state, job, start=bool(state.runs.of_job(job.name)))
