"""Decides when to look at the live state, and when to play which parts again."""

import asyncio
import time
from collections.abc import Callable, Collection, Iterable
from datetime import UTC, datetime
from math import inf
from typing import Literal

import asyncpg
import structlog

from nightrun import topics
from nightrun.closure import closure
from nightrun.errors import NightrunError, Unreachable
from nightrun.model.status import FAILURES
from nightrun.runtime.postgres.database import UNAVAILABLE, Pool
from nightrun.runtime.postgres.mirror import moment_of
from nightrun_queries.pulse import read_state_version
from nightrun_queries.sql import one_moment
from nightrun_simulator.forecast.outlook import settled
from nightrun_simulator.forecast.replay import FEW_RIVALS, followers, reach, sources
from nightrun_simulator.forecast.standing import Standing, renewed
from nightrun_simulator.forecaster.floods import Flood
from nightrun_simulator.forecaster.forks import FAILED, forked
from nightrun_simulator.forecaster.live_outlook import LiveOutlook

_LOOK_EVERY, _LOOK_AT_LEAST_EVERY = 0.5, 2.0
_QUICK = 8000
"""Runs. News that reaches no more is played at once, beside whatever else is being played."""
_WHILE_ONE_WAITS = 1200
_HISTORIES_AT_A_TIME = 100
_ASKED_LATELY = 60.0
_LEAST_REST, _MOST_REST = 2.0, 20.0
_NICE = {"quick": 0, "asked": 0, "large": 0, "exact": 5, "routine": 19}
_SLOW = ("large", "exact", "routine")
_LAST_EVENT = "SELECT value FROM dependencies.counters WHERE name = 'event'"

Urgency = Literal["quick", "asked", "large", "exact", "routine"]
"""Why parts are played: news that reaches few, a question, news that reaches many, rough plans, or mere progress."""

log = structlog.get_logger()


class Upkeep:
    def __init__(self, pool: Pool, zone: str) -> None:
        self._pool, self._zone = pool, zone
        self.live = LiveOutlook(zone, 0)
        self._standing: Standing | None = None
        self._one_at_a_time = asyncio.Lock()
        self._looked_at = -inf
        """When the latest look began."""
        self._passes: dict[asyncio.Task[None], tuple[Urgency, set[str]]] = {}
        self._landings, self._rest_until, self._quick_rest_until = 0, 0.0, 0.0
        self._flood, self._asked_at = Flood(), -inf
        self._fault: NightrunError | None = None
        self._is_ready = asyncio.Event()
        self.is_wanted = False
        """A gateway that stands by makes no forecast until it is asked for one."""
        self.failed: list[str] = []
        self.listener: Callable[[], None] | None = None

    @property
    def standing(self) -> Standing:
        if self._standing is None:
            self._standing = Standing(self.live.night, datetime.now(UTC))
        return self._standing

    @property
    def out_of_date(self) -> set[str]:
        return set[str]().union(*self._out_of_date())

    def _out_of_date(self) -> list[set[str]]:
        return [self.standing.stale, *(seeds for _, seeds in self._passes.values())]

    async def run(self) -> None:
        seen = None
        while True:
            began = time.monotonic()
            try:
                if seen != (version := await read_state_version(self._pool)) or self._flood.is_on:
                    self._flood.note(await self._pool.fetchval(_LAST_EVENT) or 0, time.monotonic())
                if not (self._is_ready.is_set() and self._gives_way("quick")):
                    if seen != version:
                        await self._update()
                        seen = version
                    await self._learn(everything=not self._is_ready.is_set())
                    self._is_ready.set()
            except (*UNAVAILABLE, asyncpg.PostgresError) as error:
                # Closing a transaction can fail on the way out, and that error takes the place of the cancellation.
                if (task := asyncio.current_task()) and task.cancelling():
                    raise asyncio.CancelledError from error
                log.warning("database_unavailable", error=str(error) or "timed out")
            self._dispatch()
            await asyncio.sleep(min(max(_LOOK_EVERY, 10 * (time.monotonic() - began)), _LOOK_AT_LEAST_EVERY))

    async def update(self) -> None:
        """For a question."""
        self._asked_at = time.monotonic()
        await self._update()

    async def _update(self) -> None:
        """Takes in all that was committed before the call. Those who wait together share one look."""
        called = time.monotonic()
        async with self._one_at_a_time:
            if self._looked_at <= called:
                began = time.monotonic()
                await self._look()
                self._looked_at = began

    async def _look(self) -> None:
        async with one_moment(self._pool) as connection:
            generation, seen = (
                await connection.fetchval("SELECT generation FROM nightrun.installation"),
                self.live.snapshot.seen,
            )
            # After a restore or a failover, the database may have gone back in time.
            if generation != self.live.notifier.generation or (seen and (await moment_of(connection))[0] < seen[0]):
                live = LiveOutlook(self._zone, generation)
                await live.update(connection)
                self.live, self._standing = live, None
                for task in self._passes:
                    task.cancel()
                return
            changes = await self.live.update(connection)
            if self._standing:
                self._standing.note(self.live.night, self.live.snapshot.locks, changes)
            jobs = changes[topics.DEPENDENCIES].get("jobs", ())
            ended = (new for old, new in jobs if new and new.ended_in != (old.ended_in if old else 0))
            self.failed += [job.name for job in ended if job.phase in FAILURES and self.listener]

    async def refresh(self, wanted: Callable[[], Iterable[str]], *, waits_for_news: bool = True) -> None:
        """For a question about these parts. It plays what is out of date, unless that would take long."""
        self.is_wanted = True
        await self.update()
        await self._is_ready.wait()
        if len(self.live.unread) <= 2 * _HISTORIES_AT_A_TIME:
            await self._learn(everything=True)
        await self.until_planned()
        if not any(self._out_of_date()):
            return
        asked = set(wanted())
        has_news = self.standing.news or any(urgency == "quick" for urgency, _ in self._passes.values())
        before = closure(asked, self.standing.forecast.parts.before) if waits_for_news and has_news else set()
        for task, (urgency, seeds) in list(self._passes.items()):
            if urgency == "quick" and not before.isdisjoint(seeds):
                await asyncio.wait([task])
        near = sources(self.standing.forecast, self.standing.forecast.plans.keys() & asked, most=_WHILE_ONE_WAITS)
        stale = set[str]().union(*(near & parts for parts in self._out_of_date()))
        if not (stale and self._is_within(_WHILE_ONE_WAITS, stale)):
            stale = self.standing.news & before
            stale = stale if self._is_within(_QUICK, stale, rough=True) else set()
        if stale:
            await asyncio.wait([self._start("asked", stale)])
            if self._fault:
                raise self._fault
        await self.until_planned()

    async def until_planned(self) -> None:
        """Definitions can change during any wait, and leave parts with no plan."""
        self._dispatch()
        while self.standing.unplanned:
            if not self._passes:
                raise self._fault or Unreachable(FAILED)
            await asyncio.wait(self._passes, return_when=asyncio.FIRST_COMPLETED)
            self._dispatch()

    async def _learn(self, *, everything: bool) -> None:
        while self.live.unread:
            async with self._pool.acquire() as connection:
                changed = await self.live.learn(connection, _HISTORIES_AT_A_TIME)
            if self._standing:
                self._standing.stale.update(filter(None, map(self._standing.forecast.parts.of.get, changed)))
            if not everything:
                return

    def _dispatch(self) -> None:
        if not (self.is_wanted and self._is_ready.is_set()):
            return
        standing, busy = self.standing, {urgency for urgency, _ in self._passes.values()}
        standing.pass_time(datetime.now(UTC))
        is_rested = time.monotonic() >= self._rest_until
        if self._fault and not is_rested:
            return
        has_news = bool(standing.news) and (bool(standing.unplanned) or not self._gives_way("quick"))
        is_large = has_news and not self._is_within(_QUICK, standing.news, rough=True)
        if has_news and not is_large:
            if "quick" not in busy and (standing.unplanned or time.monotonic() >= self._quick_rest_until):
                self._start("quick", standing.news)
        elif is_large and "large" not in busy:
            for task, (urgency, seeds) in self._passes.items():
                if urgency in _SLOW and task.cancel():
                    standing.put_back(seeds)
            self._start("large", standing.stale)
        elif busy.isdisjoint(_SLOW) and standing.stale and (is_rested or standing.has_rough_plans):
            urgency = "exact" if standing.has_rough_plans else "routine"
            if not self._gives_way(urgency):
                self._start(urgency, standing.stale)
        if self.listener:
            self.listener()

    def _gives_way(self, urgency: Urgency) -> bool:
        """To a flood of jobs."""
        return self._flood.delays(time.monotonic()) and (urgency == "routine" or not self._is_watched())

    def _is_watched(self) -> bool:
        """Whether anybody would miss it if news were played late."""
        if self.live.has_deadlines or time.monotonic() < self._asked_at + _ASKED_LATELY:
            return True
        return self._standing is not None and any(plan.deadlines for plan in self._standing.forecast.plans.values())

    def _is_within(self, runs: int, seeds: Collection[str], *, rough: bool = False) -> bool:
        """Whether a play from these seeds has no more runs."""
        forecast, seeds = self.standing.forecast, {*seeds, *self.standing.unplanned}
        if len(seeds) > runs:
            return False
        return forecast.size(followers(forecast, seeds) if rough else reach(forecast, seeds, most=runs)) <= runs

    def _start(self, urgency: Urgency, seeds: Collection[str]) -> asyncio.Task[None]:
        claimed = set(seeds)
        self.standing.claim(claimed)
        self.standing.has_rough_plans &= urgency not in _SLOW
        task = asyncio.create_task(self._play(urgency, claimed))
        self._passes[task] = urgency, claimed
        task.add_done_callback(self._ended)
        return task

    async def _play(self, urgency: Urgency, seeds: set[str]) -> None:
        standing, began, landings = self.standing, time.monotonic(), self._landings
        most_rivals = FEW_RIVALS if urgency not in _SLOW else inf
        try:
            plans = await forked(
                lambda: renewed(settled(self.live.outlook()), standing.forecast, seeds, most_rivals),
                _NICE[urgency],
                lambda: self._gives_way(urgency),
            )
        except NightrunError as error:
            log.error("no_forecast", error=str(error))
            self._fault, self._rest_until = error, time.monotonic() + _MOST_REST / 4 + time.monotonic() - began
            standing.put_back(seeds)
            return
        standing.take(plans)
        if landings != self._landings and urgency not in _SLOW:
            standing.stale.update(seeds & plans.keys())  # What it depends on has been planned anew meanwhile.
        self._fault, self._landings = None, self._landings + (urgency in _SLOW)
        if urgency in _SLOW or not self._is_watched():
            self._flood.rest(time.monotonic())
        if urgency == "quick":
            self._quick_rest_until = time.monotonic() + (time.monotonic() - began) / 2
        elif urgency in _SLOW:
            self._rest_until = time.monotonic() + min(max(_LEAST_REST, 2 * (time.monotonic() - began)), _MOST_REST)

    def _ended(self, task: asyncio.Task[None]) -> None:
        del self._passes[task]
        if not task.cancelled() and (error := task.exception()):
            raise SystemExit(1) from error
        self._dispatch()
