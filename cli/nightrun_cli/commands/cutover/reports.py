"""Turns the rows of another scheduler's reports into the fields of a command."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime
from typing import Any

from pydantic import BaseModel, ValidationError

from nightrun.errors import in_plain_words
from nightrun.formats.history.records import BadLine, GlobalRow, JobRow, Record
from nightrun.messages.reported import ReportedGlobal, ReportedJob
from nightrun.model.status import RESULTS, Status

_MOST_OF_A_JOB = 100
"""Durations. The forecast reads no more."""
_MOST_OF_ALL = 400_000


class Reports:
    """The latest state of each job and global, in whatever order the reports are added."""

    def __init__(self) -> None:
        self._reports: list[dict[str, JobRow]] = []
        self._globals: dict[str, GlobalRow] = {}
        self._durations: defaultdict[str, dict[datetime, float]] = defaultdict(dict)

    def add(self, records: Iterable[Record]) -> None:
        latest: dict[str, JobRow] = {}
        for row in records:
            if isinstance(row, GlobalRow):
                known = self._globals.get(row.name)
                if not (known and known.set_at and row.set_at and row.set_at < known.set_at):
                    self._globals[row.name] = row
                continue
            row.events = None
            _keep_if_later(latest, row)
            if row.status is Status.SUCCESS and row.start and row.end and not row.noexec:
                self._durations[row.job][row.start] = (row.end - row.start).total_seconds()
        self._reports.append(latest)

    def jobs(self) -> list[dict[str, Any]]:
        latest: dict[str, JobRow] = {}
        for report in sorted(self._reports, key=_age):
            for row in report.values():
                _keep_if_later(latest, row)
        return [_fields(ReportedJob, row) for row in latest.values()]

    def globals(self) -> list[dict[str, Any]]:
        return [_fields(ReportedGlobal, row) for row in self._globals.values()]

    def durations(self) -> dict[str, list[list[Any]]]:
        most = max(1, min(_MOST_OF_A_JOB, _MOST_OF_ALL // max(len(self._durations), 1)))
        return {
            job: [[start.isoformat(), seconds] for start, seconds in sorted(samples.items())[-most:]]
            for job, samples in self._durations.items()
        }


def _keep_if_later(latest: dict[str, JobRow], row: JobRow) -> None:
    before = (known := latest.get(row.job)) and (known.end or known.start)
    if not (before and (time := row.end or row.start) and time < before):
        latest[row.job] = row


def _age(report: dict[str, JobRow]) -> tuple[float, bool]:
    """A hold has no time of its own, so a report is dated by its latest run. A bare list of results gives way."""
    times = (time.timestamp() for row in report.values() if (time := row.end or row.start))
    return max(times, default=float("inf")), any(row.status not in RESULTS or row.noexec for row in report.values())


def _fields(model: type[BaseModel], row: Record) -> dict[str, Any]:
    try:
        checked = model.model_validate({name: getattr(row, name) for name in model.model_fields})
    except ValidationError as error:
        raise BadLine(row.place, in_plain_words(error)) from None
    return checked.model_dump(mode="json", exclude_defaults=True)
