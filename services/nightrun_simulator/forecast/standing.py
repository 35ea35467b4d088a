"""Keeps a plan for every part, and knows which are out of date."""

import heapq
from collections.abc import Collection, Iterable, Mapping, Set
from datetime import datetime, timedelta
from math import inf

from nightrun import topics
from nightrun.reports.deadlines import DeadlineReport, least_slack_first
from nightrun.tables import Changes
from nightrun_dependencies.rules.state.night import Night
from nightrun_locks.rules.ledger import Ledger
from nightrun_simulator.forecast.changes import concerned
from nightrun_simulator.forecast.deadlines import add_reports
from nightrun_simulator.forecast.loads import Loads
from nightrun_simulator.forecast.outlook import Outlook
from nightrun_simulator.forecast.parts import Parts
from nightrun_simulator.forecast.plans import Forecast, Plan
from nightrun_simulator.forecast.replay import replay

AHEAD = timedelta(days=1)
_SPARE = timedelta(hours=2)
"""The forecast reaches this much further, so that it need be extended only so often."""
_TIME_TO_EXTEND = timedelta(minutes=10)


def renewed(outlook: Outlook, forecast: Forecast, seeds: Iterable[str], most_rivals: float = inf) -> dict[str, Plan]:
    """With their deadlines. The outlook must be settled."""
    plans = replay(outlook, forecast, seeds, most_rivals=most_rivals)
    until = min((plan.until for plan in plans.values()), default=forecast.until)
    add_reports(outlook, Forecast(forecast.parts, {**forecast.plans, **plans}, until), plans.values())
    return plans


class Standing:
    def __init__(self, night: Night, now: datetime) -> None:
        self._parts, self._plans = Parts(night), dict[str, Plan]()
        self._loads = Loads()
        self._until = self._extend_at = now
        self._expiring: list[tuple[datetime, str]] = []
        self.version = 0
        """It grows when the plans change."""
        self.has_rough_plans = False
        self.stale: set[str] = set()
        self.news: set[str] = set(self._parts.members)
        """The stale parts in which something has happened that no plan foresaw."""
        self.pass_time(now)

    @property
    def forecast(self) -> Forecast:
        return Forecast(self._parts, self._plans, self._until, self._loads)

    @property
    def unplanned(self) -> set[str]:
        return self.forecast.unplanned

    def note(self, night: Night, ledger: Ledger, changes: Mapping[str, Changes]) -> None:
        if _is_reshaped(changes.get(topics.DEPENDENCIES, {})):
            self._reshape(Parts(night))
        for part, is_news in concerned(self.forecast, ledger, changes):
            self.stale.add(part)
            if is_news:
                self.news.add(part)

    def pass_time(self, now: datetime) -> None:
        if now >= self._extend_at:
            self._until = (now + AHEAD + _SPARE).replace(microsecond=0)
            self._extend_at = now + _SPARE - _TIME_TO_EXTEND
            self.stale.update(self._parts.members)
        while self._expiring and self._expiring[0][0] <= now:
            expires, part = heapq.heappop(self._expiring)
            if part in self._plans and self._plans[part].expires == expires:
                self.stale.add(part)

    def claim(self, parts: Collection[str]) -> None:
        """They are about to be played."""
        self.stale.difference_update(parts)
        self.news.difference_update(parts)

    def put_back(self, parts: Collection[str]) -> None:
        """Their play has failed."""
        self.stale.update(self._parts.members.keys() & parts)
        self.news.update(self.unplanned)

    def take(self, plans: Mapping[str, Plan]) -> None:
        """A plan that has been overtaken by a younger one is dropped. The younger may rest on what has now changed."""
        self.version += 1
        for part, plan in plans.items():
            if plan.is_rough and part in self._parts.members:
                self.stale.add(part)
                self.has_rough_plans = True
            old = self._plans.get(part)
            if plan.shape == self._parts.shape(part) and not (old and old.as_of > plan.as_of):
                self._plans[part] = plan
                self._loads.add(plan)
                if old:
                    self._loads.add(old, -1)
                heapq.heappush(self._expiring, (plan.expires, part))
            elif part in self._parts.members:
                self.stale.add(part)
        self.news |= self.unplanned
        if len(self._expiring) > 2 * len(self._plans) + 100:
            self._expiring = sorted((plan.expires, part) for part, plan in self._plans.items())
        if (any_plan := next(iter(plans.values()), None)) and any_plan.is_cut_short:
            self._until = min(self._until, any_plan.until)
            self._extend_at = min(self._extend_at, any_plan.as_of + (any_plan.until - any_plan.as_of) / 4)

    def deadlines(self, now: datetime, jobs: Set[str] | None = None) -> list[DeadlineReport]:
        parts = self._plans.keys() if jobs is None else self._plans.keys() & map(self._parts.of.get, jobs)
        planned = (report for part in parts for report in self._plans[part].deadlines)
        reports = (report.at(now) for report in planned if jobs is None or report.job in jobs)
        return sorted(reports, key=least_slack_first)

    def _reshape(self, parts: Parts) -> None:
        gone = [plan for part, plan in self._plans.items() if plan.shape != parts.shape(part)]
        self._plans = {part: plan for part, plan in self._plans.items() if plan.shape == parts.shape(part)}
        for plan in gone:
            self._loads.add(plan, -1)
        before, self._parts, self.version = self._parts, parts, self.version + 1
        relinked = (part for part in self._plans if parts.inputs.get(part) != before.inputs.get(part))
        self.news = self.news.union(self.unplanned, relinked, *{plan.rivals for plan in gone}) & parts.members.keys()
        self.stale = (self.stale | self.news) & parts.members.keys()


def _is_reshaped(night: Changes) -> bool:
    overridden = (old and new and old.override != new.override for old, new in night.get("jobs", ()))
    return "definitions" in night or "chains" in night or any(overridden)
