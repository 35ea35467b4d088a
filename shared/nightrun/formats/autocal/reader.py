"""Reads standard, cycle and extended calendars into the model."""

import re
from dataclasses import dataclass, field
from typing import Any

from nightrun.errors import did_you_mean
from nightrun.formats.autocal.dates import proof_of_day_first, wall_of
from nightrun.formats.autocal.entries import HEADS, ROW, Entry, Line, entries
from nightrun.formats.common.files import after
from nightrun.formats.common.findings import Findings
from nightrun.formats.common.source import Place, Source
from nightrun.formats.common.validation import KeyPath, define, is_valid_name

_OPENING = re.compile(rf"(?:{'|'.join(HEADS)})\s*:", re.IGNORECASE)
_COMMENTS = re.compile(r"(?:\s+|#[^\n]*|/\*.*?\*/){1,1000}", re.DOTALL)
_EXTENDED = {
    "description": "description",
    "workday": "workdays",
    "non_workday": "on_non_workday",
    "holiday": "on_holiday",
    "holcal": "holidays",
    "cyccal": "cycle",
    "adjust": "adjust",
    "condition": "condition",
}
"""Each with its key in the model."""
_KEYS = {"calendar": ("description", ROW), "cycle": ("description", "start_date", "end_date")}
_ACTIONS = {"O": "only", "S": "keep", "N": "next_workday", "W": "next_workday", "P": "previous_workday"}


@dataclass
class _Draft:
    name: str
    kind: str
    place: Place
    data: dict[str, Any] = field(default_factory=dict)
    lines: dict[KeyPath, Line] = field(default_factory=dict)
    faulty: bool = False

    def locate(self, path: KeyPath) -> tuple[Place, str]:
        line = self.lines.get(path[:2]) or self.lines.get(path[:1])
        return (Place(self.place.source, line.number), line.key) if line else (self.place, "")


class AutocalReader:
    suffixes: tuple[str, ...] = (".cal", ".autocal", "calendars.txt")

    def __init__(self, findings: Findings) -> None:
        self._findings = findings
        self._drafts: list[_Draft] = []

    def recognises(self, name: str, text: str) -> bool:
        return _OPENING.match(text, after(_COMMENTS, text)) is not None

    def read(self, source: Source, text: str) -> bool:
        found = entries(text)
        dated = [line for entry in found for line in entry.lines if line.key in (ROW, "start_date", "end_date")]
        if proof := proof_of_day_first(dated):
            message = f"{proof.value} cannot be MM/DD/YYYY, so every date of this file is read as DD/MM/YYYY"
            self._findings.warning(Place(source, proof.number), "date-order", message)
        self._drafts += [self._draft(source, entry, day_first=proof is not None) for entry in found]
        return bool(found)

    def finish(self) -> None:
        """AutoSys keeps the names of cycles apart from those of calendars, so a cycle gives way."""
        calendars = {draft.name for draft in self._drafts if draft.kind != "cycle"}
        shared = {draft.name for draft in self._drafts if draft.kind == "cycle"} & calendars
        for draft in self._drafts:
            name = f"{draft.name}.cycle" if draft.kind == "cycle" and draft.name in shared else draft.name
            if draft.data.get("cycle") in shared:
                draft.data["cycle"] += ".cycle"
            naming = "calendars", name, draft.place
            if is_valid_name(self._findings, *naming) and self._findings.claim(*naming):
                define(self._findings, "calendars", name, draft.data, draft.locate, incomplete=draft.faulty)

    def _draft(self, source: Source, entry: Entry, *, day_first: bool) -> _Draft:
        draft = _Draft(entry.head.value, entry.head.key, Place(source, entry.head.number))
        known, previous = _KEYS.get(draft.kind, _EXTENDED), ""
        for line in entry.lines:
            try:
                if line.key == ROW and previous == "condition":
                    draft.data["condition"] = f"{draft.data.get('condition', '')} {line.value}"
                    draft.lines.setdefault(("condition",), line._replace(key="condition"))
                    continue
                previous = line.key
                if line.key == ROW and ROW not in known:
                    self._error(draft, line, "syntax", f"{line.value!r} is not a key with its value")
                elif line.key not in known:
                    hint = did_you_mean(line.key, [*known, *HEADS])
                    self._error(draft, line, "unknown-key", f"{line.key}: unknown key after {draft.kind}:{hint}")
                elif line.key in _EXTENDED:
                    _attribute(draft, line)
                else:
                    _dated(draft, line, day_first=day_first)
            except ValueError as error:
                self._error(draft, line, "bad-value", str(error) if line.key == ROW else f"{line.key}: {error}")
        if draft.kind not in _KEYS:
            draft.data.setdefault("condition", "DAILY")
        return draft

    def _error(self, draft: _Draft, line: Line, code: str, message: str) -> None:
        draft.faulty = True
        self._findings.error(Place(draft.place.source, line.number), code, f"calendar {draft.name}: {message}")


def _dated(draft: _Draft, line: Line, *, day_first: bool) -> None:
    if line.key == ROW:
        draft.data.setdefault("dates", []).append(wall_of(line.value, day_first=day_first))
        return
    periods = draft.data.setdefault("periods", [])
    if line.key == "start_date":
        draft.lines["periods", len(periods)] = line
        periods.append({})
    elif not periods or "to" in periods[-1]:
        raise ValueError("it needs a start_date before it")
    periods[-1]["from" if line.key == "start_date" else "to"] = wall_of(line.value, day_first=day_first).date()


def _attribute(draft: _Draft, line: Line) -> None:
    key, value = _EXTENDED[line.key], line.value
    if not value:
        return
    if key == "condition" and key in draft.data:
        draft.data[key] += f", {value}"
        return
    if key in draft.data:
        raise ValueError(f"it is given on line {draft.lines[key,].number} already")
    if key in ("on_holiday", "on_non_workday"):
        if value.upper() not in _ACTIONS:
            raise ValueError(f"{value!r} is none of {', '.join(_ACTIONS)}")
        value = "next_day" if (key, value.upper()) == ("on_holiday", "N") else _ACTIONS[value.upper()]
    elif key == "workdays" and re.fullmatch(r"[Xx.]{7}", value):
        if not (value := ",".join(str(day) for day, mark in enumerate(value, 1) if mark != ".")):
            raise ValueError("no day is marked with X")
    elif key == "workdays" and value.lower() == "all":
        value = "mon-sun"
    draft.data[key], draft.lines[key,] = value, line
