"""One run: a share of the jobs goes with each fault, and errands go all the while."""

import asyncio
import json
import random
import time
from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

from chaos import workload
from chaos.client import Client, Route
from chaos.faults import DECK
from chaos.judge import judge
from chaos.ledger import Ledger
from chaos.site import AGENTS, DECIDERS, Site, Stuck, built, until
from nightrun.formats.load import load_or_refuse

_ERRAND_EVERY = 0.5
_GROUP_EVERY = 0.25
_CLOCK_BEGINS_IN = 4


class Run:
    def __init__(self, site: Site, ledger: Ledger, work: workload.Workload, client: Client, ticks_from: int) -> None:
        self._site, self._ledger, self._work, self._client = site, ledger, work, client
        self.ticks = range(ticks_from, ticks_from)
        self.recoveries: defaultdict[str, list[float]] = defaultdict(list)
        self.takeovers: defaultdict[str, list[float]] = defaultdict(list)

    async def play(self, faults: list[str], chance: random.Random) -> None:
        errands = asyncio.create_task(self._send_errands(random.Random(chance.random())))
        try:
            await self._recovered("http")
            for service in DECIDERS:
                await until(f"a standby for {service}", partial(self._site.pair, service))
            for number, name in enumerate(faults):
                seen = await self._suffer(name, self._work.groups[number :: len(faults)], chance)
                print(f"{datetime.now(UTC):%T} {number + 1:>4} {name:<20} {seen}")
        finally:
            errands.cancel()
            self.ticks = range(self.ticks.start, int(time.time()) + 1)
        await until("every command to be answered", lambda: not self._client.busy)
        await until("every job to end", self._is_done)

    async def _suffer(self, name: str, groups: list[str], chance: random.Random) -> str:
        releasing, running = asyncio.create_task(asyncio.sleep(0)), 0

        async def release() -> None:
            for group in groups:
                self._client.set_off(group)
                await asyncio.sleep(_GROUP_EVERY)

        async def strike() -> None:
            nonlocal releasing, running
            releasing = asyncio.create_task(release())
            await asyncio.sleep(chance.uniform(0.3, 1))
            running = await until("a job to be running", self._ledger.running)

        await until("every program to be ready", self._site.is_up)
        over = await DECK[name].cause(self._site, strike, chance)
        await self._recovered("http")
        self.recoveries[name].append(recovery := time.monotonic() - over.at)
        await self._recovered("kafka")
        await releasing
        seen = f"{running:>2} running; jobs ran again after {recovery:4.1f} s"
        if over.takeover is not None:
            self.takeovers[name].append(over.takeover)
            seen += f"; the standby decided after {over.takeover:4.1f} s"
        return seen

    async def _recovered(self, route: Route) -> None:
        """Until a new command has made each agent run a job."""

        async def probe(agent: str) -> None:
            name = self._client.errand(agent, route)
            await until(f"an answer to {name} by {route}", lambda: self._client.answers[name])
            if not self._client.answers[name][0]:
                return await probe(agent)
            await until(f"{agent} to run {name}", lambda: self._ledger.ends()[name])
            return None

        await asyncio.gather(*map(probe, AGENTS))

    async def _send_errands(self, chance: random.Random) -> None:
        while True:
            self._client.errand(chance.choice(AGENTS))
            await asyncio.sleep(_ERRAND_EVERY)

    def _is_done(self) -> bool:
        ends, client = self._ledger.ends(), self._client
        due = {job.name: job.tries for job in self._work.jobs.values()}
        due[workload.clock_name(self.ticks.start)] = len(self.ticks)
        due |= {name: 1 for name in client.errands if any(client.answers[name])}
        return all(ends[name] >= times for name, times in due.items())


async def run(folder: Path, jobs: int, faults: list[str], chance: random.Random) -> bool:
    began, ledger, stuck = time.monotonic(), Ledger(folder / "ledger"), []
    work = workload.Workload(ledger.path, jobs, chance)
    async with built(folder, jobs) as site:
        apply = partial(_apply, site, folder)
        ticks_from, margin = 0, _CLOCK_BEGINS_IN
        # A clock that was defined too late may or may not have had its first time, so another is judged instead.
        while time.time() >= ticks_from:
            ticks_from, margin = int(time.time()) + margin, 2 * margin
            await apply("clock", workload.clock(ledger.path, datetime.fromtimestamp(ticks_from, UTC)))
        await apply("jobs", work.definitions)
        try:
            async with asyncio.TaskGroup() as tasks:
                client = Client(site.installation, random.Random(chance.random()), tasks)
                topics = tasks.create_task(client.use_topics())
                this = Run(site, ledger, work, client, ticks_from)
                await this.play(faults, chance)
                topics.cancel()
        except* Stuck as waits:
            stuck = [str(wait) for wait in waits.exceptions]
    errands = {name: client.answers[name] for name in client.errands if client.answers[name]}
    verdict = judge(ledger.read(), work.jobs, errands, this.ticks) | {"hangs": stuck}
    print("", *_figures(this, work, ledger, client), f"{time.monotonic() - began:.0f} s in all", "", sep="\n")
    for kind, found in verdict.items():
        print(f"{kind}: {len(found)}", *found[:10], sep="\n    ")
    return not any(verdict.values())


async def _apply(site: Site, folder: Path, name: str, definitions: dict[str, Any]) -> None:
    (path := folder / f"{name}.json").write_text(json.dumps(definitions))
    await asyncio.to_thread(site.installation.do, "apply", load=load_or_refuse([path], []).model_dump(mode="json"))


def _figures(this: Run, work: workload.Workload, ledger: Ledger, client: Client) -> Iterator[str]:
    def spread(seconds: list[float]) -> str:
        return f"{median(seconds):8.1f} {max(seconds):8.1f}" if seconds else ""

    yield f"{'':<26} {'Jobs run again':>17} {'Standby decides':>17}"
    yield f"{'Fault':<20} {'Times':>5}" + f" {'median s':>8} {'worst s':>8}" * 2
    for name in filter(this.recoveries.get, DECK):
        recoveries = this.recoveries[name]
        yield f"{name:<20} {len(recoveries):>5} {spread(recoveries)} {spread(this.takeovers[name])}"
    sent, refused = client.sent, sum(answers[:1] == [False] for answers in client.answers.values())
    yield ""
    yield f"{len(work.jobs)} jobs, {len(this.ticks)} scheduled starts, {len(client.errands)} errands"
    yield f"{ledger.ends().total()} tries, {sum(map(len, this.recoveries.values()))} faults"
    yield f"{sent['http']} commands by HTTP and {sent['kafka']} by Kafka; {sent['twice']} sent twice, {refused} refused"
