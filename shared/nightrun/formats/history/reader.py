"""Reads a file of history line by line, in whichever of the forms it is."""

import re
from collections.abc import Iterator
from functools import cache
from itertools import chain, islice
from pathlib import Path
from zoneinfo import ZoneInfo

from nightrun.formats.common.source import Place, Source
from nightrun.formats.history import autorep, table
from nightrun.formats.history.records import BadLine, Record
from nightrun.formats.history.times import Clock, DateOrder

_LONGEST_TITLE = 100
"""How many lines may come before the first heading."""
_LONGEST_LINE = 20_000
_TERMINAL_CODE = re.compile(r"\x1b(?:\[[0-9;?]*[A-Za-z]|\][^\x07]*\x07)")
"""Colours and window titles, which the log of a terminal has."""
_NOT_TEXT = re.compile("[\0\udc80-\udcff]")


def read(path: Path, zone: ZoneInfo, dates: DateOrder | None = None) -> Iterator[Record]:
    """Raises BadLine when it comes to a fault, so read to the end before you act on any record."""
    source = Source.at(path)
    lines = _lines(path, source)
    title: list[str] = []
    for line in islice(lines, _LONGEST_TITLE):
        title.append(line)
        if autorep.is_autorep(line.rstrip()):
            return autorep.read(chain(title, lines), source, zone, dates)
        if header := table.header_in(line, Place(source, len(title))):
            break
    else:
        first = next((number for number, line in enumerate(title, 1) if line.strip()), 0)
        cause = "this is neither a report of autorep nor CSV with the header job,start,end,status"
        raise BadLine(Place(source, first), cause if first else "the file is empty")

    @cache
    def order() -> DateOrder | None:
        # A pipe cannot be read a second time.
        if dates or not path.is_file():
            return dates
        return table.date_order(islice(_lines(path, source), header.line, None), source, header)

    return table.read(lines, source, header, Clock(zone, order))


def _lines(path: Path, source: Source) -> Iterator[str]:
    try:
        with path.open(encoding="utf-8", errors="surrogateescape") as file:
            for number, line in enumerate(iter(lambda: file.readline(_LONGEST_LINE), ""), 1):
                if _NOT_TEXT.search(line):
                    raise BadLine(Place(source, number), "this line is not UTF-8 text: save the file as UTF-8")
                if len(line) == _LONGEST_LINE:
                    raise BadLine(Place(source, number), f"this line has {_LONGEST_LINE:,} characters or more")
                # Files that were joined with `cat` have a byte-order mark at each seam.
                yield _TERMINAL_CODE.sub("", line.removeprefix("\ufeff"))
    except OSError as error:
        raise BadLine(Place(source), f"cannot be read: {(error.strerror or str(error)).lower()}") from None
