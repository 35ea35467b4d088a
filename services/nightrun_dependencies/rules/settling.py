"""Follows one message's consequences until nothing more can start or end."""

from nightrun_dependencies.rules.backfills import progress as backfills
from nightrun_dependencies.rules.backfills import standstills
from nightrun_dependencies.rules.boxes import results, turns
from nightrun_dependencies.rules.commands import marks
from nightrun_dependencies.rules.jobs import earlier_dates, starting
from nightrun_dependencies.rules.orders import on_exit, progress, steering, step_results, step_runs
from nightrun_dependencies.rules.runs import completion, lists
from nightrun_dependencies.rules.state.night import Night


def settle(state: Night) -> list[str]:
    """Returns the jobs for which the message has submitted a run.

    The order matters: a box that a member's result ends, or a job that a failure stops, must start nothing more.
    """
    agenda, referee = state.agenda, state.referee
    while True:
        if agenda.earlier_dates:
            earlier_dates.ended(state, agenda.earlier_dates.popitem(last=False)[0])
        elif agenda.boxes.running and referee:
            referee.review(agenda.boxes.running.popitem(last=False)[0])
        elif agenda.boxes.running:
            results.review(state, agenda.boxes.running.popitem(last=False)[0])
        elif agenda.boxes.idle:
            results.review_idle(state, agenda.boxes.idle.popitem(last=False)[0])
        elif agenda.jobs and referee:
            referee.consider(*agenda.jobs.popitem(last=False))
        elif agenda.jobs:
            name, cause = agenda.jobs.popitem(last=False)
            starting.start_if_ready(state, name, cause)
            results.review_reopened(state, name)
        elif agenda.stops:
            marks.stop_on_error(state, state.jobs[agenda.stops.popitem(last=False)[0]])
        elif agenda.boxes.turns:
            turns.review(state, agenda.boxes.turns.popitem(last=False)[0])
        elif agenda.lists:
            lists.review(state, agenda.lists.popitem(last=False)[0])
        elif agenda.parents:
            completion.end_if_complete(state, agenda.parents.popitem(last=False)[0])
        elif agenda.orders.exits:
            on_exit.process_ended(state, *agenda.orders.exits.popleft())
        elif agenda.orders.ended_steps:
            number, ending = agenda.orders.ended_steps.popleft()
            step_results.step_ended(state, state.orders[number], ending)
        elif agenda.orders.woken:
            steering.wake(state, agenda.orders.woken.popitem(last=False)[0])
        elif agenda.orders.steering:
            steering.take_step(state, state.orders[agenda.orders.steering.popleft()])
        elif agenda.orders.forks:
            steering.review_fork(state, state.orders[agenda.orders.forks.popitem(last=False)[0]])
        elif agenda.orders.standing:
            progress.send_if_due(state, agenda.orders.standing.popitem(last=False)[0])
        elif agenda.orders.chains:
            progress.admit(state, agenda.orders.chains.popitem(last=False)[0])
        elif agenda.orders.awaited_jobs:
            step_runs.serve(state, agenda.orders.awaited_jobs.popitem(last=False)[0])
        elif agenda.backfilled:
            backfills.run_ended(state, agenda.backfilled.popleft())
        elif not (state.backfills.rows and (backfills.start_next(state) or standstills.review(state))):
            agenda.caller = None
            agenda.started.clear()
            agenda.came_due.clear()
            agenda.orders.passes.clear()
            submitted, agenda.submitted = agenda.submitted, []
            return submitted
