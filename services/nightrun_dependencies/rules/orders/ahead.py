"""Which orders have a job still ahead of them."""

from collections import defaultdict

from nightrun.closure import closure
from nightrun.model.chain import Chain
from nightrun.model.status import OrderStatus
from nightrun_dependencies.rules.state.night import Night
from nightrun_dependencies.rules.state.rows import Order


def orders_bound_for(state: Night, job: str) -> list[Order]:
    """Those that stand at one of its steps, or can still reach one. The oldest comes first."""
    before = {name: _steps_before(state.chain(name), job) for name in state.chains.by_job.get(job, ())}

    def is_bound(order: Order) -> bool:
        chain = state.chain(order.chain)
        if order.canceled or order.step not in before[order.chain]:
            return False
        if order.run or order.number in state.orders.branches:
            return not before[order.chain].isdisjoint(_ways_on(chain, order.step))
        return True

    found = (order for order in state.orders.values() if order.chain in before and is_bound(order)) if before else ()
    return sorted(found, key=lambda order: order.number)


def stopped_part(state: Night, order: Order) -> Order | None:
    """The order, or else a branch of it, that goes on only when an operator says so."""
    stopped = (OrderStatus.SUSPENDED, OrderStatus.FAILURE)
    return next((each for each in state.orders.family(order) if each.suspended and each.status in stopped), None)


def _ways_on(chain: Chain, name: str) -> list[str | None]:
    step = chain.steps[name]
    routes = (route.to for route in step.routes)
    return [] if step.is_end or step.result else [chain.after(name), step.error, step.otherwise, step.again, *routes]


def _steps_before(chain: Chain, job: str) -> set[str]:
    """With the job's own."""
    sources: defaultdict[str, list[str]] = defaultdict(list)
    for name, step in chain.steps.items():
        for target in filter(None, (*_ways_on(chain, name), *step.fork)):
            sources[target].append(name)
    return closure((name for name, step in chain.steps.items() if step.job == job), sources.__getitem__)
