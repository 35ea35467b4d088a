"""Which jobs are in which box, and which wait for which. It is read again only when the definitions have changed."""

import asyncio
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple, NoReturn

import asyncpg

from nightrun.model.condition_parser import parse_condition
from nightrun.model.conditions import JobTest, tests
from nightrun.model.nesting import boxes_around
from nightrun.runtime.postgres.database import UNAVAILABLE, Pool
from nightrun_queries.definitions import read_revision

_JOBS = """
    SELECT name, box, coalesce(type = 'box', false), condition, labels ->> 'application', labels ->> 'group'
    FROM gateway.definitions, json_to_record(body) job (box text, type text, condition text, labels json)
    WHERE kind = 'jobs' ORDER BY origin ->> 'file', (origin ->> 'line')::int, name
"""
_HAS_TEAMS = "SELECT EXISTS (SELECT FROM gateway.definitions WHERE kind = 'teams')"
_LOOK_EVERY = 2.0
_OPENING = re.compile(r"""\([\s"]*([\w.#-]*)""")


class Entry(NamedTuple):
    name: str
    box: str | None = None
    is_box: bool = False
    condition: str | None = None
    application: str | None = None
    group: str | None = None


class Outline:
    def __init__(self, entries: Iterable[Entry], revision: int | None = None) -> None:
        self.revision = revision
        self.jobs = {entry.name: entry for entry in entries}
        self.members: defaultdict[str | None, list[str]] = defaultdict(list)
        for entry in self.jobs.values():
            self.members[entry.box if entry.box in self.jobs else None].append(entry.name)

    def tests_of(self, name: str) -> list[JobTest]:
        if not (entry := self.jobs.get(name)) or not entry.condition:
            return []
        return [test for test in tests(parse_condition(entry.condition).condition) if isinstance(test, JobTest)]

    def awaited_by(self, name: str) -> list[str]:
        return [test.subject for test in self.tests_of(name)]

    def dependants_of(self, name: str) -> list[str]:
        likely = self._by_word.get(_OPENING.findall(f"({name}")[0], ())
        return [other for other in dict.fromkeys(likely) if name in self.awaited_by(other)]

    @cached_property
    def _by_word(self) -> dict[str, list[str]]:
        """The jobs in whose conditions it follows a bracket. To parse them all would take ten times as long."""
        found = defaultdict(list)
        for entry in self.jobs.values():
            for word in _OPENING.findall(entry.condition) if entry.condition else ():
                found[word].append(entry.name)
        return dict(found)

    def within(self, box: str) -> Iterator[str]:
        """The box, then each member followed by its own."""
        pending = [box]
        while pending:
            yield (name := pending.pop())
            pending += reversed(self.members.get(name, ()))

    @cached_property
    def groups(self) -> list[list[str]]:
        """Each top-level job, with all that is within it."""
        return [list(self.within(top)) for top in self.members.get(None, ())]

    def around(self, name: str) -> Iterator[str]:
        """Its boxes, from the innermost."""
        return iter(boxes_around(self.jobs[name], self.jobs.get) if name in self.jobs else ())


class LiveOutline:
    def __init__(self, pool: Pool) -> None:
        self._pool = pool
        self._kept: Outline | None = None
        self._one_at_a_time = asyncio.Lock()

    async def current(self) -> Outline:
        # The revision is read first, so what is kept is never older than its number.
        revision = await read_revision(self._pool)
        async with self._one_at_a_time:  # A page asks for all its parts at once.
            if not (self._kept and self._kept.revision == revision):
                rows = await self._pool.fetch(_JOBS)
                self._kept = await asyncio.to_thread(Outline, map(Entry._make, rows), revision)
            return self._kept

    async def keep_ready(self) -> NoReturn:
        """For as long as there are teams. Each of their requests needs it, even one about a single job."""
        while True:
            with suppress(*UNAVAILABLE, asyncpg.PostgresError):  # A request will report it.
                if await self._pool.fetchval(_HAS_TEAMS):
                    await self.current()
            await asyncio.sleep(_LOOK_EVERY)
