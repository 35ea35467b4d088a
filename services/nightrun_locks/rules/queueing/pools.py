"""Finds the best agent of a large pool without judging them all."""

from bisect import bisect_left, insort
from itertools import islice

from nightrun.model.capacity import Site
from nightrun_locks.rules.ledger import Ledger, Pool
from nightrun_locks.rules.queueing.routes import sites_of
from nightrun_locks.rules.queueing.waits import Assessment, assess, cost_of
from nightrun_locks.rules.rows import Claim

LARGE = 8


def assess_best(state: Ledger, claim: Claim) -> Assessment | None:
    """The route that `assess` would choose, if it is easily found. It tells nothing about the other agents."""
    if claim.is_box or (pool := _pool_for(state, claim)) is None:
        return None
    best = None
    for _, index in islice(pool.ranking, len(pool.sites) // 4 + 2):
        if (found := assess(state, claim, [pool.sites[index]])).route:
            if best and best.route:
                best.route.was_chosen = True
                return best
            best = found
    return None


def _pool_for(state: Ledger, claim: Claim) -> Pool | None:
    needs = claim.needs
    key = needs.agents, needs.queue, tuple(needs.resources), needs.box_resources
    if (pool := state.pools.get(key)) is None:
        if len(sites := sites_of(state, needs)) < LARGE:
            return None
        pool = state.pools[key] = _new_pool(state, sites)
    while pool.changed:
        cost = cost_of(state, agent := pool.changed.pop())
        for index in pool.sites_at[agent]:
            if agent in pool.costs:
                del pool.ranking[bisect_left(pool.ranking, (pool.costs[agent], index))]
            insort(pool.ranking, (cost, index))
        pool.costs[agent] = cost
    return pool


def _new_pool(state: Ledger, sites: list[Site]) -> Pool:
    pool = Pool(sites)
    for index, site in enumerate(sites):
        if agent := state.agent_for(site.machine):
            pool.sites_at.setdefault(agent, []).append(index)
    for agent in pool.sites_at:
        state.pools_with.setdefault(agent, []).append(pool)
        pool.changed.add(agent)
    return pool
