"""What a member writes to `$NIGHTRUN_OUTPUT` becomes the parameters of its boxes' runs."""

from collections.abc import Iterable
from dataclasses import replace

from nightrun.model.parameters import MAX_PARAMETER_BYTES, size_of
from nightrun.model.status import FAILURES, Cause, Status
from nightrun_dependencies.rules.jobs.dates import boxes_it_belongs_to
from nightrun_dependencies.rules.state.night import Night
from nightrun_dependencies.rules.state.rows import Ending, JobState, Run


def hand_on(state: Night, run: Run, ending: Ending) -> Ending:
    """Returns the ending, which is a failure if the values do not fit: successors must not run without them."""
    values = dict(ending.values)
    boxes = (
        [box for box in boxes_it_belongs_to(state, run.job) if box.date == run.date] if values and not run.whole else []
    )
    if any(size_of(box.params | values) > MAX_PARAMETER_BYTES for box in boxes):
        reason = f"with its values, the parameters of its box would pass {MAX_PARAMETER_BYTES:,} bytes"
        return replace(ending, status=Status.FAILURE, cause=Cause.BAD_OUTPUT, message=reason)
    for box in boxes:
        box.given = box.params if box.given is None else box.given
        state.jobs.put(box).params = box.params | values
    if boxes:
        state.jobs.put(state.jobs[run.job]).wrote = values
    return ending


def take_back(state: Night, members: Iterable[str]) -> None:
    """The values of members that are to run again. Each name has again what it would have had without them."""
    names: dict[str, set[str]] = {}
    for job in (state.jobs[name] for name in members):
        if job.wrote:
            for box in _open_to(state, job):
                names.setdefault(box.name, set()).update(job.wrote)
            state.jobs.put(job).wrote = None
    for name, taken in names.items():
        box = state.jobs.put(state.jobs[name])
        values = dict(box.given or {})
        others = (state.jobs[each] for each in state.boxes.contents(name))
        for other in sorted((job for job in others if job.wrote), key=lambda job: job.ended_in):
            if other.ended_in >= box.began_in and _scope(other) == _scope(box):
                values |= other.wrote or {}
        kept = {key: value for key, value in box.params.items() if key not in taken}
        box.params = kept | {key: value for key, value in values.items() if key in taken}


def _open_to(state: Night, job: JobState) -> list[JobState]:
    """The boxes that have members' values, and will get those of this job's next run."""
    return [
        box
        for box in (state.jobs[name] for name in state.boxes.around(job.name))
        if box.given is not None and _scope(box) == _scope(job)
        if box.run in state.runs or box.phase in (*FAILURES, Status.ACTIVATED)
    ]


def _scope(job: JobState) -> str | None:
    return job.ordinary.scope if job.ordinary else None
