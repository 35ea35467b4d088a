"""What a member writes to `$NIGHTRUN_OUTPUT` becomes the parameters of its boxes' runs."""

from dataclasses import replace

from nightrun.model.parameters import MAX_PARAMETER_BYTES, size_of
from nightrun.model.status import Cause, Status
from nightrun_dependencies.rules.jobs.dates import boxes_it_belongs_to
from nightrun_dependencies.rules.state.night import Night
from nightrun_dependencies.rules.state.rows import Ending, Run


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
        state.jobs.put(box).params = box.params | values
    return ending
