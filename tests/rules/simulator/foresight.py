"""Asks a standing forecast of a batch what operators ask."""

from datetime import timedelta

from pydantic_core import to_json

from nightrun.reports.forecast import ForecastRun
from nightrun_queries.durations import Estimate, History
from nightrun_simulator import foresight
from nightrun_simulator.forecast import what_if
from nightrun_simulator.forecast.critical_path import critical_path
from nightrun_simulator.forecast.outlook import settled
from nightrun_simulator.forecast.plans import Forecast
from nightrun_simulator.forecast.runs import jobs_matching, runs_until
from nightrun_simulator.forecast.standing import renewed
from nightrun_simulator.forecast.threats import threats
from rules.support import parse


class Foresight(foresight.Foresight):
    def __init__(self, batch, **minutes):
        """`minutes` are the usual durations in the jobs' histories."""
        self._batch = batch
        usual = {job: timedelta(minutes=length) for job, length in minutes.items()}
        super().__init__(batch.world, {job: History(Estimate(length, length * 1.1)) for job, length in usual.items()})

    def whole(self):
        """With nothing taken from earlier plays."""
        parts, until = self.standing.forecast.parts, self.standing.forecast.until
        return Forecast(parts, renewed(settled(self.outlook()), Forecast(parts, {}, until), ()), until)

    def runs(self, hours=24, pattern=None, forecast=None):
        night = self._batch.world.night
        until = self._batch.world.now + timedelta(hours=hours)
        rows = runs_until(night, forecast or self.refresh(), jobs_matching(night, pattern), until)
        reports = list(map(ForecastRun.model_validate, rows))
        assert to_json(rows) == to_json(reports)
        return reports

    def deadlines(self):
        self.refresh()
        return self.standing.deadlines(self._batch.world.now)

    def critical_path(self, job):
        forecast = self.refresh()
        return critical_path(settled(self.outlook()), forecast, job)

    def threats(self, job):
        self.look()
        return threats(settled(self.outlook()), self.standing.forecast, job)

    def what_if(self, action, hours=24, *, whole=False):
        action, forecast = parse(action) if isinstance(action, str) else action, self.refresh() if hours else None
        first = what_if.at_once(self.outlook(), forecast, action, "ops")
        if not (hours and first.answer.accepted):
            return first.answer
        if whole:
            forecast, first = self.whole(), first._replace(changed=set(forecast.parts.members))
        until = self._batch.world.now + timedelta(hours=hours)
        return what_if.look_ahead(settled(self.outlook()), forecast, (), first, until)
