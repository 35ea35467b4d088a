"""Keeps the forecast's deadlines in PostgreSQL, for the notifier and for reports that must not wait."""

import asyncio
import time
import uuid
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime

from nightrun import topics
from nightrun.errors import NightrunError
from nightrun.reports.deadlines import DeadlineReport, Threat
from nightrun.runtime.postgres import database
from nightrun.runtime.postgres.store import Store, load_tables
from nightrun.settings import ServiceSettings
from nightrun.tables import Table
from nightrun_simulator.forecast.outlook import settled
from nightrun_simulator.forecast.threats import threats
from nightrun_simulator.forecaster.forks import forked
from nightrun_simulator.forecaster.upkeep import Upkeep

_TIME_FOR_THREATS = 3.0
"""The notifier holds an ERROR back for little longer."""
_THREATS_NAMED = 10


@dataclass(slots=True)
class Threats:
    job: str
    threats: list[Threat]
    total: int


@dataclass(slots=True)
class Progress:
    name: str
    version: str
    event: int


class Publisher:
    def __init__(self, upkeep: Upkeep) -> None:
        self._upkeep, self._wake = upkeep, asyncio.Event()
        self._deadlines: Table[object, DeadlineReport] = Table("deadlines", DeadlineReport, "job", "kind", "deadline")
        self._threats: Table[str, Threats] = Table("threats", Threats, "job")
        self._progress: Table[str, Progress] = Table("forecast", Progress, "name")
        self._published: object = None
        self._next_turn: datetime | None = None

    async def run(self, settings: ServiceSettings) -> None:
        tables: list[Table[object, object]] = [self._deadlines, self._threats, self._progress]  # type: ignore[list-item]
        async with database.connect(settings) as connection:
            epoch = await connection.fetchval("SELECT epoch FROM nightrun.epochs WHERE service = $1", topics.GATEWAY)
            store = Store(connection, topics.GATEWAY, epoch)
            await load_tables(connection, topics.GATEWAY, tables)
            self._upkeep.listener = self._wake.set
            self._upkeep.is_wanted = True
            while await self._wake.wait():
                self._wake.clear()
                live = self._upkeep.live
                event, failed, self._upkeep.failed = live.night.counted("event"), self._upkeep.failed, []
                if is_awaited := bool(self._deadlines or live.has_deadlines):
                    await self._note_threats(failed)
                self._note_deadlines()
                progress = self._progress.get("standing") or Progress("standing", "", 0)
                if self._deadlines.written or self._deadlines.deleted:
                    self._progress.put(progress).version = uuid.uuid4().hex
                if is_awaited and progress.event != event:
                    self._progress.put(progress).event = event
                await store.commit(tables)

    async def _note_threats(self, failed: list[str]) -> None:
        found: dict[str, list[Threat]] = {}
        with suppress(TimeoutError, NightrunError):
            async with asyncio.timeout(_TIME_FOR_THREATS):
                found = await forked(lambda: self._threats_of(failed)) if failed else {}
        for job in failed:
            if behind := found.get(job):
                self._threats.put(Threats(job, behind[:_THREATS_NAMED], len(behind)))
            else:
                self._threats.delete(job)

    def _threats_of(self, failed: list[str]) -> dict[str, list[Threat]]:
        """Of as many as there is time for."""
        outlook, enough = settled(self._upkeep.live.outlook()), time.monotonic() + _TIME_FOR_THREATS / 2
        known = (job for job in failed if job in outlook.snapshot.night.jobs and time.monotonic() < enough)
        return {job: threats(outlook, self._upkeep.standing.forecast, job) for job in known}

    def _note_deadlines(self) -> None:
        """After new plans, and when the mere time turns a state."""
        standing, now = self._upkeep.standing, datetime.now(UTC)
        is_turning = self._next_turn is not None and self._next_turn <= now
        if standing.unplanned or (self._published == (standing, standing.version) and not is_turning):
            return
        reports = {self._deadlines.key_of(report): report for report in standing.deadlines(now)}
        for key in self._deadlines.keys() - reports.keys():
            self._deadlines.delete(key)
        for key, report in reports.items():
            if report != self._deadlines.get(key):
                self._deadlines.put(report)
        turns = (at for report in reports.values() for at in (report.clear_by, report.deadline) if at and at >= now)
        self._published, self._next_turn = (standing, standing.version), min(turns, default=None)
