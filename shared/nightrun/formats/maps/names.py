"""Reads a map, and gives the new name for an old one."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, TypeAdapter, ValidationError

from nightrun.errors import NightrunError, did_you_mean, in_plain_words
from nightrun.formats.common.source import Source
from nightrun.formats.yaml.document import place_in, read_document, root_of
from nightrun.model.estate import Problem
from nightrun.model.teams import TeamName
from nightrun.model.values import AgentName, Frozen, GlobalName, Label, Name

Space = Literal[
    "jobs", "chains", "agents", "owners", "queues", "globals", "events", "locks", "resources",
    "calendars", "windows", "schedules", "channels", "teams", "boards",
]  # fmt: skip
_ALSO: dict[Space, Space] = {"queues": "agents", "windows": "calendars"}
"""A pool is a queue that stands where an agent may, and a calendar may stand where a window does."""
_MAY_MERGE = ("agents", "owners")
_NAMES: dict[str, Any] = {"agents": AgentName, "globals": GlobalName, "teams": TeamName}
_Names = dict[Label, str | None]


class MapFile(Frozen):
    """Each section has new names by old. `OLD*: NEW*` renames every name that begins with OLD."""

    prefixes: dict[str, str | None] = Field(default_factory=dict)
    """New beginnings by old, for the names of jobs and chains. Either may be empty."""
    agents: _Names = Field(default_factory=dict)
    """`localhost` also stands for the agent of a job that names none."""
    owners: _Names = Field(default_factory=dict)
    jobs: _Names = Field(default_factory=dict)
    chains: _Names = Field(default_factory=dict)
    boards: _Names = Field(default_factory=dict)
    queues: _Names = Field(default_factory=dict)
    globals: _Names = Field(default_factory=dict)
    events: _Names = Field(default_factory=dict)
    locks: _Names = Field(default_factory=dict)
    resources: _Names = Field(default_factory=dict)
    calendars: _Names = Field(default_factory=dict)
    windows: _Names = Field(default_factory=dict)
    schedules: _Names = Field(default_factory=dict)
    channels: _Names = Field(default_factory=dict)
    teams: _Names = Field(default_factory=dict)


@dataclass(frozen=True)
class Entry:
    section: str
    key: str
    line: int
    old: str
    new: str
    is_prefix: bool

    @property
    def spaces(self) -> tuple[str, ...]:
        return ("jobs", "chains") if self.section == "prefixes" else (self.section,)


class NameMap:
    def __init__(self, source: Source, entries: list[Entry]) -> None:
        self.source, self.entries = source, entries
        self._exact: dict[tuple[str, str], Entry] = {}
        self._prefixes: defaultdict[str, list[Entry]] = defaultdict(list)
        for entry in sorted(entries, key=lambda entry: -len(entry.old)):
            for space in entry.spaces:
                if entry.is_prefix:
                    self._prefixes[space].append(entry)
                else:
                    self._exact[space, _folded(space, entry.old)] = entry

    @classmethod
    def read(cls, path: Path) -> Self:
        """Raises NightrunError with the file, line and cause of each fault."""
        written, source, root = read_document(path, MapFile), Source.at(path), root_of(path)
        entries = [
            _entry(section, old, new or "", place_in(source, root, (section, old)).line)
            for section, names in written
            for old, new in names.items()
        ]
        names = cls(source, entries)
        if faults := sorted(names._faults(), key=lambda problem: problem.line):
            raise NightrunError("\n".join(map(str, faults)))
        return names

    @property
    def renames_jobs(self) -> bool:
        return any("jobs" in entry.spaces for entry in self.entries)

    def entry_for(self, space: Space, name: str) -> Entry | None:
        """A whole name goes before a prefix, and a longer prefix before a shorter."""
        folded = _folded(space, name)
        prefixes = (entry for entry in self._prefixes[space] if folded.startswith(_folded(space, entry.old)))
        entry = self._exact.get((space, folded)) or next(prefixes, None)
        return entry or (self.entry_for(_ALSO[space], name) if space in _ALSO else None)

    def new_name(self, space: Space, name: str) -> str:
        if (entry := self.entry_for(space, name)) is None:
            return name
        return entry.new + name[len(entry.old) :] if entry.is_prefix else entry.new

    def problem(self, entry: Entry, code: str, message: str, severity: Any = "error") -> Problem:
        message = f"{entry.section}: {entry.key}: {message}"
        return Problem(file=self.source.name, line=entry.line, severity=severity, code=code, message=message)

    def _faults(self) -> Iterator[Problem]:
        first: dict[tuple[str, str, bool], Entry] = {}
        for entry in self.entries:
            if "*" in entry.old + entry.new:
                yield self.problem(entry, "bad-value", "a * ends both the old and the new name, or is in neither")
            elif not (entry.new or entry.is_prefix):
                yield self.problem(entry, "missing", "needs a new name")
            elif fault := _fault_of(entry.section, entry.new + "x" * entry.is_prefix):
                yield self.problem(entry, "bad-name", fault)
            for space in entry.spaces:
                other = first.setdefault((space, _folded(space, entry.old), entry.is_prefix), entry)
                if other.new != entry.new:
                    yield self.problem(entry, "duplicate", f"line {other.line} gives it another name")


class Renamer:
    """Renames by a map, and remembers what it has met."""

    def __init__(self, names: NameMap) -> None:
        self.names = names
        self.met: defaultdict[Space, dict[str, str]] = defaultdict(dict)
        """New names by old, also where they are the same."""
        self._used: set[Entry | None] = set()

    def __call__(self, space: Space, name: str) -> str:
        if name not in (met := self.met[space]):
            met[name] = self.pattern(space, name)
        return met[name]

    def pattern(self, space: Space, text: str) -> str:
        """A pattern follows a prefix that it begins with. It is no name, so it collides with none."""
        self._used.add(self.names.entry_for(space, text))
        return self.names.new_name(space, text)

    def problems(self) -> Iterator[Problem]:
        for space, met in self.met.items():
            olds: dict[str, str] = {}
            for old, new in met.items():
                if (other := olds.setdefault(new, old)) != old and space not in _MAY_MERGE:
                    yield self.collision(space, other, old)
                if new != old and (fault := _fault_of(space, new)) and (entry := self.names.entry_for(space, old)):
                    yield self.names.problem(entry, "bad-name", f"the new name of {old}: {fault}")
        for entry in self.names.entries:
            if entry not in self._used:
                known = [name for space, met in self.met.items() if space in entry.spaces for name in met]
                hint = "" if entry.is_prefix else did_you_mean(entry.old, known[:5000])
                yield self.names.problem(entry, "unused", f"these files have no such name{hint}", "warning")

    def collision(self, space: Space, one: str, other: str) -> Problem:
        entry = self.names.entry_for(space, other) or self.names.entry_for(space, one)
        assert entry
        message = f"the {space} {one} and {other} would both be named {self(space, one)}"
        return self.names.problem(entry, "collision", message)


def _entry(section: str, old: str, new: str, line: int) -> Entry:
    if section == "prefixes" or (old.endswith("*") and new.endswith("*")):
        return Entry(section, old, line, old.removesuffix("*"), new.removesuffix("*"), is_prefix=True)
    return Entry(section, old, line, old, new, is_prefix=False)


def _folded(space: str, name: str) -> str:
    """An agent's name is the same in any case."""
    return name.lower() if space == "agents" else name


@cache
def _adapter(section: str) -> TypeAdapter[str]:
    return TypeAdapter(_NAMES.get(section, Name))


def _fault_of(section: str, name: str) -> str | None:
    try:
        _adapter(section).validate_python(name)
    except ValidationError as error:
        return in_plain_words(error)
    return None
