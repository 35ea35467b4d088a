"""A standing forecast of a simulated installation, kept up as the forecaster keeps that of a live one."""

from copy import deepcopy
from datetime import timedelta

from nightrun.tables import Change
from nightrun_queries.durations import Estimate, History
from nightrun_simulator.forecast import deadlines, what_if
from nightrun_simulator.forecast.outlook import Outlook, settled
from nightrun_simulator.forecast.plans import Forecast
from nightrun_simulator.forecast.runs import jobs_matching, runs_until
from nightrun_simulator.forecast.standing import Standing, renewed
from rules.support import parse


def _states(outlook):
    return outlook.snapshot.night, outlook.snapshot.locks, outlook.snapshot.calendar, outlook.notifier


def _differences(old, new):
    found = {}
    for before, after in zip(old.tables(), new.tables(), strict=True):
        changes = [Change(before.get(key), after.get(key)) for key in {**before.rows, **after.rows}]
        if changes := [change for change in changes if change.old != change.new]:
            found[after.name] = changes
    return found


class Foresight:
    def __init__(self, batch, **minutes):
        """`minutes` are the usual durations in the jobs' histories."""
        self._batch = batch
        usual = {job: timedelta(minutes=length) for job, length in minutes.items()}
        self._histories = {job: History(Estimate(length, length * 1.1)) for job, length in usual.items()}
        self._seen = self.outlook()
        self.standing = Standing(self._seen.snapshot.night, self._seen.now)
        self.played = set()

    def outlook(self):
        world = self._batch.world
        definitions = {id(row.job): row.job for row in world.night.definitions.values()}
        return deepcopy(Outlook(world.snapshot(), world.notifier, self._histories), definitions)

    def look(self):
        """Notes what has changed, and plays nothing."""
        old, new = self._seen, self.outlook()
        changes = {
            after.service: _differences(before, after) for before, after in zip(_states(old), _states(new), strict=True)
        }
        changes["notifier"] = {name: rows for name, rows in changes["notifier"].items() if name == "deadlines"}
        self._seen = new
        self.standing.note(new.snapshot.night, new.snapshot.locks, changes)
        self.standing.pass_time(new.now)

    def refresh(self):
        self.look()
        seeds = set(self.standing.stale)
        self.standing.claim(seeds)
        plans = renewed(settled(self.outlook()), self.standing.forecast, seeds) if seeds else {}
        self.standing.take(plans)
        self.played = set(plans)
        return self.standing.forecast

    def whole(self):
        """With nothing taken from earlier plays."""
        parts, until = self.standing.forecast.parts, self.standing.forecast.until
        return Forecast(parts, renewed(settled(self.outlook()), Forecast(parts, {}, until), ()), until)

    def runs(self, hours=24, pattern=None, forecast=None):
        night = self._batch.world.night
        until = self._batch.world.now + timedelta(hours=hours)
        return runs_until(night, forecast or self.refresh(), jobs_matching(night, pattern), until)

    def deadlines(self):
        self.refresh()
        return self.standing.deadlines(self._batch.world.now)

    def critical_path(self, job):
        forecast = self.refresh()
        return deadlines.critical_path(settled(self.outlook()), forecast, job)

    def threats(self, job):
        self.look()
        return deadlines.threats(settled(self.outlook()), self.standing.forecast, job)

    def what_if(self, action, hours=24, *, whole=False):
        action, forecast = parse(action) if isinstance(action, str) else action, self.refresh() if hours else None
        first = what_if.at_once(self.outlook(), forecast, action)
        if not (hours and first.answer.accepted):
            return first.answer
        if whole:
            forecast, first = self.whole(), first._replace(changed=set(forecast.parts.members))
        until = self._batch.world.now + timedelta(hours=hours)
        return what_if.look_ahead(settled(self.outlook()), forecast, (), first, until)
