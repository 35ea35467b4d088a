"""Finds the parts that compete.

While there is enough of a semaphore for all who hold or want it, nobody waits there, and none of them affects another.
So parts that were played apart have been played rightly, unless they meet at a moment when there is too little.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator

from nightrun.closure import closure
from nightrun_locks.rules.rows import Semaphore
from nightrun_queries.snapshot import Snapshot
from nightrun_simulator.forecast.loads import Loads
from nightrun_simulator.forecast.parts import Parts
from nightrun_simulator.forecast.plans import Plans, Use
from nightrun_simulator.forecast.pools import counted_at


def rivals(plans: Plans, played: Collection[str], loads: Loads | None, *, widely: bool = False) -> list[frozenset[str]]:
    """Groups that have no part in common, and that each have a played part. `widely` takes no account of time.

    `loads` has at least the plans that were not played.
    """
    beside: defaultdict[Semaphore, set[Semaphore]] = defaultdict(set)
    for choice in {choice for plan in plans.values() for choice in plan.choices}:
        for semaphore in choice:
            beside[semaphore] |= choice
    wanted = closure((each for part in played for each in plans[part].uses), lambda each: beside.get(each, ()))
    counted = {each: counted_at(each, beside.get(each, ())) for each in wanted}
    if loads and len(played) < len(plans):
        added = Loads(plans[part] for part in played)
        loaded = {frozenset(each for each in sum_ if each in loads or each in added) for sum_ in counted.values()}
        short = (each for sum_ in loaded if loads.may_run_short(sum_, added) for each in sum_)
        wanted = closure(short, lambda each: beside.get(each, ()))
    if not wanted:
        return []
    users: defaultdict[Semaphore, list[str]] = defaultdict(list)
    for part, plan in plans.items():
        for semaphore in wanted.intersection(plan.peaks):
            users[semaphore].append(part)
    groups: list[Collection[str]] = []
    crowded = set[Semaphore]()
    for together in sorted({frozenset(filter(users.__contains__, counted[each])) for each in wanted}, key=len):
        if together <= crowded:
            continue
        peaks: defaultdict[str, list[Use]] = defaultdict(list)
        for semaphore in together:
            for part in users[semaphore]:
                peaks[part].append(plans[part].peaks[semaphore])
        near = (part for crowd in _crowds(peaks) for part in crowd)
        uses = {part: [use for each in together for use in plans[part].uses.get(each, ())] for part in near}
        if not widely and beside.keys().isdisjoint(together):
            groups += _crowds(uses) if len(uses) > 1 else ()
        elif next(_crowds(uses), None):
            # Where a run is placed depends on all that the agents of its pool have done. It matters once one is full.
            crowded |= (pool := closure(together, lambda each: beside.get(each, ())))
            groups.append({part for each in pool for part in users.get(each, ())})
    return [group for group in merged(groups) if not group.isdisjoint(played)]


def live_rivals(snapshot: Snapshot, parts: Parts) -> list[frozenset[str]]:
    """Those that are in each other's way now, or are parent and child, whatever their plans say."""
    night, ledger = snapshot.night, snapshot.locks
    groups: list[Collection[str]] = []
    behind = {places[0]: places for places in ledger.alike.values()}
    for semaphore, lines in ledger.lines.items():
        waiting = (place[2] for firsts in lines.values() for first in firsts for place in behind.get(first, ()))
        runs = (*waiting, *(holder for holder in ledger.holders.get(semaphore, ()) if isinstance(holder, int)))
        groups.append({ledger.claims[run].job for run in runs})
    for parent, children in night.runs.children.items():
        found = (night.runs.get(run) or night.bookings.get(run) for run in (parent, *children))
        groups.append({each.job for each in found if each})
    for sender, orders in night.orders.by_sender.items():
        if run := night.runs.get(sender):
            groups.append({run.job, *(night.orders[number].chain for number in orders)})
    return merged([{parts.of[name] for name in group if name in parts.of} for group in groups])


def merged(groups: list[Collection[str]]) -> list[frozenset[str]]:
    """Joins those that overlap."""
    holding: defaultdict[str, list[int]] = defaultdict(list)
    for number, group in enumerate(groups):
        for part in group if len(group) > 1 else ():
            holding[part].append(number)
    found: list[frozenset[str]] = []
    while holding:
        numbers = closure(holding[next(iter(holding))], lambda n: (m for p in groups[n] for m in holding.pop(p, ())))
        found.append(frozenset(part for number in numbers for part in groups[number]))
    return found


def _crowds(uses: dict[str, list[Use]]) -> Iterator[set[str]]:
    """The parts that are there together while there is too little. A use that ends as another begins meets it."""
    every = [(use, part) for part, its_uses in uses.items() for use in its_uses]
    limit = min((use.limit for use, _ in every if use.limit is not None), default=None)
    if limit is None or sum(use.amount for use, _ in every) <= limit:
        return
    edges = [(use.since, False, number) for number, (use, _) in enumerate(every)]
    edges += [(use.until, True, number) for number, (use, _) in enumerate(every)]
    total, crowd, newcomers, in_crowd = 0, set[str](), set[int](), 0
    for _, leaves, number in sorted(edges):
        total += -every[number][0].amount if leaves else every[number][0].amount
        if not leaves:
            newcomers.add(number)
            if total > limit:
                crowd.update(every[each][1] for each in newcomers)
                in_crowd, newcomers = in_crowd + len(newcomers), set()
        elif number in newcomers:
            newcomers.remove(number)
        elif not (in_crowd := in_crowd - 1):
            yield crowd
            crowd = set()
