"""All the folders that the gateway watches."""

import asyncio
import json
from collections.abc import Sequence
from contextlib import suppress

from nightrun.reports.folders import FolderReport
from nightrun.runtime.postgres.database import Pool
from nightrun.runtime.runner import Written
from nightrun_gateway.intake.change_lock import ChangeLock
from nightrun_gateway.intake.relay import Relay
from nightrun_gateway.intake.submissions import Intake
from nightrun_gateway.watching.estate import StoredEstate
from nightrun_gateway.watching.file_sources import FileSources
from nightrun_gateway.watching.hot_folder import HotFolder
from nightrun_queries.folders import FOLDER_REPORTS

_FIRST_LOAD_SECONDS = 60.0
_SHARE_EVERY = 1.0


class Folders:
    def __init__(self, live: Sequence[str], pool: Pool, intake: Intake, change_lock: ChangeLock, zone: str) -> None:
        self._pool = pool
        self._estate, self._sources = StoredEstate(pool), FileSources(pool, intake)
        self._hot = [
            HotFolder(folder, set(live) - {folder}, self._estate, intake, change_lock, zone) for folder in live
        ]

    def reports(self) -> list[FolderReport]:
        return [watch.as_report() for watch in (*self._hot, *self._sources.watches())]

    async def _share(self, relay: Relay) -> None:
        """Keeps the reports where the other gateways read them, and the amendments where the next one does."""
        shared, stored = None, None
        while True:
            if shared != (shared := self.reports()):
                await relay.write("UPDATE gateway.folders SET reports = $1", FOLDER_REPORTS.dump_json(shared).decode())
            if stored != (stored := {folder.folder: folder.amended for folder in self._hot}):
                await relay.write("UPDATE gateway.folders SET amended = $1", json.dumps(stored))
            await asyncio.sleep(_SHARE_EVERY)

    def notice(self, written: Written) -> None:
        self._estate.notice(written)
        self._sources.notice(written)

    async def run(self, relay: Relay) -> None:
        amended = json.loads(await self._pool.fetchval("SELECT amended FROM gateway.folders"))
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._share(relay))
            tasks.create_task(self._sources.run())
            for folder in self._hot:
                folder.amended = amended.get(folder.folder, {})
                tasks.create_task(folder.run())

    async def first_loads(self) -> None:
        """Waits until each hot folder is loaded, or has a problem to show."""
        with suppress(TimeoutError):
            async with asyncio.timeout(_FIRST_LOAD_SECONDS):
                for folder in self._hot:
                    await folder.has_reported.wait()
