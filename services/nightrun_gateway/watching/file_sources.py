"""Tells dependencies which files wait in the folders of chains."""

import asyncio
import time
from datetime import UTC, datetime
from pathlib import Path

from pydantic_core import from_json

from nightrun.messages.services import FilesFound
from nightrun.model.chain import Chain, FileSource
from nightrun.runtime.postgres.database import Pool
from nightrun.runtime.runner import Written
from nightrun_gateway.intake.submissions import Intake
from nightrun_gateway.rules.folders import problem_of
from nightrun_gateway.rules.listings import key_of
from nightrun_gateway.watching.arrivals import MAX_FILES, Arrivals
from nightrun_gateway.watching.matching import BadPatternError
from nightrun_gateway.watching.watch import Watch

_PAUSE_AFTER_BAD_PATTERN = 30.0
_MOST_NAMED = 10
_CHAINS = """
SELECT name, body::text, origin ->> 'file' FROM gateway.definitions
WHERE kind = 'chains' AND body -> 'files' IS NOT NULL"""


class SourceWatch(Watch):
    pause = 1.0

    def __init__(self, chain: str, source: FileSource, defined_in: str, pool: Pool, intake: Intake) -> None:
        super().__init__(str(Path(defined_in).parent / source.folder), chain)
        self._chain, self._source, self._pool, self._intake = chain, source, pool, intake
        self._arrivals: Arrivals | None = None
        self._sent: dict[str, str] | None = None

    async def step(self) -> None:
        arrivals = self._arrivals = self._arrivals or await self._resume()
        try:
            listing = await self.look(lambda: arrivals.look(time.monotonic()))
        except OSError as error:
            self.report([self.problem("unreadable", f"cannot be read: {(error.strerror or str(error)).lower()}")])
            return
        except BadPatternError as error:
            self.report([self.problem("bad-regex", f"chain {self._chain}: {error}")])
            await asyncio.sleep(_PAUSE_AFTER_BAD_PATTERN)
            return
        if listing.files != self._sent:
            await self._intake.take([FilesFound(chain=self._chain, source=self._source, files=listing.files)])
            self._sent, self.loaded_at = listing.files, datetime.now(UTC)
        problems = []
        if listing.waiting:
            message = f"it holds more than the {MAX_FILES:,} files or 1 MB of paths that can have orders at once"
            problems.append(self.problem("too-many-files", f"{message}; the others wait until some are removed"))
        if listing.misnamed:
            problems.append(self.problem("encoding", "a file whose name is not UTF-8 makes no order: rename it"))
        for path in listing.unclosed[:_MOST_NAMED]:
            problems.append(
                problem_of(path, "being-written", "it makes no order until its writer closes it", 0, "warning")
            )
        self.report(problems)

    async def _resume(self) -> Arrivals:
        """Without the last listing, a file that has its order would seem gone until it had held still again."""
        query = "SELECT files FROM gateway.listings WHERE chain = $1 AND source = $2"
        listed = await self._pool.fetchval(query, self._chain, key_of(self._source))
        return Arrivals(self.folder, self._source.regex, listed or {})


class FileSources:
    """Keeps a watch on each source of each chain."""

    def __init__(self, pool: Pool, intake: Intake) -> None:
        self._pool, self._intake = pool, intake
        self._running: dict[str, list[tuple[SourceWatch, asyncio.Task[None]]]] = {}
        self._redefined: set[str] = set()
        self._woken = asyncio.Event()

    def watches(self) -> list[Watch]:
        return [watch for chain in sorted(self._running) for watch, _ in self._running[chain]]

    def notice(self, written: Written) -> None:
        self._redefined.update(row.name for row in written.get("definitions", ()) if row.kind == "chains")
        for revision in written.get("revisions", ()):
            self._redefined.update(revision.content.removed.get("chains", ()) if revision.accepted else ())
        if self._redefined:
            self._woken.set()

    async def run(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            while True:
                self._woken.clear()
                while self._redefined:
                    for _, task in self._running.pop(self._redefined.pop(), ()):
                        task.cancel()
                for name, body, file in await self._pool.fetch(_CHAINS):
                    if name not in self._running:
                        sources = dict.fromkeys(Chain.model_validate(from_json(body)).files)
                        watches = [SourceWatch(name, source, file, self._pool, self._intake) for source in sources]
                        self._running[name] = [(watch, tasks.create_task(watch.run())) for watch in watches]
                await self._woken.wait()
