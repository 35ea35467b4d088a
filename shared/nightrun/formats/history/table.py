"""Reads runs from CSV with the columns job, start, end, status and, if it is there, exit_code."""

import csv
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from nightrun.formats.common.source import Place, Source
from nightrun.formats.history.records import BadLine, JobRow
from nightrun.formats.history.statuses import status_of
from nightrun.formats.history.times import Clock, DateOrder, Readings, order_shown_by, span
from nightrun.model.status import RESULTS

_NEEDED = ("job", "start", "end", "status")
_COLUMNS = {
    **{name: name for name in _NEEDED},
    "jobname": "job",
    "starttime": "start",
    "endtime": "end",
    "exitcode": "exit_code",
}
_NOTHING = re.compile(r"-*|null|none|n/?a|#n/a|nan|\\N", re.IGNORECASE)
_WHOLE_NUMBER = re.compile(r"([+-]?[0-9]{1,10})(?:[.,]0+)?")


@dataclass(frozen=True)
class Header:
    line: int
    delimiter: str
    columns: list[str | None]


def header_in(line: str, place: Place) -> Header | None:
    for delimiter in ",;\t|":
        columns = _columns(line.split(delimiter))
        if len(set(columns) - {None}) < 2:
            continue
        if missing := [name for name in _NEEDED if name not in columns]:
            raise BadLine(place, f"the header has no column {missing[0]}: it needs {', '.join(_NEEDED)}")
        if twice := [name for name in columns if name and columns.count(name) > 1]:
            raise BadLine(place, f"the header has two columns for {twice[0]}")
        return Header(place.line, delimiter, columns)
    return None


def read(lines: Iterable[str], source: Source, header: Header, clock: Clock) -> Iterator[JobRow]:
    """The lines are those after the header."""
    for place, cells in _rows(lines, source, header):
        try:
            yield _job_row(place, cells, clock)
        except ValueError as error:
            raise BadLine(place, str(error)) from None


def date_order(lines: Iterable[str], source: Source, header: Header) -> DateOrder | None:
    """As shown by the first date with a day above 12."""
    times = (cells[column] for _, cells in _rows(lines, source, header) for column in ("start", "end"))
    return next(filter(None, map(order_shown_by, times)), None)


def _columns(titles: list[str]) -> list[str | None]:
    return [_COLUMNS.get(re.sub(r"[\W_]", "", title).lower()) for title in titles]


def _rows(lines: Iterable[str], source: Source, header: Header) -> Iterator[tuple[Place, dict[str, str]]]:
    rows, columns = (
        csv.reader(lines, delimiter=header.delimiter, skipinitialspace=header.delimiter != "\t"),
        header.columns,
    )
    place = Place(source, header.line + 1)
    try:
        for row in rows:
            cells = {name: cell.strip() for name, cell in zip(columns, row, strict=False) if name}
            if not any(map(str.strip, row)):
                pass
            elif not any(map(str.isdigit, cells.get("start", ""))) and set(_NEEDED) <= set(again := _columns(row)):
                columns = again
            elif missing := [name for name in _NEEDED if name not in cells]:
                raise BadLine(place, f"this row has no {missing[0]}: it has {len(row)} of {len(columns)} columns")
            elif any(map(str.strip, row[len(columns) :])):
                raise BadLine(place, f"this row has {len(row)} columns, but the header has {len(columns)}")
            elif any("\n" in cell and cell.count(header.delimiter) >= len(_NEEDED) for cell in row):
                raise BadLine(place, "a quotation mark in this row is not closed")
            else:
                yield place, cells
            place = Place(source, header.line + rows.line_num + 1)
    except csv.Error as error:
        raise BadLine(place, f"this is not CSV: {error}") from None


def _job_row(place: Place, cells: dict[str, str], clock: Clock) -> JobRow:
    def time(column: str) -> Readings | None:
        return None if _NOTHING.fullmatch(cells[column]) else clock.read(cells[column])

    if not cells["job"]:
        raise ValueError("this row names no job")
    status, noexec, code = status_of(cells["status"])
    start, end, in_doubt = span(time("start"), time("end"))
    if start and end and end < start:
        raise ValueError(f"the end, {cells['end']}, is before the start, {cells['start']}")
    if start and not end and status in RESULTS:
        raise ValueError(f"a run with the status {status} needs an end")
    if not _NOTHING.fullmatch(text := cells.get("exit_code", "")):
        if not (number := _WHOLE_NUMBER.fullmatch(text)):
            raise ValueError(f"the exit code {text!r} is not a whole number")
        code = int(number[1])
    return JobRow(place, cells["job"], status, start, end, code, noexec, in_repeated_hour=in_doubt)
