"""Which orders have a job still ahead of them."""

from collections import defaultdict
from collections.abc import Iterator

from nightrun.closure import closure
from nightrun.model.chain import Chain, Step
from nightrun.model.status import OrderStatus
from nightrun_dependencies.rules.state.night import Night
from nightrun_dependencies.rules.state.rows import Order, Wait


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


def waiting_parts(state: Night, order: Order) -> list[tuple[Order, Wait]]:
    """The order, or the branches of it, that wait at a step without a job."""
    return [(each, each.wait) for each in state.orders.family(order) if each.wait and not each.suspended]


def jobs_before(state: Night, chain: str, step: str) -> list[str]:
    """The last jobs that an order runs on its ways to a step."""
    steps, sources = state.chain(chain).steps, _sources(state.chain(chain))
    behind = closure([step], lambda name: () if steps[name].job and name != step else sources[name])
    return sorted({job for name in behind if name != step and (job := steps[name].job)})


def steps_ahead_of(state: Night, job: str) -> Iterator[tuple[str, str, Step]]:
    """Those that an order may take on its way to the job, each with its chain and name."""
    for chain in state.chains.by_job.get(job, ()):
        before = _steps_before(state.chain(chain), job)
        yield from ((chain, name, step) for name, step in state.chain(chain).steps.items() if name in before)


def _ways_on(chain: Chain, name: str) -> list[str | None]:
    step = chain.steps[name]
    routes = (route.to for route in step.routes)
    return [] if step.is_end or step.result else [chain.after(name), step.error, step.otherwise, step.again, *routes]


def _steps_before(chain: Chain, job: str) -> set[str]:
    """With the job's own."""
    return closure((name for name, step in chain.steps.items() if step.job == job), _sources(chain).__getitem__)


def _sources(chain: Chain) -> defaultdict[str, list[str]]:
    sources: defaultdict[str, list[str]] = defaultdict(list)
    for name, step in chain.steps.items():
        for target in filter(None, (*_ways_on(chain, name), *step.fork)):
            sources[target].append(name)
    return sources
