"""Splits an export into its calendars and cycles."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

from nightrun.formats.common.source import Fault

HEADS = ("calendar", "cycle", "extended_calendar", "ext_calendar")
ROW = "row"
_KEY = re.compile(r"([A-Za-z_][\w-]*)\s*:(.*)")
_END_DATE = re.compile(r"\s(?=end_date\s*:)", re.IGNORECASE)


class Line(NamedTuple):
    number: int
    key: str
    """`ROW` if it has none."""
    value: str


@dataclass
class Entry:
    head: Line
    lines: list[Line] = field(default_factory=list)


def entries(text: str) -> list[Entry]:
    found: list[Entry] = []
    for line in _lines(text):
        if line.key in HEADS:
            found.append(Entry(line))
        elif found:
            found[-1].lines.append(line)
        else:
            raise Fault(line.number, "syntax", "an export begins with calendar:, cycle: or extended_calendar:")
    return found


def _lines(text: str) -> list[Line]:
    lines, comment_began = [], 0
    for number, written in enumerate(text.split("\n"), 1):
        rest = written.strip()
        if comment_began or rest.startswith("/*"):
            _, closed, rest = rest.partition("*/")
            comment_began, rest = 0 if closed else comment_began or number, rest.strip()
        if rest.endswith("*/") and " /*" in rest and not rest.lower().startswith("description"):
            rest = rest.rpartition(" /*")[0].strip()
        if rest and not rest.startswith("#"):
            parts = _END_DATE.split(rest) if rest.lower().startswith("start_date") else [rest]
            lines += [_line(number, part) for part in parts]
    if comment_began:
        raise Fault(comment_began, "syntax", "this comment is not closed with */")
    return lines


def _line(number: int, text: str) -> Line:
    key, value = found.groups() if (found := _KEY.fullmatch(text)) else (ROW, text)
    value = value.strip()
    is_quoted = len(value) > 1 and value[0] == value[-1] == '"'
    return Line(number, key.lower(), value[1:-1].strip() if is_quoted else value)
