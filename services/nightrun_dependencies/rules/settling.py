"""Follows one message's consequences until nothing more can start or end."""

from nightrun_dependencies.rules.boxes import results, turns
from nightrun_dependencies.rules.commands import marks
from nightrun_dependencies.rules.jobs import earlier_dates, starting
from nightrun_dependencies.rules.orders import progress, steering, step_results, step_runs
from nightrun_dependencies.rules.runs import completion
from nightrun_dependencies.rules.state.night import Night


def settle(state: Night) -> list[str]:
    """Returns the jobs for which the message has submitted a run.

    The order matters: a box that a member's result ends, or a job that a failure stops, must start nothing more.
    """
    agenda = state.agenda
    while True:
        if agenda.earlier_dates:
            earlier_dates.ended(state, agenda.earlier_dates.popitem(last=False)[0])
        elif agenda.boxes:
            results.review(state, agenda.boxes.popitem(last=False)[0])
        elif agenda.idle_boxes:
            results.review_idle(state, agenda.idle_boxes.popitem(last=False)[0])
        elif agenda.jobs:
            name, cause = agenda.jobs.popitem(last=False)
            starting.start_if_ready(state, name, cause)
            results.review_reopened(state, name)
        elif agenda.stops:
            marks.stop_on_error(state, state.jobs[agenda.stops.popitem(last=False)[0]])
        elif agenda.turns:
            turns.review(state, agenda.turns.popitem(last=False)[0])
        elif agenda.parents:
            completion.end_if_complete(state, agenda.parents.popitem(last=False)[0])
        elif agenda.orders:
            number, ending = agenda.orders.popleft()
            step_results.step_ended(state, state.orders[number], ending)
        elif agenda.steps:
            steering.take_step(state, state.orders[agenda.steps.popleft()])
        elif agenda.forks:
            steering.review_fork(state, state.orders[agenda.forks.popitem(last=False)[0]])
        elif agenda.standing:
            progress.send_if_due(state, agenda.standing.popitem(last=False)[0])
        elif agenda.chains:
            progress.admit(state, agenda.chains.popitem(last=False)[0])
        elif agenda.stations:
            step_runs.serve(state, agenda.stations.popitem(last=False)[0])
        else:
            agenda.caller = None
            agenda.started.clear()
            agenda.came_due.clear()
            agenda.passes.clear()
            submitted, agenda.submitted = agenda.submitted, []
            return submitted
