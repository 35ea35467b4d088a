"""One seed's night: an estate is applied, faults and commands come, the faults stop, and all is judged."""

import asyncio
import tempfile
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from structlog.testing import capture_logs

from faults.agents import Host
from faults.box_runs import judge_boxes
from faults.clock import VirtualLoop, clocks_set_by
from faults.database import Database
from faults.due_starts import judge_starts
from faults.estate import AGENTS, LAST_ECHOES, STORM, Estate
from faults.fate import Fate
from faults.leftovers import check_leftovers
from faults.lists import judge_lists
from faults.network import Network
from faults.operators import Operators
from faults.oracle import Oracle
from faults.relays import judge_relays
from faults.services import CORES, NOTIFIER, Services
from faults.shuttles import judge_shuttles
from faults.vaults import judge_vaults
from nightrun.messages.agent import FIRST_VERSION
from nightrun.topics import DEPENDENCIES, LOCKS, agent_peer
from nightrun.version import VERSION
from nightrun_dependencies.rules.state.rows import NoticeExpires

_PATIENCE = 1800
"""Seconds for all work to end, once the faults have."""


class Result(NamedTuple):
    failure: BaseException | None
    trace: list[str]
    counts: Counter[str]


def play(seed: int) -> Result:
    # The journals are in memory, as a sync of a real disk would take most of the time.
    with (
        tempfile.TemporaryDirectory(dir="/dev/shm") as folder,
        capture_logs(),
        asyncio.Runner(loop_factory=VirtualLoop) as runner,
        clocks_set_by(runner.get_loop()),
    ):
        return runner.run(_play(seed, Path(folder)))


async def _play(seed: int, folder: Path) -> Result:
    fate, failures = Fate(seed), []
    asyncio.get_running_loop().set_exception_handler(
        lambda _, about: failures.extend(filter(None, [about.get("exception")]))
    )
    try:
        await Night(fate, folder, seed).run()
    except Exception as failure:
        failures.append(failure)
    while failures and isinstance(failures[0], ExceptionGroup):
        failures[0] = failures[0].exceptions[0]
    return Result(next(iter(failures), None), fate.trace, fate.counts)


class Night:
    def __init__(self, fate: Fate, folder: Path, seed: int) -> None:
        self._fate, self._estate = fate, Estate(fate, with_lists=seed % 4 == 0, with_shuttles=seed % 3 == 1)
        if self._estate.has_shuttles:
            self._estate.add_shuttles()
        if self._estate.has_lists:
            self._estate.add_lists()
        if seed % 4 == 3:
            self._estate.add_annals()
        if seed % 3 == 0:
            self._estate.add_vaults()
        if seed % 2 == 1:
            self._estate.add_relays()
        self._database, self._network = Database(fate), Network(fate)
        self._services = Services(fate, self._database, self._network)
        # An agent of the first version is told only how long a try may take, which a late message makes too long.
        version = VERSION if self._estate.has_shuttles else FIRST_VERSION
        self._hosts = [Host(name, fate.choice([1, 2, 4]), fate, self._network, folder, version) for name in AGENTS]
        self._operators = Operators(fate, self._services, self._estate)

    async def run(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            parts = [*map(self._services.keep_running, CORES), *(host.keep_running() for host in self._hosts)]
            parts.append(self._network.storm([*CORES, *map(agent_peer, AGENTS)]))
            running = [tasks.create_task(part) for part in parts]
            try:
                async with asyncio.timeout(STORM + _PATIENCE):
                    await self._work()
            except TimeoutError:
                raise AssertionError("the work never ends, although the faults have") from None
            await self._judge()
            for task in running:
                task.cancel()

    async def _work(self) -> None:
        fate = self._fate
        await asyncio.sleep(0.5)
        await self._operators.prepare()
        fate.is_calm = False
        asyncio.get_running_loop().call_at(STORM, self._calm_down)
        await self._operators.work()
        await self._operators.clear_the_way()
        while fate.now() < STORM + LAST_ECHOES or not self._is_quiet():
            await asyncio.sleep(3)

    def _calm_down(self) -> None:
        self._fate.is_calm = True
        self._fate.note("night", "the faults stop")

    def _is_quiet(self) -> bool:
        night, notifier = (self._services.deciders[name].state for name in (DEPENDENCIES, NOTIFIER))
        return (
            all(host.is_idle for host in self._hosts)
            and not any(link.kept for links in self._services.links.values() for link in links.by_peer.values())
            and all(isinstance(timer.message, NoticeExpires) for timer in night.timers.values())
            and not night.silent_agents
            and notifier.last_event == night.counted("event")
            and not any(table.written for each in self._services.deciders.values() for table in each.tables())
        )

    async def _judge(self) -> None:
        oracle = Oracle(
            self._estate,
            {host.name: host.slots for host in self._hosts},
            sorted((attempt for host in self._hosts for attempt in host.attempts), key=lambda attempt: attempt.began),
            self._operators.asked,
            [row["reply"] for row in self._database.rows("gateway.replies")],
            self._database.rows("notifier.notifications"),
            self._database.rows("dependencies.events"),
        )
        oracle.judge()
        judge_boxes(oracle)
        judge_starts(oracle)
        judge_lists(oracle)
        judge_shuttles(oracle)
        judge_vaults(oracle)
        judge_relays(oracle, self._database.rows("dependencies.notices"))
        check_leftovers(*(self._services.deciders[name].state for name in (DEPENDENCIES, LOCKS)))
        for name in CORES:
            await self._services.check_stored(name)
