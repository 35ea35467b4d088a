"""Merges files of history, in any order and of any length, into one timeline. A scratch database does the sorting."""

import hashlib
import pickle
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from itertools import groupby, pairwise
from operator import itemgetter
from pathlib import Path
from zoneinfo import ZoneInfo

from nightrun.errors import NightrunError
from nightrun.formats.common.source import Source
from nightrun.formats.history.reader import read
from nightrun.formats.history.records import GlobalRow, JobRow
from nightrun.formats.history.times import DateOrder
from nightrun.model.job import Job
from nightrun_simulator.replay.report import Input
from nightrun_simulator.replay.steps import ALWAYS, FOR_EVER, Kind, Outline, Step, sighting_of, steps_of

OLDEST_JUDGED = timedelta(days=7)
"""A summary also lists jobs that last ran years ago. Runs so long before the first report only give the state."""
_LONGEST_GAP = timedelta(days=1)
_HIGHEST_RUN = 2**63 - 1
"""That SQLite can store."""
_CSV = 0
"""Stands for a report's number."""


def input_of(path: Path) -> Input:
    with path.open("rb") as file:
        return Input(Source.at(path).name, hashlib.file_digest(file, "sha256").hexdigest(), file.tell())


class History:
    def __init__(
        self, paths: Sequence[Path], defined: Mapping[str, Job], zone: ZoneInfo, dates: DateOrder | None = None
    ) -> None:
        self.outlines: dict[str, Outline] = {}
        self.begin, self.end = FOR_EVER, ALWAYS
        self.globals: dict[str, datetime] = {}
        """When each was last set."""
        self._spans: list[tuple[datetime, datetime]] = []
        self._reports, self._defined = 0, defined
        self._database = sqlite3.connect("")  # On disk, and deleted when it is closed.
        self._database.executescript("""
            CREATE TABLE sightings (job TEXT, report INTEGER, latest REAL, content BLOB);
            CREATE TABLE steps (at REAL, content BLOB);
            CREATE TABLE runs (number INTEGER PRIMARY KEY);
            CREATE TABLE ranks (number INTEGER PRIMARY KEY, rank INTEGER);
        """)
        for path in paths:
            if path.exists() and not path.is_file():
                raise NightrunError(f"{path} is not a file: the history must be saved in files")
            self._read(path, zone, dates)
        self._merge()
        self.gaps = list(self._gaps())
        """Whole days that no file covers."""

    def instants(self) -> Iterator[tuple[datetime, list[Step]]]:
        rows = self._database.execute("SELECT content FROM steps ORDER BY at, rowid")
        for at, steps in groupby((pickle.loads(content) for (content,) in rows), key=itemgetter(0)):
            yield at, list(steps)

    def close(self) -> None:
        self._database.close()

    def _read(self, path: Path, zone: ZoneInfo, dates: DateOrder | None) -> None:
        """A file may hold several reports. The next begins at the heading above a job that is listed differently."""
        self._reports += 1
        listed: dict[str, object] = {}
        below_heading: dict[str, object] = {}
        heading, rows_below, first, last = None, 0, FOR_EVER, ALWAYS
        for row in read(path, zone, dates):
            if isinstance(row, GlobalRow):
                self._add_global(row)
                continue
            if row.heading != heading:
                listed |= below_heading
                heading, below_heading, rows_below = row.heading, {}, 0
            if heading is not None:
                state = row.status, row.start, row.end
                if below_heading.get(row.job, state) != state:
                    self._reports, listed, below_heading, rows_below = self._reports + 1, {}, {}, 0
                elif listed.get(row.job, state) != state:
                    self._reports, listed = self._reports + 1, {}
                    self._database.execute(
                        "UPDATE sightings SET report = ? WHERE rowid > last_insert_rowid() - ?",
                        (self._reports, rows_below),
                    )
                below_heading[row.job], rows_below = state, rows_below + 1
            if latest := self._add_job(row):
                first, last = min(first, row.start or latest), max(last, latest)
        if first <= last:
            self._spans.append((first, last))

    def _add_job(self, row: JobRow) -> datetime | None:
        job = self._defined.get(row.job)
        sighting = sighting_of(row, is_member=bool(row.depth or (job and job.box)))
        if sighting.tries and (number := sighting.tries[0].run) and number <= _HIGHEST_RUN:
            self._database.execute("INSERT OR IGNORE INTO runs VALUES (?)", (number,))
        latest, report = max(sighting.times, default=None), _CSV if row.heading is None else self._reports
        self._database.execute(
            "INSERT INTO sightings VALUES (?, ?, ?, ?)",
            (row.job, report, latest and latest.timestamp(), pickle.dumps(sighting)),
        )
        return latest

    def _add_global(self, row: GlobalRow) -> None:
        at = row.set_at or ALWAYS
        self.globals[row.name] = max(at, self.globals.get(row.name, at))
        self._add_steps([Step(at, row.name, Kind.GLOBAL, row.value)])

    def _add_steps(self, steps: Sequence[Step]) -> None:
        rows = ((step.at.timestamp(), pickle.dumps(step)) for step in steps)
        self._database.executemany("INSERT INTO steps VALUES (?, ?)", rows)

    def _has_all_runs(self, first: int, last: int) -> bool:
        """AutoSys gives the next number to each start of a job that is in no box, so a hidden run leaves a gap."""
        if not first < last <= _HIGHEST_RUN:
            return False
        query = "SELECT max(rank) - min(rank) FROM ranks WHERE number IN (?, ?)"
        return bool(self._database.execute(query, (first, last)).fetchone()[0] == last - first)

    def _merge(self) -> None:
        self._database.execute("INSERT INTO ranks SELECT number, row_number() OVER (ORDER BY number) FROM runs")
        # A report does not say when it was made. That was no earlier than the latest time in it.
        latest = self._database.execute("SELECT report, max(latest) FROM sightings GROUP BY report")
        taken = {report: datetime.fromtimestamp(at, UTC) for report, at in latest if at is not None}
        oldest = ALWAYS if _CSV in taken else min(taken.values(), default=FOR_EVER) - OLDEST_JUDGED
        rows = self._database.execute("SELECT job, report, content FROM sightings ORDER BY job")
        for job, of_job in groupby(rows, key=itemgetter(0)):
            sightings = (
                (FOR_EVER if report == _CSV else taken.get(report, ALWAYS), pickle.loads(content))
                for _, report, content in of_job
            )
            self.outlines[job], steps = steps_of(job, sightings, self._has_all_runs)
            for recorded in filter(None, (step.recorded for step in steps)):
                self.begin = min(self.begin, recorded.start if recorded.start >= oldest else FOR_EVER)
                self.end = max(self.end, recorded.end or recorded.start)
            self._add_steps(steps if job in self._defined else [step for step in steps if step.kind is Kind.START])
        if self.begin > self.end:
            raise NightrunError("the history has no run, so there is nothing to compare")

    def _gaps(self) -> Iterator[tuple[datetime, datetime]]:
        covered = ALWAYS
        for (_, end), (start, _) in pairwise(sorted(self._spans)):
            if start - (covered := max(covered, end)) > _LONGEST_GAP:
                yield covered, start
