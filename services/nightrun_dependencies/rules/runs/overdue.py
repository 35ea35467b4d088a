"""What becomes of a run that has missed its window."""

from nightrun.messages.locks import Overdue
from nightrun.model.status import Cause, Status
from nightrun_dependencies.rules.boxes import results
from nightrun_dependencies.rules.jobs import raises
from nightrun_dependencies.rules.jobs.events import record_skip
from nightrun_dependencies.rules.jobs.statuses import advance, change, finish
from nightrun_dependencies.rules.runs import tries
from nightrun_dependencies.rules.runs.specification import stays_when_overdue
from nightrun_dependencies.rules.state.night import Night
from nightrun_dependencies.rules.state.rows import Ending, Mark, Stage


def missed_window(state: Night, message: Overdue) -> None:
    # A run that stays in line may have been granted since, and its agent's report may have overtaken this one.
    if (run := state.runs.of_try(message.try_id)) is None:
        return
    job, definition = state.jobs[run.job], run.definition
    record_skip(state, run.job, job.status, Cause.OVERDUE, message.reason, alarm=True, kind="overdue")
    if definition.overdue_event:
        raises.store(state, definition.overdue_event)
    if stays_when_overdue(run):
        return
    state.runs.put(run).stage = Stage.PARKED
    run.was_in_line, run.due_at = False, None
    if run.leaving:
        results.drop_member_run(state, run)
    elif run.cause is Cause.FORCE_START:
        tries.join_line(state, run, Cause.FORCE_START)  # Its promotion crossed with this.
    elif definition.run_window:
        finish(state, run, Ending(Status.CANCELED, Cause.WINDOW, message.reason), phase=Status.INACTIVE)
    elif definition.overdue == "cancel":
        finish(state, run, Ending(Status.CANCELED, Cause.OVERDUE, message.reason))
    elif definition.overdue == "hold":
        job.held = job.held or Mark("overdue", state.now, message.reason, with_run=True)
        change(state, job, job.phase, Cause.OVERDUE, message.reason)
    else:
        advance(state, run, Status.OVERDUE, Cause.OVERDUE, message.reason)
