"""Stands in for rivals that are not played: each run waits in line as long as it did when it was played with them."""

from datetime import UTC, datetime, timedelta

from nightrun.messages.locks import Needs
from nightrun_locks.rules.ledger import Ledger
from nightrun_locks.rules.queueing import allocation
from nightrun_locks.rules.queueing.routes import chain_window
from nightrun_locks.rules.rows import Timeline, key_of
from nightrun_locks.rules.windows import spans
from nightrun_simulator.forecast.plans import Forecast, Wait

_FAR = datetime(9000, 1, 1, tzinfo=UTC)


class Lines:
    """It puts each run behind a window of its own, which opens when its wait is over."""

    def __init__(self, ledger: Ledger, forecast: Forecast) -> None:
        self._ledger, self._forecast = ledger, forecast
        self.imposed: dict[int, Wait] = {}

    def begin(self) -> None:
        """For those that are in line already."""
        ledger = self._ledger
        for claim in (claim for claim in ledger.claims.values() if not claim.granted):
            planned = next((run for run in self._forecast.runs_of(claim.job) if run.start), None)
            left = planned.start - ledger.now if planned and planned.start else None
            claim.needs = self.delayed(claim.run, claim.job, claim.needs, left)
            if claim.run in self.imposed and (use := chain_window(claim.needs)):
                claim.gate = spans.want(ledger, use)
        ledger.build_indexes()
        allocation.reconsider(ledger)

    def delayed(self, run: int, job: str, needs: Needs, at_most: timedelta | None = None) -> Needs:
        plan = self._forecast.plans.get(self._forecast.parts.of[job])
        if not (plan and (wait := plan.waits.get(job))) or needs.gate or needs.forced or run in self.imposed:
            return needs
        self.imposed[run], needs = wait, needs.model_copy(update={"gate": f"line {run}"})
        use, opens = chain_window(needs), self._ledger.now + min(wait.length, at_most or wait.length)
        assert use
        self._ledger.timelines.put(Timeline(key_of(use), use.window, use.zone, spans=((opens, _FAR),), until=_FAR))
        return needs
