"""The business date of an order."""

from datetime import date, datetime

from nightrun.model.chain import order_name
from nightrun.model.job import Job
from nightrun_dependencies.rules.jobs.dates import business_date
from nightrun_dependencies.rules.state.night import Night
from nightrun_dependencies.rules.state.rows import Order

_ANY_JOB = Job(command=":")


def date_at(state: Night, chain: str, order_id: str | None, moment: datetime) -> date:
    """By its schedule's zone or else its chain's, and by the first `rollover` among the chain's jobs."""
    standing, defined = state.standing.get(order_name(chain, order_id or "")), state.chain(chain)
    jobs = (state.job(step.job) for step in defined.steps.values() if step.job and step.job in state.jobs)
    keys = {
        "schedule": standing.definition.schedule if standing else None,
        "zone": defined.zone,
        "rollover": next((job.rollover for job in jobs if job.rollover is not None), None),
    }
    return business_date(state, _ANY_JOB.model_copy(update=keys), moment)


def date_of(state: Night, order: Order) -> date:
    """One that was stored before orders had dates may have none."""
    sent = state.orders.lineage(order)[-1]
    return order.date or date_at(state, order.chain, sent.id, order.scheduled_for or order.submitted_at)
