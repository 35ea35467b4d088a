"""Reads the output of `autorep -J`, with or without -d, and of `autorep -G`.

Lines are recognised by what they hold and not by their columns, whose widths differ between versions and overflow.
"""

import re
from collections.abc import Iterable, Iterator
from zoneinfo import ZoneInfo

from nightrun.formats.common.source import Place, Source
from nightrun.formats.history.records import BadLine, EventRow, GlobalRow, JobRow, Record
from nightrun.formats.history.statuses import STATUSES, status_of
from nightrun.formats.history.times import Clock, DateOrder, Readings, span
from nightrun.model.status import IN_LINE, RESULTS

_DATE = r"(?:\d{4}[/.-]\d\d[/.-]\d\d|\d\d?[/.-]\d\d?[/.-]\d{2,4})"
_TIME = rf"(?:{_DATE}\s+\d\d?:\d\d(?::\d\d)?|-{{3,}})"
_JOB = re.compile(
    rf"(?P<indent>\s*)(?P<job>\S+?)(?:\s+|(?=\d\d/\d\d/\d{{4}}\s|-----\s))(?P<start>{_TIME})\s*(?P<end>{_TIME})\s*"
    r"(?P<status>[A-Za-z_]+(?:/[A-Za-z_]+|/-?\d+)?)"
    r"(?:\s*(?P<run>\d+)\s*/\s*(?P<tries>\d+)(?:\s+(?:\d+/)?(?P<last>-?\d+))?)?"
)
_EVENT = re.compile(
    rf"\s*(?P<name>\[[^\]]+\]|[A-Z_/]+)\s*(?P<at>{_TIME})\s+(?P<try>\d+)\s+(?P<state>[A-Z]{{2}})"
    rf"(?:\s+{_TIME})?(?:\s*(?P<machine>\S.*))?"
)
_GLOBAL = re.compile(rf"\s*(?P<name>\S+)\s(?P<value>.*?)(?P<at>(?:\d\d/\d\d/\d{{4}}\s+\d\d:\d\d:\d\d|(?<=\s){_TIME}))")
_HEADING = re.compile(
    r"\s*(?:(?P<jobs>Job\sName\s+Last\sStart)|(?P<globals>Global\sName\s+Value)|(?P<events>Status/\[Event\]))",
    re.IGNORECASE,
)
_NOISE = re.compile(r"[\s_=-]*|\s*\[\*+\sALARM\s\*+\]|CAUAJM_(?:[IW]_\d+|E_50027)\b.*")
_PROMPT = re.compile(r"(?:\(\S+\) )?(?:\[[^\]]*\] ?|PS [^>]*|\S*)[$#>%](?:\s.*)?|(?:\S*[>+] ?)?autorep\s+-.*")
_LIKE_A_ROW = re.compile(rf"\s*[\w.#\[\]-]*\w\]?\s+(?:\d+/\d|-----\s)|.*{_TIME}\s+{_TIME}\s+[A-Z]{{2}}\b")


def is_autorep(line: str) -> bool:
    return bool(_HEADING.match(line) or _JOB.fullmatch(line))


def read(lines: Iterable[str], source: Source, zone: ZoneInfo, dates: DateOrder | None = None) -> Iterator[Record]:
    """A job that the report lists twice is given twice."""
    reader = _Reader(Clock(zone, lambda: dates or "month-first"))
    for number, line in enumerate(lines, 1):
        place = Place(source, number)
        try:
            yield from reader.take(place, line.rstrip())
        except ValueError as error:
            raise BadLine(place, str(error)) from None
    reader.refuse_stray_text()
    yield from reader.finish_job()


class _Reader:
    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._job: JobRow | None = None
        """Kept until its events have been read."""
        self._heading = 0
        self._in_globals = False
        self._in_note = False
        self._after_prompt = False
        self._stray: tuple[Place, str] | None = None
        """Text that is a title if a heading follows, and otherwise a fault."""

    def take(self, place: Place, line: str) -> Iterator[Record]:
        if self._stray and len(self._stray[1].split()) == 1 and _JOB.fullmatch(self._stray[1] + line):
            # A name too long for its column has a line to itself.
            (place, name), self._stray = self._stray, None
            line = name + line
        if not self._in_globals and (found := _JOB.fullmatch(line)):
            self._begin_row()
            yield from self.finish_job()
            self._job = self._job_row(place, found)
        elif self._job and (found := _EVENT.fullmatch(line)):
            self._begin_row()
            self._add_event(self._job, place, found)
        elif found := _HEADING.match(line):
            self._stray, self._in_note, self._after_prompt = None, False, False
            self._in_globals = bool(found["globals"])
            if not found["events"]:
                self._heading = place.line
                yield from self.finish_job()
            elif self._job and self._job.events is None:
                self._job.events = []
        elif self._job and self._job.events is not None and (self._in_note or line.lstrip().startswith("<")):
            self._in_note = bool(line) and not line.endswith(">")
            if self._job.events and line:
                self._job.events[-1].notes.append(line.strip().removeprefix("<").removesuffix(">"))
        elif _NOISE.fullmatch(line):
            return
        elif self._in_globals and (found := _GLOBAL.fullmatch(line)):
            self._begin_row()
            at = self._time(found["at"])
            yield GlobalRow(place, found["name"], found["value"].strip(), at[0] if at else None)
        else:
            self._other_text(place, line)

    def finish_job(self) -> Iterator[JobRow]:
        if job := self._job:
            self._job = None
            yield job

    def refuse_stray_text(self) -> None:
        if self._stray:
            raise self._bad(*self._stray)

    def _begin_row(self) -> None:
        self.refuse_stray_text()
        self._in_note = self._after_prompt = False

    def _other_text(self, place: Place, line: str) -> None:
        if line.startswith("CAUAJM_E_"):
            raise ValueError(f"autorep failed, so the report is not whole: {line[:200]!r}")
        if _LIKE_A_ROW.match(line):
            raise self._bad(place, line)
        if _PROMPT.fullmatch(line):
            self.refuse_stray_text()
            self._after_prompt = True
        elif not self._after_prompt:
            self._stray = self._stray or (place, line)

    def _bad(self, place: Place, line: str) -> BadLine:
        wanted = "a global's name, value and time" if self._in_globals else "a job's name, start, end and status"
        if self._job and self._job.events is not None:
            wanted += ", or an event with its time and try"
        return BadLine(place, f"expected {wanted}, as autorep prints them, but found {' '.join(line.split())[:200]!r}")

    def _time(self, text: str) -> Readings | None:
        return None if text.startswith("-") else self._clock.read(text)

    def _job_row(self, place: Place, found: re.Match[str]) -> JobRow:
        status, noexec, code = status_of(found["status"])
        start, end, in_doubt = span(self._time(found["start"]), self._time(found["end"]))
        if start and end and end < start:
            # The end is that of the run before, or the result was set by hand.
            start, end = (None, end) if status in RESULTS else (start, None)
        # While a job is queued, the last column is its priority.
        if code is None and found["last"] and end and status not in IN_LINE:
            code = int(found["last"])
        run, tries, depth = int(found["run"] or 0) or None, int(found["tries"] or 0), len(found["indent"])
        return JobRow(
            place, found["job"], status, start, end, code, noexec, run, tries, depth, in_doubt, heading=self._heading
        )

    def _add_event(self, job: JobRow, place: Place, found: re.Match[str]) -> None:
        if not (readings := self._time(found["at"])):
            raise ValueError("this event has no time")
        events = job.events = job.events or []
        possible = [at for at in readings if not events or at >= events[-1].at] or readings
        name = found["name"].strip("[]* ").upper()
        status = None if found["name"].startswith("[") else STATUSES.get(name.partition("/")[0])
        done, machine = found["state"] == "PD", found["machine"] or ""
        events.append(EventRow(place, name, status, possible[0], int(found["try"]), done, machine, len(possible) > 1))
