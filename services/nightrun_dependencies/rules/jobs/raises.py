"""The raises of its event that a job has yet to serve, and their parameters."""

from collections.abc import Collection, Mapping

from nightrun.errors import Refused
from nightrun.model.parameters import size_of
from nightrun.model.status import Cause
from nightrun_dependencies.rules.jobs import circles
from nightrun_dependencies.rules.runs.specification import effective_definition
from nightrun_dependencies.rules.state.night import Night
from nightrun_dependencies.rules.state.rows import JobState

MOST_STORED_BYTES = 1_000_000
"""Of parameters, for one job."""


def store(
    state: Night, event: str, params: Mapping[str, str] | None = None, own: Collection[str] | None = None
) -> dict[str, dict[str, str]]:
    """Returns the jobs that stored the raise, with what each was given. One on ice discards it.

    `own` are the jobs that the sender could start, or None for all. Others get only the names in their own `params`.
    """
    listeners = (name for name in state.in_order(state.triggers.listeners.get(event, ())) if not state.jobs[name].iced)
    given = {name: dict(params or {}) for name in listeners}
    for name in given if params else ():
        if own is not None and name not in own:
            declared = effective_definition(state, name, {}).params
            given[name] = {key: value for key, value in given[name].items() if key in declared}
        if given[name] and sum(map(size_of, (*state.jobs[name].raised_with, given[name]))) > MOST_STORED_BYTES:
            raise Refused(
                f"{event} was not raised: the raises that {name} has yet to serve would have more than "
                f"{MOST_STORED_BYTES:,} bytes of parameters"
            )
    for name, its_params in given.items():
        job = state.jobs.put(state.jobs[name])
        job.raises += 1
        if its_params or job.raised_with:
            job.raised_with.append(its_params)
        circles.blame(state, job, state.agenda.caller)
        state.agenda.jobs.setdefault(name, Cause.EVENT)
    return given


def take(state: Night, job: JobState) -> None:
    """Uses up the oldest."""
    state.jobs.put(job).event_params = job.raised_with.pop(0) if len(job.raised_with) == job.raises else {}
    job.raises -= 1
