"""A standing forecast of a simulated installation, kept up as the forecaster keeps that of a live one."""

from collections.abc import Mapping
from copy import deepcopy
from typing import Any

from nightrun.core import State
from nightrun.tables import Change, Changes
from nightrun_queries.durations import History
from nightrun_simulator.forecast.outlook import Outlook, settled
from nightrun_simulator.forecast.plans import Forecast
from nightrun_simulator.forecast.standing import Standing, renewed
from nightrun_simulator.world import World


def _states(outlook: Outlook) -> tuple[State, ...]:
    return outlook.snapshot.night, outlook.snapshot.locks, outlook.snapshot.calendar, outlook.notifier


def _differences(old: State, new: State) -> Changes:
    found = {}
    for before, after in zip(old.tables(), new.tables(), strict=True):
        changes = [Change(before.get(key), after.get(key)) for key in {**before.rows, **after.rows}]
        if changes := [change for change in changes if change.old != change.new]:
            found[after.name] = changes
    return found


class Foresight:
    def __init__(self, world: World, histories: Mapping[str, History]) -> None:
        self._world, self._histories = world, histories
        self._seen = self.outlook()
        self.standing = Standing(self._seen.snapshot.night, self._seen.now)
        self.played: set[str] = set()
        """The parts that the latest refresh has played."""

    def outlook(self) -> Outlook:
        """A copy, which may be used up."""
        world = self._world
        shared: dict[int, Any] = {id(row.job): row.job for row in world.night.definitions.values()}
        shared[id(self._histories)] = self._histories
        return deepcopy(Outlook(world.snapshot(), world.notifier, self._histories), shared)

    def look(self) -> None:
        """Notes what has changed, and plays nothing."""
        old, new = self._seen, self.outlook()
        changes = {
            after.service: _differences(before, after) for before, after in zip(_states(old), _states(new), strict=True)
        }
        alarms = new.notifier.service
        changes[alarms] = {name: rows for name, rows in changes[alarms].items() if name == "deadlines"}
        self._seen = new
        self.standing.note(new.snapshot.night, new.snapshot.locks, changes)
        self.standing.pass_time(new.now)

    def play(self) -> None:
        """The parts that are known to be out of date."""
        self.standing.pass_time(self._world.now)
        seeds = set(self.standing.stale)
        self.standing.claim(seeds)
        plans = renewed(settled(self.outlook()), self.standing.forecast, seeds) if seeds else {}
        self.standing.take(plans)
        self.played = set(plans)

    def refresh(self) -> Forecast:
        self.look()
        self.play()
        return self.standing.forecast
