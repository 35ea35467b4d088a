"""Plays an action only as far as it makes a difference.

Conditions may lead from one job to most of an estate, while a change dies out after a few of them. So the nearest
followers are played first, with the action and without it. If the parts beyond get the same signals from both plays,
they would do the same in both.
"""

from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from nightrun_simulator.forecast.outlook import Outlook
from nightrun_simulator.forecast.plans import Forecast, Plan, Plans, Signal
from nightrun_simulator.forecast.play import Play
from nightrun_simulator.forecast.replay import Script, replay

_FIRST_TRY = 40
"""Runs."""
_GROWTH = 3
_WORTH_TRYING = 6
"""A try takes two plays and may be in vain. It is made only if all the followers have so many times its runs."""


class Contrast(NamedTuple):
    with_it: Plans
    without: Plans | None
    """The same parts, if they had to be played."""


def contrast(
    outlook: Outlook, forecast: Forecast, changed: Collection[str], acting: Script, most_rivals: float
) -> Contrast:
    """Of all the parts in which the script makes a difference, and some more. The outlook must be settled."""
    parts = forecast.parts
    changed = parts.members.keys() & changed
    # The next ones see more of an action than its signals, such as a result that it dates back.
    edge = changed.union(*(parts.after.get(part, ()) for part in changed))
    within, runs = set[str](), _FIRST_TRY
    while True:
        within.update(edge, _nearest(forecast, edge, runs))
        runs = max(runs, forecast.size(within))
        if forecast.size(_nearest(forecast, within, _WORTH_TRYING * runs)) < _WORTH_TRYING * runs:
            return Contrast(replay(outlook, forecast, within, acting, most_rivals), None)
        with_it = replay(outlook, forecast, within, acting, most_rivals, follows=False)
        without = Play(outlook, forecast, with_it.keys()).plans(rough=any(plan.is_rough for plan in with_it.values()))
        if not (edge := set(_told_otherwise(forecast, with_it, without))):
            return Contrast(with_it, without)
        runs *= _GROWTH


def _nearest(forecast: Forecast, seeds: Iterable[str], runs: int) -> list[str]:
    """The seeds and their followers, the nearest first, until they have so many runs."""
    found = sorted(seeds)
    seen, size = set(found), forecast.size(found)
    for part in found:
        if size >= runs:
            break
        following = sorted(forecast.parts.after.get(part, set()) - seen)
        found += following
        seen.update(following)
        size += forecast.size(following)
    return found


def _told_otherwise(forecast: Forecast, with_it: Plans, without: Plans) -> Iterator[str]:
    """The parts that were not played, and that would get other signals."""
    parts = forecast.parts
    for part, plan in with_it.items():
        for follower in parts.after.get(part, set()).difference(with_it):
            if _signals(plan, parts.inputs[follower]) != _signals(without[part], parts.inputs[follower]):
                yield follower


def _signals(plan: Plan, jobs: Collection[str]) -> list[Signal]:
    return [each for each in plan.signals if each.job in jobs]
