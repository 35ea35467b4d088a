"""Takes the vital signs as this gateway sees them, and keeps the console's findings at hand."""

import asyncio
import time
from collections.abc import Awaitable
from contextlib import suppress
from datetime import UTC, datetime
from math import inf

from aiokafka import AIOKafkaProducer
from aiokafka.errors import KafkaError

from nightrun import health
from nightrun.errors import NightrunError
from nightrun.reports.pulse import Health
from nightrun.reports.vitals import GatewayVitals, LinkVitals
from nightrun.runtime.postgres.database import UNAVAILABLE, Pool
from nightrun.version import VERSION
from nightrun_queries.vitals import read_vitals
from nightrun_simulator.forecaster.client import Forecaster
from nightrun_simulator.forecaster.desk import Desk

_PATIENCE = 5.0
_REST = 2.0
_FORGET_AFTER = 20.0
_WELL = Health(is_live=True, findings=())


class Checkup:
    def __init__(self, pool: Pool, producer: AIOKafkaProducer, forecaster: Forecaster) -> None:
        self._pool, self._producer, self._forecaster = pool, producer, forecaster
        self._waiting: dict[tuple[str, str, int], float] = {}
        """Since when each link has had messages waiting, by its ends and the number of those that were taken."""
        self._is_wanted = asyncio.Event()
        self._health, self._checked = _WELL, -inf

    def latest(self) -> Health:
        """It never waits. However many consoles ask, there is one check at a time, and none while none does."""
        self._is_wanted.set()
        return self._health if time.monotonic() - self._checked < _FORGET_AFTER else _WELL

    async def run(self) -> None:
        while await self._is_wanted.wait():
            # Without the database no pulse is answered, and the console says so.
            with suppress(*UNAVAILABLE):
                self._health, self._checked = judge((await self.vitals()).model_dump(mode="json")), time.monotonic()
            self._is_wanted.clear()
            await asyncio.sleep(_REST)

    async def vitals(self) -> GatewayVitals:
        kafka, forecaster = await asyncio.gather(
            _answers(asyncio.shield(self._producer.client.force_metadata_update())),
            _answers(self._forecaster.call(Desk.answers)),
        )
        before = datetime.now(UTC)
        found = await read_vitals(self._pool)
        ahead = min(max(found.now, before), datetime.now(UTC)) - found.now
        return GatewayVitals(
            **dict(found),
            version=VERSION,
            gateway_ahead=ahead.total_seconds(),
            kafka_answers=kafka,
            forecaster_answers=forecaster,
            stuck_seconds=self.note_links(found.links, time.monotonic()),
        )

    def note_links(self, links: list[LinkVitals], now: float) -> dict[str, float]:
        """How long each receiver has been stuck."""
        keys = ((link.sender, link.receiver, link.sent - link.unacknowledged) for link in links if link.unacknowledged)
        self._waiting = {key: self._waiting.get(key, now) for key in keys}
        longest_last = sorted(self._waiting.items(), key=lambda each: -each[1])
        return {receiver: now - since for (_, receiver, _), since in longest_last}


def judge(vitals: health.Row) -> Health:
    """Warnings that may stand for weeks are left to `doctor`: a banner that is always there is not read."""
    stalls = [*health.kafka(vitals), *health.services(vitals), *health.lag(vitals)]
    faults = [each for each in (*stalls, *health.agents(vitals), *health.channels(vitals)) if each.level == "fault"]
    return Health(is_live=all(each.level == "ok" for each in stalls), findings=(*faults, *health.forecaster(vitals)))


async def _answers(question: Awaitable[bool]) -> bool:
    try:
        return await asyncio.wait_for(question, _PATIENCE)
    except (TimeoutError, KafkaError, NightrunError):
        return False
