"""Keys that stand in for a job's own, for its next run alone."""

from typing import Any

from nightrun.model.conditions import JobTest, tests
from nightrun.model.status import Cause, Status
from nightrun_dependencies.rules.state.night import Night
from nightrun_dependencies.rules.state.rows import JobState


def set_override(state: Night, job: JobState, keys: dict[str, Any]) -> str:
    """In place of any earlier one."""
    checked = state.job(job.name).with_keys(keys).model_dump(mode="json", include=set(keys))
    changes_condition = "condition" in checked | job.override
    store_override(state, job, checked)
    if changes_condition and job.phase is Status.ACTIVATED:
        state.agenda.jobs.setdefault(job.name, Cause.BOX)
    elif changes_condition and (job.due or job.raises):
        state.agenda.jobs.setdefault(job.name, Cause.SCHEDULE if job.due else Cause.EVENT)
    if not checked:
        return f"the next run of {job.name} has no override"
    message = f"the next run of {job.name} has another {', '.join(checked)}"
    if checked.get("condition") and (undefined := _undefined_jobs(state, job.name)):
        message += f"; warning: the condition names what is not defined: {', '.join(undefined)}"
    return message


def _undefined_jobs(state: Night, name: str) -> list[str]:
    named = (test for test in tests(state.triggers.conditions[name]) if isinstance(test, JobTest))
    return sorted({test.job for test in named if not test.instance and test.job not in state.jobs})


def store_override(state: Night, job: JobState, keys: dict[str, Any]) -> None:
    if job.override or keys:
        state.unindex(job.name)
        state.jobs.put(job).override = keys
        state.index(job.name)
