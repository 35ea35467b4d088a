"""Adds up, minute by minute, how much of each semaphore the plans use.

That shows at a glance where there is always enough, so that nobody need look for rivals there.
"""

from collections import defaultdict
from collections.abc import Iterable
from itertools import accumulate, product
from typing import TYPE_CHECKING

from nightrun_locks.rules.rows import Semaphore

if TYPE_CHECKING:
    from nightrun_simulator.forecast.plans import Plan


class Loads:
    def __init__(self, plans: Iterable["Plan"] = ()) -> None:
        self._steps: defaultdict[Semaphore, dict[float, int]] = defaultdict(dict)
        """By how much the load changes as a minute begins. A use counts in every minute that it touches."""
        self._limits: defaultdict[Semaphore, dict[float, int]] = defaultdict(dict)
        """How many uses have seen each limit."""
        for plan in plans:
            self.add(plan)

    def add(self, plan: "Plan", times: int = 1) -> None:
        """With -1, it takes the plan out again."""
        for semaphore, uses in plan.uses.items():
            steps, limits = self._steps[semaphore], self._limits[semaphore]
            for since, until, amount, limit in uses:
                _count(steps, since.timestamp() // 60, times * amount)
                _count(steps, until.timestamp() // 60 + 1, -times * amount)
                if limit is not None:
                    _count(limits, limit, times)

    def __contains__(self, semaphore: Semaphore) -> bool:
        return semaphore in self._steps

    def may_run_short(self, together: Iterable[Semaphore], more: "Loads") -> bool:
        """With both loads, of semaphores that count as one. If not, there is enough at every moment."""
        all_ = list(product((self, more), together))
        limits = [limit for each, semaphore in all_ for limit in each._limits.get(semaphore, ())]
        steps = sorted(step for each, semaphore in all_ for step in each._steps.get(semaphore, {}).items())
        return bool(limits) and max(accumulate(amount for _, amount in steps), default=0) > min(limits)


def _count(counts: dict[float, int], key: float, amount: int) -> None:
    if total := counts.pop(key, 0) + amount:
        counts[key] = total
