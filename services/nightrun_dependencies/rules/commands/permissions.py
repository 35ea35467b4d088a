"""Whether the run behind a job's token may give a command."""

from nightrun.errors import Forbidden
from nightrun.job_process.job_rights import check_granted
from nightrun.messages.commands import Action
from nightrun_dependencies.rules.state.night import Night
from nightrun_dependencies.rules.state.rows import Run


def run_behind(state: Night, number: int, action: Action) -> Run:
    """The run that gave a command, if it may."""
    if (run := state.runs.get(number)) is None:
        raise Forbidden(f"this token was that of run {number}, which is over")
    common = state.defaults["grants"].grants if "grants" in state.defaults else ()
    check_granted(run.job, (*run.definition.grants, *common), action)
    return run
