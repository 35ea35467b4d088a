"""Plays again only the parts that a change can reach."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from itertools import count
from math import inf

from nightrun.closure import closure
from nightrun_simulator.forecast.contention import live_rivals, merged, rivals
from nightrun_simulator.forecast.outlook import Outlook
from nightrun_simulator.forecast.plans import Forecast, Plan
from nightrun_simulator.forecast.play import Play

FEW_RIVALS = 2000
"""As many runs as can be played in a second."""
_CAREFUL_ROUNDS = 2
"""After so many plays that each met new rivals, it is cheaper to take all who use the same things."""

Script = Callable[[Outlook, Forecast, Collection[str]], Play]


def reach(forecast: Forecast, seeds: Iterable[str], most: float = inf) -> set[str]:
    """The parts that follow the seeds or compete with them, and so on. It gives up beyond `most` parts."""
    return _spread(forecast, seeds, lambda part: forecast.parts.after.get(part, ()), (), most)


def followers(forecast: Forecast, seeds: Iterable[str]) -> set[str]:
    """The seeds, and the parts that follow them through conditions."""
    return closure(forecast.parts.members.keys() & seeds, lambda part: forecast.parts.after.get(part, ()))


def sources(forecast: Forecast, parts: Iterable[str], most: float = inf) -> set[str]:
    """The parts from which a change can reach these. It gives up beyond `most` parts."""
    return _spread(forecast, parts, forecast.parts.before, (), most)


def replay(
    outlook: Outlook,
    forecast: Forecast,
    seeds: Iterable[str],
    script: Script = Play,
    most_rivals: float = inf,
    *,
    follows: bool = True,
) -> dict[str, Plan]:
    """New plans for the parts that the seeds reach, and for those that have none. The outlook must be settled.

    If rivals would add more than so many runs, they are left out, and the plans are rough.
    Unless it `follows` conditions, only rivals are added to the seeds.
    """
    parts, ties = forecast.parts, live_rivals(outlook.snapshot, forecast.parts)
    after: Mapping[str, Iterable[str]] = parts.after if follows else {}

    def onward(part: str) -> Iterable[str]:
        return after.get(part, ())

    least = closure((parts.members.keys() & seeds) | forecast.unplanned, onward)
    most = forecast.size(least) + most_rivals
    chosen = _spread(forecast, least, onward, ties, most)
    for attempt in count(1):
        if forecast.size(chosen) > most:
            return script(outlook, forecast, least).plans(rough=True)
        plans = script(outlook, forecast, chosen).plans()
        together = {**forecast.plans, **plans}
        groups = rivals(together, chosen, forecast.loads)
        if chosen.issuperset(part for group in groups for part in group):
            break
        if attempt >= _CAREFUL_ROUNDS:
            groups = rivals(together, chosen, forecast.loads, widely=True)
        chosen = _spread(forecast, chosen.union(*groups), onward, ties, most)
    for group in merged([*groups, *(tie for tie in ties if tie <= chosen)]):
        for part in group:
            plans[part].rivals = group
    return plans


def _spread(
    forecast: Forecast,
    seeds: Iterable[str],
    step: Callable[[str], Iterable[str]],
    ties: Iterable[frozenset[str]],
    most: float,
) -> set[str]:
    tied, seen, known = {part: tie for tie in ties for part in tie}, set[int](), forecast.parts.members

    def neighbours(part: str) -> Iterator[str]:
        yield from step(part)
        for group in (plan.rivals if (plan := forecast.plans.get(part)) else None, tied.get(part)):
            if group and id(group) not in seen:
                seen.add(id(group))
                yield from (each for each in group if each in known)

    return closure((part for part in seeds if part in known), neighbours, most)
