"""The five services as they run for real, but for the database and the network. One that ends is started again."""

import asyncio
from typing import Any

import nightrun_calendar.rules
import nightrun_dependencies.rules
import nightrun_gateway.rules
import nightrun_locks.rules
import nightrun_notifier.rules
from faults.database import Connection, Crash, Database
from faults.fate import Fate
from faults.network import Network, Wire
from nightrun import topics
from nightrun.links import Links
from nightrun.runtime.decider import Decider
from nightrun.runtime.postgres.store import Store, load_state
from nightrun.runtime.postgres.stored_links import StoredLinks
from nightrun.runtime.presence import Presence
from nightrun.runtime.runner import Runner, Written
from nightrun.topics import CALENDAR, DEPENDENCIES, GATEWAY, LOCKS
from nightrun_gateway.intake.submissions import Intake
from nightrun_notifier.delivery import Deliverer
from nightrun_notifier.follower import Follower
from nightrun_simulator.forecaster.client import Forecaster
from rules.tangle import knowledge

NOTIFIER = "notifier"
CORES = {
    GATEWAY: nightrun_gateway.rules.CORE,
    CALENDAR: nightrun_calendar.rules.CORE,
    DEPENDENCIES: nightrun_dependencies.rules.CORE,
    LOCKS: nightrun_locks.rules.CORE,
    NOTIFIER: nightrun_notifier.rules.CORE,
}
_PEERS = {
    GATEWAY: [DEPENDENCIES],
    CALENDAR: [DEPENDENCIES, LOCKS],
    DEPENDENCIES: [GATEWAY, CALENDAR, LOCKS],
    LOCKS: [DEPENDENCIES, CALENDAR],
}


class Services:
    def __init__(self, fate: Fate, database: Database, network: Network) -> None:
        self._fate, self._database, self._network = fate, database, network
        self.deciders: dict[str, Decider[Any]] = {}
        self.links: dict[str, Links] = {}
        self.intakes: list[Intake] = []
        """The last is of the newest gateway, which may be down."""

    async def keep_running(self, name: str) -> None:
        async with asyncio.TaskGroup() as instances:
            while True:
                is_gone = asyncio.Event()
                instances.create_task(self._instance(name, is_gone))
                await is_gone.wait()
                await self._fate.pause(0.1, 2, 2, 20)

    async def check_stored(self, name: str) -> None:
        stored = knowledge(await load_state(self._database, CORES[name].state_type, "UTC"))
        differing = [part for part, known in knowledge(self.deciders[name].state).items() if known != stored[part]]
        assert not differing, f"a restart of {name} would change its {differing}"

    async def _instance(self, name: str, is_gone: asyncio.Event) -> None:
        """A frozen one counts as gone, and wakes beside its successor."""
        self._database.epochs[name] += 1
        epoch = self._database.epochs[name]
        self._fate.note(name, f"starts, with epoch {epoch}")
        store = Store(Connection(self._database, self._fate, name, is_gone.set), name, epoch)
        self.deciders[name] = decider = await Decider.load(CORES[name], store, "UTC")
        try:
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(self._follow(decider, store) if name == NOTIFIER else self._runner(decider, store))
                while not self._fate.strikes("crash at any moment", 0.02, name):
                    await self._fate.pause(20)
                raise Crash
        except* Crash as crashes:
            if crashes.subgroup(lambda crash: getattr(crash, "all_is_stored", False)):
                await self.check_stored(name)
        is_gone.set()

    async def _runner(self, decider: Decider[Any], store: Store) -> None:
        fate, name = self._fate, decider.state.service
        self.links[name] = links = Links(name, decider.state.generation, _PEERS[name])
        stored = await StoredLinks.load(store.connection, links)
        presence = Presence(filter(None, map(topics.agent_of, links.by_peer)), fate.now()) if name == LOCKS else None
        runner = Runner(decider, store, stored, Wire(name, self._network, fate), presence)
        if name == GATEWAY:
            self.intakes.append(Intake(runner, self._database, Forecaster()))
        if name == DEPENDENCIES:
            runner.after_commit.append(self._publish_events)
        await runner.run()

    def _publish_events(self, written: Written) -> None:
        for event in written.get("events", ()):
            self._fate.note(DEPENDENCIES, f"{event.job} run {event.run}: {event.type} {event.status} ({event.cause})")
            self._network.send(DEPENDENCIES, NOTIFIER, event.model_dump_json().encode())

    async def _follow(self, decider: Decider[Any], store: Store) -> None:
        async with asyncio.TaskGroup() as tasks:
            follower = Follower(decider, store, Deliverer(store, tasks, finder=None), lambda: None)
            tasks.create_task(self._network.read(NOTIFIER, follower.offer))
            tasks.create_task(follower.run())
