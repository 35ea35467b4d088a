"""What outlives the executor: its links, its outbox and its tries. Nothing counts until `commit`."""

import json
import sqlite3
import time
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from pathlib import Path

from pydantic import TypeAdapter

from nightrun.errors import NightrunError
from nightrun.links import Links, Position
from nightrun.messages.agent import Ended, Start
from nightrun.messages.base import Message
from nightrun.topics import DEPENDENCIES, LOCKS
from nightrun_executor.tries import Launch, LaunchedTry, Output, Part, Try

VERSION = 1
_PEERS = (LOCKS, DEPENDENCIES)
_LAUNCH: TypeAdapter[Launch | None] = TypeAdapter(Launch | None)

# A short log is soon overwritten in place, and then a sync has no file size to update.
_SETTINGS = """
PRAGMA locking_mode = EXCLUSIVE;
PRAGMA journal_mode = WAL;
PRAGMA synchronous = FULL;
PRAGMA wal_autocheckpoint = 256;
PRAGMA cache_size = -512;
"""
_SCHEMA = """
BEGIN;
CREATE TABLE journal (generation INTEGER NOT NULL);
CREATE TABLE links (peer TEXT PRIMARY KEY, sent INTEGER NOT NULL, generation INTEGER, received INTEGER) WITHOUT ROWID;
CREATE TABLE outbox (peer TEXT, number INTEGER, line TEXT NOT NULL, PRIMARY KEY (peer, number)) WITHOUT ROWID;
CREATE TABLE tries (id TEXT NOT NULL UNIQUE, job TEXT NOT NULL, run INTEGER NOT NULL, launch BLOB, start TEXT NOT NULL);
CREATE TABLE finished (
    id TEXT PRIMARY KEY, at REAL NOT NULL, owner TEXT, parts TEXT, job TEXT NOT NULL, ended TEXT
) WITHOUT ROWID;
CREATE INDEX by_age ON finished (at);
INSERT INTO journal VALUES ({generation});
PRAGMA user_version = {version};
COMMIT;
"""


class Journal:
    def __init__(self, path: Path, peer: str, seat: str) -> None:
        self._db = sqlite3.connect(path)
        self._db.executescript(_SETTINGS)
        (version,) = self._db.execute("PRAGMA user_version").fetchone()
        if version == 0:
            self._db.executescript(_SCHEMA.format(generation=time.time_ns() // 1000, version=VERSION))
        elif version > VERSION:
            raise NightrunError(f"{path} was written by a newer Nightrun: upgrade this agent")
        (generation,) = self._db.execute("SELECT generation FROM journal").fetchone()
        self.links = Links(peer, generation, _PEERS, seat)
        for other, sent, *received in self._db.execute("SELECT * FROM links").fetchall():
            kept = self._db.execute("SELECT line FROM outbox WHERE peer = ? ORDER BY number", (other,))
            position = None if received[0] is None else Position(*received)
            self.links.restore(other, sent, (line for (line,) in kept), position)
        self._stored = {other: self._progress(other) for other in _PEERS}

    def send(self, peer: str, message: Message) -> int:
        number, line = self.links.queue(peer, message, time.monotonic())
        self._db.execute("INSERT INTO outbox VALUES (?, ?, ?)", (peer, number, line))
        return number

    def knows(self, try_id: str) -> bool:
        query = "SELECT 1 FROM tries WHERE id = ?1 UNION ALL SELECT 1 FROM finished WHERE id = ?1"
        return self._db.execute(query, (try_id,)).fetchone() is not None

    def add(self, entry: Try, start: Start) -> None:
        row = (entry.id, entry.job, entry.run, start.model_dump_json(exclude_none=True))
        self._db.execute("INSERT INTO tries (id, job, run, start) VALUES (?, ?, ?, ?)", row)

    def update(self, entry: Try) -> None:
        stored = _LAUNCH.dump_json(entry.launch if isinstance(entry, LaunchedTry) else None, by_alias=True)
        self._db.execute("UPDATE tries SET launch = ? WHERE id = ?", (stored, entry.id))

    def start_of(self, try_id: str) -> Start:
        (start,) = self._db.execute("SELECT start FROM tries WHERE id = ?", (try_id,)).fetchone()
        return Start.model_validate_json(start)

    def unfinished(self) -> list[Try]:
        entries: list[Try] = []
        for try_id, job, run, stored in self._db.execute("SELECT id, job, run, launch FROM tries ORDER BY rowid"):
            launch = _LAUNCH.validate_json(stored or "null")
            entries.append(LaunchedTry(try_id, job, run, launch) if launch else Try(try_id, job, run))
        return entries

    def finish(self, entry: Try, output: Output, ended: Ended | None) -> None:
        """A try that is handed back has no `ended`."""
        parts = json.dumps({stream: asdict(part) for stream, part in output.parts.items()})
        row = (
            entry.id,
            time.time(),
            output.owner,
            parts,
            entry.job,
            ended and ended.model_dump_json(exclude_none=True),
        )
        self._db.execute("DELETE FROM tries WHERE id = ?", (entry.id,))
        self._db.execute("INSERT INTO finished VALUES (?, ?, ?, ?, ?, ?)", row)

    def ends(self, since: float, try_ids: Iterable[str]) -> Iterator[tuple[str, Ended]]:
        """Of those tries and of all since that time, oldest first, each with its job."""
        query = """
            SELECT job, ended FROM finished
            WHERE (at >= ? OR id IN (SELECT value FROM json_each(?))) AND ended IS NOT NULL ORDER BY at
        """
        for job, ended in self._db.execute(query, (since, json.dumps(list(try_ids)))):
            yield job, Ended.model_validate_json(ended)

    def job_of(self, try_id: str) -> str | None:
        query = "SELECT job FROM tries WHERE id = ?1 UNION ALL SELECT job FROM finished WHERE id = ?1"
        return next((job for (job,) in self._db.execute(query, (try_id,))), None)

    def output_of(self, try_id: str) -> Output | None:
        """None unless the try has finished."""
        row = self._db.execute("SELECT owner, parts FROM finished WHERE id = ?", (try_id,)).fetchone()
        if row is None:
            return None
        return Output(row[0], {stream: Part(**part) for stream, part in json.loads(row[1]).items()})

    def finished_before(self, cutoff: float, most: int) -> list[str]:
        return [row[0] for row in self._db.execute("SELECT id FROM finished WHERE at < ? LIMIT ?", (cutoff, most))]

    def forget(self, try_ids: list[str]) -> None:
        self._db.executemany("DELETE FROM finished WHERE id = ?", zip(try_ids))

    def commit(self) -> None:
        for peer, stored in self._stored.items():
            sent, acknowledged, received = self._stored[peer] = self._progress(peer)
            if (sent, acknowledged, received) != stored:
                self._db.execute("REPLACE INTO links VALUES (?, ?, ?, ?)", (peer, sent, *(received or (None, None))))
            if acknowledged != stored[1]:
                self._db.execute("DELETE FROM outbox WHERE peer = ? AND number <= ?", (peer, acknowledged))
        self._db.commit()

    def close(self) -> None:
        self._db.close()

    def _progress(self, peer: str) -> tuple[int, int, Position | None]:
        link = self.links.link(peer)
        return link.sent, link.acknowledged, link.received
