"""How an order that waits for a job gets its run."""

from nightrun.model.chain import order_name
from nightrun.model.formulas import FormulaError
from nightrun.model.status import Cause, OrderStatus, Status
from nightrun.model.times.window import Period, Window
from nightrun_dependencies.rules.jobs import starting
from nightrun_dependencies.rules.jobs.events import is_backdated
from nightrun_dependencies.rules.orders import progress
from nightrun_dependencies.rules.orders.business_date import date_of
from nightrun_dependencies.rules.orders.step_results import keeps_its_orders
from nightrun_dependencies.rules.orders.variables import inputs_of, without_its_lists
from nightrun_dependencies.rules.state.night import Night
from nightrun_dependencies.rules.state.rows import Ending, Submission

_ALWAYS = Window(open=(Period(),))


def serve(state: Night, name: str) -> None:
    """Gives the orders that wait for a job their runs, up to its `tasks`. They pass a job that is on ice."""
    job, line = state.jobs.get(name), state.orders.at_job[name]
    if not job or not line or (job.held and not job.iced) or len(state.runs.by_job[name]) >= state.job(name).tasks:
        return
    order = state.orders[line[0][-1]]
    if (busy := next(iter(state.runs.by_job[name]), None)) and is_backdated(state, state.runs[busy]) != order.backdated:
        return  # The job has one status, and a run for an earlier date would hide the result of tonight's.
    progress.leave_line(state, order)
    state.agenda.orders.awaited_jobs[name] = None
    chain = state.chain(order.chain)
    if progress.is_stopped_as_unsupported(state, order) or progress.is_stopped_for_circling(state, order):
        return
    if job.iced:
        state.agenda.orders.ended_steps.append((order.number, Ending(Status.SUCCESS, Cause.ICE)))
    else:
        step, definition = chain.steps[order.step], state.job(name)
        if chain.dialect == "js7":
            state.orders.put(order).executions = order.executions | {name: order.executions.get(name, 0) + 1}
        try:
            arguments, env, agent_env = inputs_of(state, order, step)
        except FormulaError as error:
            state.agenda.orders.ended_steps.append(
                (order.number, Ending(Status.FAILURE, Cause.NOT_STARTED, str(error)))
            )
            return
        on_error = "continue" if keeps_its_orders(definition) else step.on_error
        is_set_back_on_failure = on_error == "setback" and definition.setback.allows_after(order.setbacks + 1)
        overrides = {
            "priority": order.priority or definition.priority or chain.priority,
            "zone": definition.zone or chain.zone,
            "queue": None if definition.queue or definition.agent or definition.agents else chain.queue,
            "window": _ALWAYS if order.any_time and (definition.window or definition.run_window) else None,
            "stop_on_error": None if on_error == "continue" else False,
            "alarm_if_fail": False if is_set_back_on_failure else None,
            "mail": tuple(mail.without("failure") for mail in definition.mail) if is_set_back_on_failure else None,
            "params": definition.params
            | without_its_lists(state, order, chain.params)
            | order.standing_params
            | step.params,
            "env": definition.env | env if env else None,
            "agent_env": definition.agent_env | agent_env if agent_env else None,
        }
        sent = state.orders.lineage(order)[-1]
        standing = state.standing.get(order_name(order.chain, sent.id.removesuffix(f"#{sent.number}")))
        order.date = date_of(state, order)
        gate = None if order.has_run else (standing.definition.window if standing else None) or chain.window
        submission = Submission(
            overrides,
            arguments | order.params | (order.overruled if step.values_win else {}),
            order.number,
            parent=sent.sender,
            due_at=order.due_at,
            gate=gate,
            date=order.date,
            backdated=order.backdated,
        )
        order.has_run, order.due_at = True, None
        if keeps_its_orders(definition) and not order.failed_steps:
            order.message = None
        progress.change(state, order, OrderStatus.RUNNING)
        order.run = starting.submit(state, name, Cause.ORDER, submission).id
