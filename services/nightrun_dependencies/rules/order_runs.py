"""How an order that waits for a job gets its run."""

from datetime import date

from nightrun.model.chain import order_name
from nightrun.model.formulas import FormulaError
from nightrun.model.job import Job
from nightrun.model.status import Cause, OrderStatus, Status
from nightrun_dependencies.rules import orders, starting
from nightrun_dependencies.rules.dates import business_date
from nightrun_dependencies.rules.order_rows import Order
from nightrun_dependencies.rules.order_variables import arguments_and_env
from nightrun_dependencies.rules.rows import Ending, Submission
from nightrun_dependencies.rules.state import Night


def serve(state: Night, name: str) -> None:
    """Gives the orders that wait for a job their runs, up to its `tasks`. They pass a job that is on ice."""
    job, line = state.jobs.get(name), state.at_job[name]
    if not job or not line or (job.held and not job.iced) or len(state.open_runs[name]) >= state.job(name).tasks:
        return
    order = state.orders[line[0][-1]]
    orders.leave_line(state, order)
    state.agenda.stations[name] = None
    chain = state.chain(order.chain)
    if orders.is_stopped_as_unsupported(state, order) or orders.is_stopped_for_circling(state, order):
        return
    if job.iced:
        state.agenda.orders.append((order.number, Ending(Status.SUCCESS, Cause.ICE)))
    else:
        step, definition = chain.steps[order.step], state.job(name)
        try:
            arguments, env = arguments_and_env(state, order, step)
        except FormulaError as error:
            state.agenda.orders.append((order.number, Ending(Status.FAILURE, Cause.NOT_STARTED, str(error))))
            return
        is_set_back_on_failure = step.on_error == "setback" and definition.setback.allows_after(order.setbacks + 1)
        overrides = {
            "priority": order.priority or definition.priority or chain.priority,
            "zone": definition.zone or chain.zone,
            "queue": None if definition.queue or definition.agent or definition.agents else chain.queue,
            "stop_on_error": None if step.on_error == "continue" else False,
            "alarm_if_fail": False if is_set_back_on_failure else None,
            "mail": tuple(mail.without("failure") for mail in definition.mail) if is_set_back_on_failure else None,
            "params": definition.params | chain.params | order.standing_params | step.params,
            "env": definition.env | env if env else None,
        }
        standing = state.standing.get(order_name(order.chain, state.lineage(order)[-1].id))
        gate = None if order.has_run else (standing.definition.window if standing else None) or chain.window
        submission = Submission(
            overrides,
            arguments | order.params,
            order.number,
            due_at=order.due_at,
            gate=gate,
            date=_date(state, order, definition),
        )
        order.status, order.has_run, order.due_at = OrderStatus.RUNNING, True, None
        order.run = starting.submit(state, name, Cause.ORDER, submission).id


def _date(state: Night, order: Order, job: Job) -> date:
    """The same for each step, however long the order takes."""
    standing = state.standing.get(order_name(order.chain, state.lineage(order)[-1].id))
    schedule = standing.definition.schedule if standing else None
    dated = job.model_copy(update={"schedule": schedule, "zone": state.chain(order.chain).zone})
    return business_date(state, dated, order.scheduled_for or order.submitted_at)
