"""The questions that a gateway can put to its forecaster."""

from collections.abc import Callable, Sequence
from datetime import UTC, datetime, timedelta
from typing import TypeVar

from pydantic_core import to_json

from nightrun.messages.commands import Action
from nightrun.messages.services import Answer
from nightrun.model.estate import Revision
from nightrun.model.patterns import is_pattern, matching, no_such_job
from nightrun.runtime.postgres.attachments import past_run_for
from nightrun.runtime.postgres.database import Pool
from nightrun.settings import ServiceSettings
from nightrun_queries.snapshot import Snapshot
from nightrun_simulator.forecast import what_if
from nightrun_simulator.forecast.critical_path import critical_path
from nightrun_simulator.forecast.outlook import Outlook, settled
from nightrun_simulator.forecast.plans import Forecast
from nightrun_simulator.forecast.runs import jobs_matching, reaches, reaching, runs_until
from nightrun_simulator.forecast.standing import AHEAD
from nightrun_simulator.forecaster.forks import forked
from nightrun_simulator.forecaster.publisher import Publisher
from nightrun_simulator.forecaster.upkeep import Upkeep

Found = TypeVar("Found")
_FAR = AHEAD + timedelta(minutes=1)
_NICE_IF_FAR = 10
_FEW = 3000
"""Runs, which are listed in less time than a large forecaster takes to fork."""


class Desk:
    """Those that give `bytes` give JSON."""

    def __init__(self, settings: ServiceSettings, pool: Pool, upkeep: Upkeep) -> None:
        self._settings, self._pool, self._upkeep = settings, pool, upkeep

    async def ask(self, question: Callable[[Snapshot], Found]) -> Found:
        await self._upkeep.update()
        return question(self._upkeep.live.snapshot.current())

    async def publish(self) -> None:
        """For the gateway that decides. It ends only if it fails."""
        await Publisher(self._upkeep).run(self._settings)

    async def answers(self) -> bool:
        return True

    async def forecast(self, pattern: str | None, until: datetime, named: Sequence[str] = ()) -> bytes:
        """Jobs that are `named` take the pattern's place, and a box among them brings no members."""
        await self._refresh(pattern, named)
        live, forecast = self._upkeep.live, self._upkeep.standing.forecast
        night, is_planned = live.night, reaches(forecast.plans.values(), until)
        jobs = {name for name in named if name in night.jobs} if named else jobs_matching(night, pattern)

        def rows() -> bytes:
            played = forecast if is_planned else reaching(lambda: settled(live.outlook()), forecast, jobs, until)
            return to_json(runs_until(night, played, jobs, until))

        if is_planned and len(jobs) <= _FEW and sum(len(forecast.runs_of(job)) for job in jobs) <= _FEW:
            return rows()
        return await forked(rows, _NICE_IF_FAR if until > forecast.until else 0)

    async def deadlines(self, pattern: str | None) -> bytes:
        await self._refresh(pattern)
        jobs = self._upkeep.live.night.jobs
        if pattern and not is_pattern(pattern) and pattern not in jobs:
            raise no_such_job(pattern, jobs)
        wanted = jobs_matching(self._upkeep.live.night, pattern) if pattern else None
        reports = self._upkeep.standing.deadlines(datetime.now(UTC), wanted)
        return to_json([report for report in reports if report.job in jobs])

    async def critical_path(self, job: str) -> bytes:
        await self._refresh(job)
        live, forecast = self._upkeep.live, self._upkeep.standing.forecast
        return await forked(lambda: to_json(critical_path(settled(live.outlook()), forecast, job)))

    async def what_if(self, action: Action, by: str, until: datetime | None, exact: bool) -> bytes:
        """Without `until`, it looks no further than the present."""
        upkeep = self._upkeep
        async with self._pool.acquire() as connection:
            past = await past_run_for(connection, action)

        def outlook() -> Outlook:
            found = upkeep.live.outlook()
            found.past_runs = {past.run: past} if past else {}
            return found

        await (
            upkeep.refresh(lambda: upkeep.standing.forecast.parts.members, waits_for_news=False)
            if until
            else upkeep.update()
        )
        first = await forked(
            lambda: what_if.at_once(outlook(), upkeep.standing.forecast if until else None, action, by)
        )
        if until is None or not first.answer.accepted:
            return to_json(first.answer.model_copy(update={"until": until or first.answer.until}))
        await upkeep.until_planned()
        forecast, stale, end = upkeep.standing.forecast, upkeep.out_of_date, until
        if is_far := until > datetime.now(UTC) + _FAR:
            forecast, stale = Forecast(forecast.parts, {}, until), set(forecast.parts.members)
        return await forked(
            lambda: to_json(what_if.look_ahead(settled(outlook()), forecast, stale, first, end, exact=exact)),
            _NICE_IF_FAR if is_far or exact else 0,
        )

    async def rehearse(self, revision: str, by: str) -> Answer:
        """The revision comes as JSON, so that only the fork has to hold it."""
        await self._upkeep.update()
        live = self._upkeep.live
        return await forked(lambda: what_if.rehearse(live.outlook(), Revision.model_validate_json(revision), by))

    async def _refresh(self, pattern: str | None, named: Sequence[str] = ()) -> None:
        def wanted() -> list[str]:
            parts = self._upkeep.standing.forecast.parts
            if named:
                return [parts.of[name] for name in named if name in parts.of]
            return [parts.of[name] for name in matching(pattern, parts.of)] if pattern else list(parts.members)

        await self._upkeep.refresh(wanted)
